"""A real `rally serve`, on loopback."""

import contextlib
import http.client
import json
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import chain, cycle, islice
from urllib.parse import urlsplit

import numpy as np
import psutil

import rally_env
from rally_agents import load_bot
from rally_env import GAMES

CLIENTS, REQUESTS = 32, 10_000


def turn_starts(game: str, bot: str) -> list[bytes]:
    """Requests for whole turns, from games that `ppo` plays against itself."""
    player = load_bot("ppo", game)
    bodies: dict[tuple[int, int], bytes] = {}
    for seed in range(10):
        table = rally_env.new_game(game, seed)
        while not table.is_over:
            position = table.position()
            bodies.setdefault((seed, table.turn), json.dumps({"bot": bot, "position": position}).encode())
            table.play(player.choose(position))
    return list(bodies.values())


def ask(address: str, bodies: list[bytes], count: int) -> list[float]:
    """Milliseconds for each request; NaN for one that failed."""
    times = []
    with contextlib.closing(http.client.HTTPConnection(address)) as connection:
        for body in islice(cycle(bodies), count):
            started = time.perf_counter()
            connection.request("POST", "/v1/move", body, {"Content-Type": "application/json"})
            answer = connection.getresponse()
            is_good = "action" in json.loads(answer.read())
            times.append(1000 * (time.perf_counter() - started) if is_good else np.nan)
    return times


def summary(times: list[float]) -> str:
    return f"median {np.median(times):.1f} ms, 99th percentile {np.percentile(times, 99):.1f} ms"


def measure(address: str, server: psutil.Process) -> Iterator[str]:
    for game in GAMES:
        for bot, count in (("ppo", 1000), ("search", 100)):
            times = ask(address, turn_starts(game, bot), count)
            yield f"/v1/move, a whole {game} turn by {bot}: {summary(times)}"
    quick, slow, done = turn_starts("machbox", "ppo"), turn_starts("machbox", "search"), threading.Event()
    with ThreadPoolExecutor(CLIENTS) as clients:
        clients.submit(lambda: [ask(address, slow, 5) for _ in iter(done.is_set, True)])
        yield f"ppo, while another client asks search without pause: {summary(ask(address, quick, 1000))}"
        done.set()
        before, started = server.memory_info().rss / 2**20, time.perf_counter()
        shares = [len(share) for share in np.array_split(range(REQUESTS), CLIENTS)]
        times = list(chain(*clients.map(lambda count: ask(address, quick, count), shares)))
    yield (
        f"{len(times):,} requests from {CLIENTS} clients: {np.isnan(times).sum()} errors, "
        f"{len(times) / (time.perf_counter() - started):.0f} a second; "
        f"the server went from {before:.0f} to {server.memory_info().rss / 2**20:.0f} MB"
    )


def latency() -> Iterator[str]:
    command = [sys.executable, "-m", "rally_agents", "serve", "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert server.stdout is not None
            yield from measure(
                urlsplit(server.stdout.readline().split()[2]).netloc, psutil.Process(server.pid)
            )
        finally:
            server.terminate()
