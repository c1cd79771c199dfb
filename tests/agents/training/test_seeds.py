"""A run for each of several seeds, and the CSV of a run's curves."""

import shutil
import signal
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from rally_agents import load_bot
from rally_agents.config import read_run_config
from rally_agents.training import resume, train
from rally_agents.training.monitor import Monitor
from rally_agents.training.progress import ProgressFile
from rally_agents.training.run import Run
from rally_env import RallyError

TINY = {
    "ppo.games": 8,
    "network.hidden": [8],
    "report.games": 2,
    "report.final_games": 2,
    "report.steps": 256,
}
COMMAND = "train", "rabbit", "--steps=512", "--threads=1", *(f"--set={key}={TINY[key]}" for key in TINY)


def weights(folder):
    return load_bot(Path(folder)).network.policy.weight


def test_each_seed_gives_the_run_that_it_gives_alone(rally):
    assert rally(*COMMAND, "--seeds=3, 1")[0] == rally(*COMMAND, "--seed=1", "--out=alone")[0] == 0
    assert np.array_equal(weights("runs/rabbit-1/seed-1"), weights("alone"))
    assert not np.array_equal(weights("runs/rabbit-1/seed-3"), weights("alone"))
    status, shown, error = rally("compare", "runs/rabbit-1", "--games=2")
    assert (status, error, "During training" in shown) == (0, "", True)


def test_a_stopped_group_goes_on_with_the_command_that_it_prints(rally, monkeypatch):
    def stop_the_second(monitor, usual=Monitor.after_update):
        usual(monitor)
        if monitor.model.config.seed == 1:
            signal.raise_signal(signal.SIGTERM)

    with monkeypatch.context() as patch:
        patch.setattr(Monitor, "after_update", stop_the_second)
        status, shown, _ = rally(*COMMAND, "--steps=1024", "--seeds=0,1,2", "--out=group")
    assert (status, Path("group/seed-2").exists()) == (143, False)
    assert "seed-1 is unfinished" in rally("compare", "group", "--games=2")[2]
    finished, command = (
        Path("group/seed-0/trainer.pt").read_bytes(),
        shown.split("To go on: rally")[1].split(),
    )
    assert "has another ppo.gamma" in rally(*command, "--set=ppo.gamma=0.5")[2]
    assert rally(*command)[0] == 0
    assert Path("group/seed-0/trainer.pt").read_bytes() == finished
    assert read_run_config(Path("group/seed-2")) == read_run_config(Path("group/seed-0")).overridden(seed=2)
    assert rally("compare", "group", "--games=2")[::2] == (0, "")


@pytest.mark.slow
def test_an_overwritten_group_that_was_stopped_goes_on_under_the_new_recipe_alone(rally, monkeypatch):
    assert rally(*COMMAND, "--seeds=0,1", "--out=group")[0] == 0
    anew = *COMMAND, "--seeds=0,1", "--out=group", "--overwrite"
    assert rally(*anew, "--set=league.opponents=['nobody']")[0] == 2
    assert Path("group/seed-1/trainer.pt").exists()
    with monkeypatch.context() as patch:
        patch.setattr(Monitor, "after_update", lambda _: signal.raise_signal(signal.SIGTERM))
        assert rally(*anew, "--set=ppo.optimizer=adam")[0] == 143
    assert rally("train", "rabbit", "--seeds=0,1", "--out=group", "--resume")[0] == 0
    assert [read_run_config(run).ppo.optimizer for run in Path("group").iterdir()] == ["adam"] * 2


def test_a_group_never_gets_runs_of_two_recipes(rally):
    assert (
        rally(*COMMAND, "--seeds=0", "--out=group")[0] == rally(*COMMAND, "--seeds=1", "--out=group")[0] == 0
    )
    other = *COMMAND, "--set=ppo.clip=0.1"
    for more in (["--seeds=2"], ["--seeds=0", "--overwrite"]):
        assert "has another ppo than this one" in rally(*other, "--out=group", *more)[2]
    assert rally(*other, "--seed=1", "--out=group/seed-1", "--overwrite")[0] == 0
    assert "of one recipe" in rally("train", "rabbit", "--seeds=0,1", "--out=group", "--resume")[2]


