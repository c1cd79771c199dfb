import contextlib
import functools
import http.server
import json
import os
import signal
import socket
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pettingzoo
import pytest

import rally_env
from rally_env.adapters.aec import RallyEnv

ROOT = Path(__file__).parent.parent
DATA = ROOT / "tests" / "data"
HAS_REGISTRY = hasattr(pettingzoo, "make")
"""From PettingZoo 1.28. Older checkers also warn of every observation that has a mask."""
WITHOUT_WARNINGS = pytest.mark.filterwarnings("error" if HAS_REGISTRY else "default")


def pettingzoo_env(game, **options):
    engine = rally_env.variant(game).engine
    if HAS_REGISTRY:
        return pettingzoo.make("aec", f"rally/{engine.name}-v{engine.version}", **options)
    return RallyEnv(game=engine.id, **options)


def gymnasium_id(game):
    return "rally/" + rally_env.variant(game).engine.id.replace("_v", "-v").capitalize()


def random_walk(game, seed=0, limit=10**9):
    """Yield the game before each uniformly random move."""
    rng = np.random.default_rng(seed)
    for _ in range(limit):
        if game.is_over:
            return
        yield game
        game.play(rng.choice(game.legal_actions()))


def played(game, seed=0, limit=10**9):
    for _ in random_walk(game, seed, limit):
        pass
    return game


def through_json(value):
    return json.loads(json.dumps(value, allow_nan=False))


def set_up(position, *actions, seed=0):
    game = rally_env.from_position(position, seed=seed)
    for action in actions:
        game.play(action)
    return game


def finish(batch, bot=None):
    """Play a batch without autoreset to its end, by a bot or at random; return the rewards."""
    total = 0
    while not batch.is_over.all():
        total += batch.step(bot.move(batch) if bot else batch.random_actions())[0]
    return total


def python(code, cwd=None, **environment):
    """What a fresh interpreter prints."""
    environment = os.environ | {name: str(value) for name, value in environment.items()}
    done = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, cwd=cwd, env=environment
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


@contextlib.contextmanager
def running(command, cwd=ROOT, **options):
    """A process that does not outlive the block. It heeds Ctrl-C even if the tests run in the background."""
    if os.name != "nt":
        options["preexec_fn"] = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    with subprocess.Popen([str(word) for word in command], cwd=cwd, **options) as process:
        try:
            yield process
        finally:
            process.terminate()
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(15)
            process.kill()


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextlib.contextmanager
def served(folder):
    """The address of a plain static host."""
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=folder)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/"
        server.shutdown()


def check_recorded(path, text):
    """Compare with a file in the repository; RALLY_RECORD=1 writes it anew."""
    if os.environ.get("RALLY_RECORD"):
        path.write_text(text, encoding="utf-8")
    assert text == path.read_text(encoding="utf-8")


def untimed(report):
    return report | {"seconds_a_move": None}


def write_files(texts):
    for name, text in texts.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text, encoding="utf-8")
