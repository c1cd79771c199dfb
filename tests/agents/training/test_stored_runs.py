"""What a run's folder holds: older versions of the format, and no secrets."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from rally_agents import load_bot
from rally_agents.config import read_run_config
from rally_agents.run_migrations import RUN
from rally_agents.training import resume, train
from rally_agents.training.run import Run
from rally_env import RallyError
from tests.helpers import DATA

REWARDS = "rally_agents.bots.games.machbox.rewards"


@pytest.mark.slow_after_first
@pytest.mark.parametrize(
    ("name", "reward"),
    [("levels_run_1", "opportunist"), ("symmetric_run_1", "beginner"), ("run_2", "racer")],
)
def test_a_stored_run_resumes_from_its_weights_and_is_then_of_todays_version(name, reward, tmp_path):
    run = shutil.copytree(DATA / "formats" / name, tmp_path / "run")
    before, (config, saved) = load_bot(run).network.policy.weight, Run(run).read()
    assert (config.ppo.reward, config.observation) == (f"{REWARDS}:{reward}", "features")
    assert saved["optimizer"]["param_groups"][0]["foreach"] is None
    model = resume(run, steps=saved["counters"][0] + 1, threads=1, quiet=True)
    assert (model.updates, len(model.league.pool.past), len(model.curve)) == (saved["counters"][1] + 1, 1, 2)
    assert np.allclose(load_bot(run).network.policy.weight, before, atol=1e-4)
    assert json.loads((run / "versions.json").read_text())["format_version"] == RUN.version
    assert read_run_config(run) == model.config


def test_a_config_of_today_beside_older_versions_reads_the_same(tmp_path):
    """A kill leaves that, if it comes between the two writes of a run that is being upgraded."""
    run = shutil.copytree(DATA / "formats/run_2", tmp_path / "run")
    shutil.copy(DATA / "formats/run_1/versions.json", run)
    assert read_run_config(run) == read_run_config(DATA / "formats/run_2")


def test_a_shipped_network_that_was_named_by_its_path_is_found_by_its_name(tmp_path):
    config = shutil.copytree(DATA / "formats/run_1", tmp_path / "run") / "config.toml"
    old = "agents/rally_agents/bots/weights/rabbit_ppo_obstacles.safetensors,temperature=1"
    config.write_text(config.read_text().replace("opponents = []", f'opponents = ["{old}"]'))
    assert read_run_config(config.parent).league.opponents == ("rabbit_ppo_obstacles,temperature=1",)


def test_a_run_of_a_later_version_is_refused(tmp_path):
    run = shutil.copytree(DATA / "formats/run_2", tmp_path / "run")
    (run / "versions.json").write_text('{"format_version": 99, "rally-env": "9"}')
    with pytest.raises(RallyError, match="format version 99"):
        resume(run)


def test_a_key_in_a_bots_name_is_not_stored_and_can_be_given_again(tmp_path, rally):
    name = "http://me:SECRET@127.0.0.1:9/?api_key=SECRET"  # with a share of 0, it is never asked
    config = {"game": "rabbit", "steps": 1, "ppo": {"games": 2}, "report": {"games": 2, "final_games": 2}}
    train(config | {"league": {"opponents": [name], "share": 0}}, "run", quiet=True)
    status, _, error = rally("train", "rabbit", "--out=run", "--resume", "--steps=100")
    assert (status, "REDACTED" in error) == (2, True)
    again = rally(
        "train", "rabbit", "--out=run", "--resume", "--steps=100", f"--set=league.opponents=['{name}']"
    )
    assert (again[0], "SECRET" in str(again)) == (0, False)
    assert [
        file for file in Path("run").rglob("*") if file.is_file() and b"SECRET" in file.read_bytes()
    ] == []
