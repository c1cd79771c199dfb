"""The result depends on the seed alone, wherever the blocks are played."""

import contextlib
import shutil
import socket
import sys
from pathlib import Path

import pytest
from distributed import Client

from rally_agents import load_bot
from rally_agents.arena import Ladder, run_arena
from rally_agents.arena.matches import dispatch
from rally_env import RallyError
from tests.helpers import DATA, free_port, running, untimed, write_files


def results(*arguments, **options):
    return untimed(run_arena(*arguments, **options))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("bots", "games"), [(["easy", "random", "ppo"], 600), (["tests.guests:Seeded", "greedy"], 12)]
)
def test_workers_give_the_same_result(bots, games):
    assert results("machbox", bots, games, 7, workers=2) == results("machbox", bots, games, 7)


BOT = """import rally_env
class Bot:
    def choose(self, position):
        from helper import place
        return rally_env.read_view(position).legal_actions()[place]
"""


def write_bots(**places):
    for folder, place in places.items():
        write_files({f"{folder}/bot.py": BOT, f"{folder}/helper.py": f"place = {place}"})
    return [f"{folder}/bot.py:Bot" for folder in places]


@pytest.mark.slow
def test_workers_find_files_of_one_name_and_objects_made_from_them(users_folder):
    names = write_bots(a=0, b=-1)
    match = "machbox", [*names, load_bot(names[1]).bot], 2
    assert results(*match, workers=2, max_rounds=9) == results(*match, max_rounds=9)


@pytest.mark.slow
def test_workers_find_a_ladders_members_from_another_folder(users_folder, monkeypatch):
    write_bots(a=0, b=-1)
    shutil.copy(DATA / "formats/bots_0_2/program.py", "a")
    monkeypatch.chdir("a")
    Ladder("../ladder.json", "machbox", 2, max_rounds=9).add(
        ["a=bot:Bot", f"cmd:{sys.executable} program.py"]
    )
    shutil.copy("../ladder.json", "../copy.json")
    monkeypatch.chdir("../b")
    for file, workers in (("../ladder.json", 2), ("../copy.json", 1)):
        assert Ladder(file).add(["b=bot:Bot"], workers=workers) == 4
    assert Path("../ladder.json").read_text() == Path("../copy.json").read_text()
    assert not any(bot["forfeits"] for bot in Ladder("../ladder.json").report()["bots"])


@pytest.mark.slow
def test_code_that_a_worker_lacks_or_finds_changed_is_refused(users_folder):
    bot = load_bot(write_bots(a=0)[0])
    write_bots(a=-1)
    with pytest.raises(RallyError, match=r"a worker finds other code for a/bot\.py:Bot"):
        run_arena("machbox", [bot, "greedy"], 2, workers=2)
    shutil.rmtree("a")
    with pytest.raises(RallyError, match="a worker cannot load"):
        run_arena("machbox", [bot, "greedy"], 2, workers=2)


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
def test_a_cluster_that_outlives_an_edit_plays_the_new_code(users_folder, cluster):
    address, _, add_workers = cluster
    add_workers(1)
    for places in ({"a": 0, "b": -1}, {"a": -1, "b": 0}):
        match = "machbox", write_bots(**places), 2
        assert results(*match, cluster=address, max_rounds=9) == results(*match, max_rounds=9)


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
