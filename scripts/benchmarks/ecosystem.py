"""The Gymnasium environments and the arena."""

import time
from collections.abc import Iterator

import gymnasium
import numpy as np

from benchmarks.timing import Row, Stopwatch, Work
from rally_agents.arena import run_arena
from rally_agents.bots.base import draw
from rally_env import GAMES, variant

LEARNERS = 256
ARENA_GAMES = 10_000


def vector_work(game: str, mode: str) -> Work:
    env = gymnasium.make_vec(f"rally/{game.capitalize()}-v{variant(game).engine.version}", LEARNERS, mode)
    info, chance = env.reset(seed=0)[1], np.random.default_rng(0)

    def work() -> int:
        info.update(
            env.step(draw(info["action_mask"], chance.integers(2**63, size=LEARNERS, dtype=np.uint64)))[4]
        )
        return LEARNERS

    for _ in range(100):
        work()
    return work


def vector(watch: Stopwatch) -> Iterator[Row]:
    for game in GAMES:
        ours, theirs = (vector_work(game, mode) for mode in ("vector_entry_point", "sync"))
        yield watch.compare(f"make_vec, {game}, {LEARNERS} learners", ours, "SyncVectorEnv", theirs)


def arena() -> Iterator[str]:
    run_arena("machbox", ["ppo", "ppo"], 2)
    for workers in (1, 2):
        started = time.perf_counter()
        run_arena("machbox", ["ppo", "ppo"], ARENA_GAMES, workers=workers)
        seconds = time.perf_counter() - started
        yield f"{ARENA_GAMES:,} Machbox games of ppo against ppo: {seconds:.1f} s with --workers {workers}"
