"""The result depends on the seed alone, wherever the blocks are played."""

import contextlib
import shutil
import socket
import sys

import pytest
from distributed import Client

from rally_agents.arena import dispatch, run_arena
from rally_env import RallyError
from tests.helpers import free_port, running


def results(*arguments, **options):
    return run_arena(*arguments, **options) | {"seconds_a_move": None}


@pytest.mark.parametrize(
    ("bots", "games"), [(["easy", "random", "ppo"], 600), (["tests.guests:Seeded", "greedy"], 12)]
)
def test_workers_give_the_same_result(bots, games):
    assert results("machbox", bots, games, 7, workers=2) == results("machbox", bots, games, 7)


def test_a_cluster_gives_the_same_result_though_a_worker_is_killed(short_run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # the workers start elsewhere, and cannot find this bot's file
    shutil.copy(short_run[0] / "bot.safetensors", "mine")
    address, dask = f"tcp://127.0.0.1:{free_port()}", [sys.executable, "-m", "dask"]
    local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    with contextlib.ExitStack() as stack:
        stack.enter_context(running([*dask, "scheduler", "--port", address.rpartition(":")[2], *local]))
        worker = [*dask, "worker", address, "--nthreads", "1", "--no-nanny", *local]
        doomed, _ = (stack.enter_context(running(worker)) for _ in range(2))
        with Client(address, timeout=60) as client:
            client.wait_for_workers(2, timeout=60)
        match = "machbox", ["mine", "easy"], 4000, 3
        spread = results(
            *match, cluster=address, on_progress=lambda played, _: played > 500 and doomed.kill()
        )
        assert doomed.poll() is not None
    assert spread == results(*match)


def test_a_scheduler_that_is_not_there_is_one_line(monkeypatch):
    monkeypatch.setattr(dispatch, "CONNECT_SECONDS", 0.3)
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        with pytest.raises(RallyError, match="cannot reach"):
            run_arena("rabbit", ["greedy"] * 2, cluster=f"tcp://127.0.0.1:{unheard.getsockname()[1]}")
