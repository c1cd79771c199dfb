"""The processes of a run on one machine, and devices other than this one."""

import socket
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest
import torch

from rally_agents.cli.train import _on_all_cores
from rally_agents.config import Config
from rally_agents.training import defaults, planning, resume, train
from rally_agents.training.hardware import devices
from rally_agents.training.hardware.launching import local_ranks
from rally_env import RallyError
from tests.helpers import python, running

TINY = {"game": "rabbit", "steps": 400, "ppo": {"games": 9, "rollout": 8}, "report": {"games": 2}}


@pytest.mark.parametrize(
    ("cores", "settings", "ranks", "threads"),
    [
        (1, {}, 1, 1),
        (2, {}, 1, 2),
        (16, {}, 4, 4),
        (16, {"ranks": 8}, 8, 2),
        (16, {"threads": 1}, None, 1),
        (4, {"steps": 1e7}, 1, 4),
        (4, {"steps": 1e4}, 1, 1),
    ],
)
def test_a_run_of_some_length_uses_all_cores(monkeypatch, cores, settings, ranks, threads):
    for module in (defaults, devices):
        monkeypatch.setattr(module, "usable_cores", lambda _: cores)
    config = planning.plan_run(_on_all_cores(Config.read({"game": "rabbit"} | settings))).config
    assert (config.ranks, config.threads) == (ranks, threads)


@pytest.mark.slow
def test_a_worker_of_a_sweep_starts_no_processes(tmp_path):
    before = torch.get_num_threads()
    with ThreadPoolExecutor(1) as sweep:
        assert sweep.submit(train, TINY | {"threads": 2}, tmp_path, quiet=True).result().ranks.size == 1
    torch.set_num_threads(before)


@pytest.mark.slow
def test_threads_divide_the_games_and_ranks_multiply_them(tmp_path, monkeypatch):
    monkeypatch.setattr(socket, "if_indextoname", lambda _: "a name that gloo does not know, as on Windows")
    (awkward := tmp_path / "100% é #1?").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(awkward))
    model = train(TINY | {"threads": 2}, tmp_path / "a", quiet=True)
    assert (model.ranks.size, model.league.games, model.num_timesteps) == (2, 5, model.updates * 9 * 8)
    before = model.num_timesteps
    assert (
        resume(tmp_path / "a", steps=before + 1, threads=1, ranks=2, quiet=True).num_timesteps
        == before + 2 * 9 * 8
    )
    assert resume(tmp_path / "a", steps=1000, ranks=1, quiet=True).ranks.size == 1


@pytest.mark.slow
def test_the_other_ranks_get_what_the_program_defines(tmp_path):
    code = f"""
from rally_agents.training import train
def reward(step):
    return step.gains
config = {TINY} | {{"threads": 2, "ppo": {{"games": 8, "reward": "__main__:reward"}}}}
print(train(config, "run", quiet=True).ranks.size)
"""
    assert python(code, tmp_path).splitlines()[-1] == "2"


class Unpicklable:
    def __reduce__(self):
        raise TypeError("it holds a lock")


@pytest.mark.slow
def test_a_rank_that_cannot_start_is_not_waited_for():
    with pytest.raises(RallyError, match="could not start"), local_ranks(2, 1, Unpicklable()):
        pass


@pytest.mark.slow
def test_the_others_end_when_the_first_is_killed(tmp_path):
    config = TINY | {"steps": 1e9, "ranks": 2}
    code = f"from rally_agents.training import train; train({config}, 'run', quiet=True)"
    with running([sys.executable, "-c", code], tmp_path) as first:
        while not (tmp_path / "run/progress.csv").exists():
            assert first.poll() is None
            time.sleep(0.1)
        others = psutil.Process(first.pid).children(recursive=True)
        first.kill()
    alive = [each for each in psutil.wait_procs(others, 10)[1] if each.status() != psutil.STATUS_ZOMBIE]
    for each in alive:
        each.kill()
    assert (len(others) > 0, alive) == (True, [])


@pytest.mark.slow_after_first
@pytest.mark.parametrize("optimizer", ["soap", "adam"])
def test_it_trains_where_torch_has_no_foreach_kernels(tmp_path, monkeypatch, optimizer):
    """As on Apple's GPU."""
    for name in ("_device_has_foreach_support", "_has_foreach_support"):
        monkeypatch.setattr(torch.nn.utils.clip_grad, name, lambda *_: False)
    model = train(TINY | {"ppo": {"games": 8, "optimizer": optimizer}}, tmp_path, quiet=True)
    assert (model.fraction_done, model.policy.optimizer.defaults.get("foreach")) == (1, None)