@pytest.mark.slow
def test_a_run_that_is_killed_as_it_overwrites_leaves_no_old_recipe_to_resume(rally, monkeypatch):
    assert rally(*COMMAND, "--out=run")[0] == 0
    with monkeypatch.context() as patch:
        patch.setattr(Run, "describe", lambda *_: signal.raise_signal(signal.SIGTERM))
        assert rally(*COMMAND, "--out=run", "--overwrite", "--set=ppo.optimizer=adam")[0] == 143
    assert "no run to resume" in rally("train", "rabbit", "--out=run", "--resume")[2]
    assert rally(*COMMAND, "--out=run")[0] == 0


@pytest.mark.parametrize(
    ("more", "cause"),
    [
        (["--seeds=0,x"], "whole numbers with commas"),
        (["--seeds=0,0"], "only once"),
        (["--seeds=0,9999999999"], "seed"),
        (["--seeds=0,1", "--seed=2"], "not both"),
        (["--seeds=0,1", "--resume"], "name it with --out"),
        (["--seeds=0,1", "--resume", "--out=new"], "no run to resume in new"),
        (["--seeds=0,1", "--out=group"], "seed-1 is in use"),
    ],
)
def test_a_mistake_is_refused_before_any_seed_is_trained(rally, more, cause):
    Path("group/seed-1").mkdir(parents=True)
    (mine := Path("group/seed-1/notes")).write_text("mine")
    status, _, error = rally(*COMMAND, *more)
    assert (status, cause in error) == (2, True)
    assert [file for file in Path().rglob("*") if file.is_file()] == [mine]


def test_the_csv_has_all_that_tensorboard_has_and_goes_back_with_a_killed_run(tmp_path):
    config = {"game": "rabbit", "steps": 512, "ppo": {"games": 8}, "report": {"steps": 256, "games": 2}}
    train(config, run := tmp_path / "run", quiet=True)
    table, events = (
        pd.read_csv(run / "progress.csv", index_col="steps"),
        EventAccumulator(str(run / "tensorboard")),
    )
    tags = events.Reload().Tags()["scalars"]
    assert {"seconds", *tags} == set(table) > {"train/policy_loss", "train/value_loss", "eval/win_rate"}
    for tag in tags:
        assert table[tag].dropna().to_dict() == pytest.approx({e.step: e.value for e in events.Scalars(tag)})
    checkpoint = shutil.copy(run / "trainer.pt", tmp_path)
    resume(run, steps=1024, quiet=True)
    shutil.copy(checkpoint, run / "trainer.pt")
    resume(run, steps=768, quiet=True)
    assert pd.read_csv(run / "progress.csv")["steps"].tolist() == [256, 512, 768]
    train(config | {"steps": 256}, run, overwrite=True, quiet=True)
    assert len(pd.read_csv(run / "progress.csv")) == 1


def test_a_new_curve_gets_a_column_a_torn_row_is_dropped_and_another_file_is_kept(tmp_path):
    file = ProgressFile(path := tmp_path / "progress.csv")
    for row in ({"steps": 1, "a": 0.5}, {"steps": 2, "b": 7}, {"steps": 3, "a": 1.5}):
        file.append(row)
    path.write_text((whole := path.read_text()) + "4,0.")
    file.rewind(9)
    assert path.read_text() == whole == "steps,a,b\n1,0.5,\n2,,7\n3,1.5,\n"
    path.write_text(edited := whole.replace(",", ";"))
    with pytest.raises(RallyError, match="has been changed"):
        file.rewind(9)
    assert path.read_text() == edited
