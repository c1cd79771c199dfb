"""A run and a match across two hosts, one of which dies or is cut off."""

import contextlib
import json
import shutil
import sys
import time

import pytest

from rally_agents.arena import run_arena
from tests.helpers import ROOT
from tests.hosts import can_make_hosts, two_hosts

pytestmark = pytest.mark.slow

PATIENCE = 240
"""Seconds after which a step is taken to hang."""
RECIPE = "threads = 1\n[ppo]\ngames = 64\n[report]\ngames = 4\nfinal_games = 4\nseconds = 0.1\n"


@pytest.fixture
def hosts(tmp_path):
    if not can_make_hosts():
        pytest.skip("may not make network namespaces, or lacks `ip`")
    with two_hosts(tmp_path) as both:
        yield both


def wait_until(condition, *processes):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        for process in processes:
            assert process.poll() is None, process.output()
        assert time.monotonic() < deadline, [process.output() for process in processes]
        time.sleep(0.05)


def ending(process):
    return process.wait(PATIENCE), process.output()


@contextlib.contextmanager
def job(hosts, *flags, timeout=300):
    """The manual's command on each host."""
    meeting = "--nnodes", 2, "--nproc-per-node", 1, "--master-addr", hosts[0].address, "--master-port", 29500
    train = "-m", "rally_agents", "--import", "kuhn_poker.py", "train", "kuhn", "--out", "run", *flags
    with contextlib.ExitStack() as started:
        torchrun, setting = (
            (sys.executable, "-m", "torch.distributed.run"),
            {"RALLY_RANK_TIMEOUT": str(timeout)},
        )
        yield [
            started.enter_context(host.running(*torchrun, *meeting, "--node-rank", rank, *train, **setting))
            for rank, host in enumerate(hosts)
        ]


def test_a_run_stops_when_a_host_dies_or_the_link_is_cut_and_then_resumes(hosts):
    first, second = hosts
    for host in hosts:
        shutil.copy(ROOT / "examples/kuhn_poker.py", host.folder)
        (host.folder / "recipe.toml").write_text(RECIPE)

    def checkpoints():
        return sorted(int(file.stem) for file in first.folder.glob("run/checkpoints/*.safetensors"))

    with job(hosts, "--config", "recipe.toml", "--minutes", 60) as ranks:
        wait_until(lambda: len(checkpoints()) >= 2, *ranks)
        second.kill()
        status, output = ending(ranks[0])
        assert (status, "another rank has stopped" in output) == (1, True), output

    earlier = checkpoints()
    with job(hosts, "--resume", timeout=30) as ranks:
        wait_until(lambda: len(checkpoints()) >= len(earlier) + 2, *ranks)
        second.plug(False)
        for status, output in map(ending, ranks):
            assert (status, "has not answered for 30 s" in output) == (1, True), output

    second.plug(True)
    earlier = checkpoints()
    with job(hosts, "--resume", "--steps", earlier[-1] + 200_000) as ranks:
        (status, output), (other_status, _) = map(ending, ranks)
    assert (status, other_status, "Mean reward against random" in output) == (0, 0, True), output
    assert checkpoints()[: len(earlier)] == earlier
    assert checkpoints()[-1] >= earlier[-1] + 200_000
    assert not (second.folder / "run").exists()


def test_a_match_outlives_a_host_and_resumes_whole_after_the_link_is_cut(hosts):
    (first, second), dask, games = hosts, (sys.executable, "-m", "dask"), 12_000
    address, log = f"tcp://{first.address}:8786", second.folder / "log.jsonl"
    match = "-m", "rally_agents", "arena", "rabbit", "greedy", "random", "--games", games, "--seed", 3
    match = sys.executable, *match, "--cluster", address, "--log", log.name, "--json", "report.json"

    def listening(host):
        return "--host", host.address, "--no-dashboard", "--dashboard-address", "127.0.0.1:0"

    def worker(host):
        return host.running(*dask, "worker", address, *listening(host), "--nthreads", 1, "--no-nanny")

    def logged():
        return log.stat().st_size if log.exists() else 0

    with first.running(*dask, "scheduler", *listening(first)) as scheduler, worker(first):
        wait_until(lambda: "Register worker" in scheduler.output(), scheduler)
        with second.running(*match) as arena:
            wait_until(lambda: logged() > 100_000, arena)
            second.plug(False)
            status, output = ending(arena)
        assert (status, f"lost the Dask scheduler at {address}" in output) == (2, True), output
        second.plug(True)

        shutil.move(log, log := first.folder / log.name)
        with worker(second) as doomed:
            wait_until(lambda: "Registered to" in doomed.output(), doomed)
            with first.running(*match, "--resume") as arena:
                wait_until(lambda: any(second.folder.glob("cache/**/*step_all*")), arena)
                second.kill()
                status, output = ending(arena)
    assert status == 0, output
    report = json.loads((first.folder / "report.json").read_text())
    assert report["bots"] == run_arena("rabbit", ["greedy", "random"], games, 3)["bots"]
    assert len(log.read_text().splitlines()) == games
