"""The result depends on the seed alone, wherever the blocks are played."""

import contextlib
import shutil
import socket
import sys

import pytest
from distributed import Client

from rally_agents.arena import run_arena
from rally_agents.arena.matches import dispatch
from rally_env import RallyError
from tests.helpers import free_port, running, untimed


def results(*arguments, **options):
    return untimed(run_arena(*arguments, **options))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("bots", "games"), [(["easy", "random", "ppo"], 600), (["tests.guests:Seeded", "greedy"], 12)]
)
def test_workers_give_the_same_result(bots, games):
    assert results("machbox", bots, games, 7, workers=2) == results("machbox", bots, games, 7)


@pytest.fixture
def cluster():
    """A scheduler's address, its process, and a function that adds a worker."""
    address, dask = f"tcp://127.0.0.1:{free_port()}", [sys.executable, "-m", "dask"]
    local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    with contextlib.ExitStack() as stack:
        scheduler = stack.enter_context(
            running([*dask, "scheduler", "--port", address.rpartition(":")[2], *local])
        )
        Client(address, timeout=60).close()

        def add_workers(count):
            command = [*dask, "worker", address, "--nthreads", "1", "--no-nanny", *local]
            workers = [stack.enter_context(running(command)) for _ in range(count)]
            for worker in workers:
                stack.callback(worker.kill)
            with Client(address) as client:
                client.wait_for_workers(count, timeout=60)
            return workers

        yield address, scheduler, add_workers


@pytest.mark.slow
def test_a_cluster_gives_the_same_result_though_a_worker_is_killed(short_run, tmp_path, monkeypatch, cluster):
    monkeypatch.chdir(tmp_path)  # the workers start elsewhere, and cannot find this bot's file
    shutil.copy(short_run[0] / "bot.safetensors", "mine")
    address, _, add_workers = cluster
    doomed, _ = add_workers(2)
    match = "machbox", ["mine", "easy"], 4000, 3
    spread = results(*match, cluster=address, on_progress=lambda played, _: played > 500 and doomed.kill())
    assert doomed.poll() is not None
    assert spread == results(*match)
    logged = results(*match[:2], 400, cluster=address, sealed=True, log="games.jsonl")
    assert logged == results(*match[:2], 400, sealed=True, log="games.jsonl", resume=True)
    assert logged == results(*match[:2], 400, logged["seed"], sealed=True)


@pytest.mark.slow
def test_no_workers_is_said_and_a_lost_scheduler_leaves_a_report(cluster, monkeypatch):
    address, scheduler, add_workers = cluster
    match = "rabbit", ["greedy", "random"]
    monkeypatch.setattr(dispatch, "CHECK_SECONDS", 0.2)
    monkeypatch.setattr(dispatch, "WORKERLESS_SECONDS", 0.5)
    monkeypatch.setattr(dispatch, "CONNECT_SECONDS", 2)
    with pytest.warns(UserWarning, match="no workers"), pytest.raises(RallyError, match="no workers"):
        run_arena(*match, cluster=address)
    add_workers(1)
    with pytest.warns(UserWarning, match="lost the Dask scheduler"):
        report = run_arena(*match, 10**9, cluster=address, on_progress=lambda *_: scheduler.kill())
    assert report["interrupted"]
    assert report["bots"] == run_arena(*match, report["games"])["bots"]


def test_a_scheduler_that_is_not_there_is_one_line(monkeypatch):
    monkeypatch.setattr(dispatch, "CONNECT_SECONDS", 0.3)
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        with pytest.raises(RallyError, match="cannot reach"):
            run_arena("rabbit", ["greedy"] * 2, cluster=f"tcp://127.0.0.1:{unheard.getsockname()[1]}")
