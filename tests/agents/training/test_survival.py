"""Real processes and real signals."""

import contextlib
import os
import signal
import subprocess
import sys
import time

import numpy as np
import pytest

from rally_agents import load_bot
from rally_agents.arena import run_arena
from rally_agents.config import Config
from rally_agents.training import resume, train
from rally_agents.training.algorithm.ppo import Trainer
from rally_agents.training.run import Run
from rally_env import RallyError
from tests.helpers import ROOT, free_port, running

RECIPE = """
game = "rabbit"
threads = 1
[ppo]
games = 64
minibatch = 512
[league]
past = 2
every = 2
[report]
games = 4
final_games = 12
seconds = 0.01
"""
TRAIN = [sys.executable, ROOT / "scripts/train.py", "rabbit", "--config", "c.toml", "--out", "run"]
PIPES = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
RANK = """
import hashlib, sys
from pathlib import Path
from rally_agents.config import read_config
from rally_agents.training import train
model = train(read_config(Path("c.toml")).overridden(steps=300_000, report={"games": 4}), "run", quiet=True)
parts = b"".join(p.detach().numpy().tobytes() for p in model.policy.parameters()), model.rollout.observations
Path(f"rank{model.ranks.rank}").write_text(" ".join(hashlib.sha256(part).hexdigest() for part in parts))
"""

pytestmark = pytest.mark.skipif(os.name == "nt", reason="needs POSIX signals")


@pytest.fixture
def run(tmp_path):
    (tmp_path / "c.toml").write_text(RECIPE)
    return tmp_path / "run"


def await_checkpoints(process, run, count):
    while len(list(run.glob("checkpoints/*.safetensors"))) < count:
        assert process.poll() is None, process.stderr.read()
        time.sleep(0.01)


def steps_saved(run):
    return Run(run).read()[1]["counters"][0]


def check_resumes(run):
    load_bot(run, "rabbit")
    before = steps_saved(run)
    model = resume(run, steps=before + 1, quiet=True)
    assert before < model.num_timesteps <= before + 64 * 32
    assert not list(run.rglob("*.tmp"))


@pytest.mark.slow
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_saves_and_stops_and_no_second_trainer_gets_in_meanwhile(run, number):
    with running(TRAIN, run.parent, **PIPES) as trainer:
        await_checkpoints(trainer, run, 2)
        with pytest.raises(RallyError, match="another trainer"):
            resume(run)
        with pytest.raises(RallyError, match="another trainer"):
            train(Config(game="rabbit"), run, overwrite=True)
        trainer.send_signal(number)
        assert trainer.wait(60) == 128 + number
        assert f"after {steps_saved(run):,} decisions.\nStopped early" in trainer.stdout.read()
    check_resumes(run)


@pytest.mark.slow
def test_kill_9_at_any_moment_leaves_a_run_that_resumes(run):
    for attempt, delay in enumerate((0, 0.013, 0.031)):
        with running([*TRAIN, *["--resume"] * bool(attempt)], run.parent, **PIPES) as trainer:
            await_checkpoints(trainer, run, len(list(run.glob("checkpoints/*"))) + 2)
            time.sleep(delay)
            trainer.kill()
        load_bot(run, "rabbit")
    check_resumes(run)


@pytest.mark.slow
def test_a_full_disk_is_one_line_and_costs_no_good_checkpoint(run):
    import resource

    with running(TRAIN, run.parent, **PIPES) as trainer:
        await_checkpoints(trainer, run, 2)
        resource.prlimit(trainer.pid, resource.RLIMIT_FSIZE, (100_000, 100_000))  # writes now fail part-way
        _, error = trainer.communicate(timeout=60)
    assert (trainer.returncode, error.count("\n")) == (2, 1)
    check_resumes(run)


def test_nan_stops_the_run_and_replaces_no_good_checkpoint(run, monkeypatch):
    train(
        Config.read({"game": "rabbit", "steps": 1, "ppo": {"games": 8}, "report": {"games": 2}}),
        run,
        quiet=True,
    )
    good, loss = (
        [(run / name).read_bytes() for name in ("bot.safetensors", "trainer.pt")],
        Trainer.backpropagate,
    )

    def spoilt(self, *arguments):
        self.rollout.returns.fill(np.nan)
        return loss(self, *arguments)

    monkeypatch.setattr(Trainer, "backpropagate", spoilt)
    with pytest.raises(RallyError, match="NaN"):
        resume(run, steps=10_000, quiet=True)
    assert good == [(run / name).read_bytes() for name in ("bot.safetensors", "trainer.pt")]


@pytest.mark.slow
@pytest.mark.parametrize(
    "network",
    [
        "",
        "[network]\nmodule = 'tests.nets:Small'\noptions = { width = 64 }",
        "[network]\nmemory = 'gru'\n[imitation]\nteacher = 'solver'",
    ],
    ids=["ours", "module", "memory and teacher"],
)
def test_under_torchrun_the_ranks_play_apart_keep_the_same_weights_and_learn(run, network):
    (run.parent / "rank.py").write_text(RANK)
    (run.parent / "c.toml").write_text(RECIPE + network.replace("tests.nets", f"{ROOT}/tests/nets.py"))
    meeting = "--master-addr", "127.0.0.1", "--master-port", free_port()
    command = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node", 2, *meeting, "rank.py"]
    with running(command, run.parent, env=os.environ | loopback(), **PIPES) as job:
        assert job.wait(240) == 0, job.stderr.read()
    (weights, games), (other_weights, other_games) = (
        (run.parent / f"rank{n}").read_text().split() for n in range(2)
    )
    assert (weights == other_weights, games == other_games) == (True, False)
    assert run_arena("rabbit", [run, "random"], 200)["bots"][0]["low"] > 0.9


def loopback():
    return {"GLOO_SOCKET_IFNAME": "lo" if sys.platform == "linux" else "lo0"}


@contextlib.contextmanager
def two_ranks(command, run):
    """The processes of a job that has saved its first checkpoints."""
    meeting = {"WORLD_SIZE": "2", "MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(free_port())}
    job = os.environ | loopback() | meeting
    with contextlib.ExitStack() as stack:
        ranks = [
            stack.enter_context(running(command, run.parent, env=job | {"RANK": n}, **PIPES)) for n in "01"
        ]
        await_checkpoints(ranks[0], run, 2)
        yield ranks


@pytest.mark.parametrize("victim", [0, 1])
@pytest.mark.slow
def test_a_killed_rank_ends_the_job_resumably(run, victim):
    with two_ranks(TRAIN, run) as ranks:
        ranks[victim].kill()
        assert "another rank has stopped" in ranks[1 - victim].communicate(timeout=60)[1]
    check_resumes(run)


@pytest.mark.slow
def test_sigterm_to_one_rank_saves_the_run_and_ends_every_ranks_program(run):
    code = "from rally_agents.training import train; train('c.toml', 'run', quiet=True); print('went on')"
    with two_ranks([sys.executable, "-c", code], run) as ranks:
        ranks[1].terminate()
        assert [(rank.communicate(timeout=60)[0], rank.returncode) for rank in ranks] == [
            ("", -signal.SIGTERM)
        ] * 2
    check_resumes(run)
