"""Start-up and memory, each in a fresh process."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator

from rally_env import GAMES, variant

_TIMED = "import time; started = time.perf_counter()\n{}\nprint(time.perf_counter() - started)"
_FIRST_STEPS = {
    "Batch": "import rally_env; batch = rally_env.Batch('{game}'); batch.step(batch.random_actions())",
    "AEC": "from rally_env import {game}; env = {game}.env(); env.reset(seed=0)\n"
    "env.step(env.last()[0]['action_mask'].argmax())",
}
_SIZES = """
import psutil, rally_env
batch = rally_env.Batch('{game}', {games})
for steps in (1500, {steps}):
    for _ in range(steps):
        batch.step(batch.random_actions())
    print(psutil.Process().memory_info().rss / 2**20)
"""


def _numbers_from(code: str, **environment: str) -> list[float]:
    printed = subprocess.check_output([sys.executable, "-c", code], env=os.environ | environment)
    return [float(number) for number in printed.split()]


def start_up() -> Iterator[str]:
    for game in GAMES:
        for interface, code in _FIRST_STEPS.items():
            with tempfile.TemporaryDirectory() as cache:
                timed = _TIMED.format(code.format(game=variant(game).engine.id))
                cold, *warm = (_numbers_from(timed, RALLY_CACHE_DIR=cache)[0] for _ in range(4))
            yield f"{interface}, {game}: import to first step {cold:.1f} s, then {sorted(warm)[1]:.2f} s"


def memory() -> Iterator[str]:
    for game in GAMES:
        _numbers_from(_SIZES.format(game=game, games=1, steps=0))  # so that no compiling is counted
        small, later = _numbers_from(_SIZES.format(game=game, games=1024, steps=20_000))
        middle, large = (_numbers_from(_SIZES.format(game=game, games=n, steps=0))[0] for n in (8192, 16_384))
        yield (
            f"{game}: a state is {variant(game).blank_states(1).nbytes} bytes; the process holds "
            f"{small:.0f}, {middle:.0f} and {large:.0f} MB with 1,024, 8,192 and 16,384 games; "
            f"20 M more decisions add {later - small:.1f} MB"
        )
