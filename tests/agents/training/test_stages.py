"""Recipes that name other recipes in place of runs."""

import shutil
import signal
from pathlib import Path

import numpy as np
import pytest

from rally_agents import load_bot
from rally_agents.config import Config, read_run_config
from rally_agents.training.defaults import GENTLE_LEARNING_RATE
from rally_agents.training.monitor import Monitor

TINY = "steps = 512\nthreads = 1\nppo.games = 8\nreport = { games = 2, final_games = 2 }\n"
RECIPES = {
    "last": 'start_from = "early/first.toml"\nleague.opponents = ["partner.toml,temperature=1"]',
    "early/first": 'seed = 1\nnetwork.hidden = [8]\nleague.opponents = ["../partner.toml"]',
    "partner": "seed = 2\nnetwork.hidden = [4]",
}
COMMAND = "train", "rabbit", "--config=recipes/last.toml", "--out=run"


def write(recipes):
    for name, text in recipes.items():
        (file := Path(f"recipes/{name}.toml")).parent.mkdir(parents=True, exist_ok=True)
        file.write_text(TINY + text)


def weights(folder):
    return load_bot(Path(folder)).network.policy.weight


def test_one_command_gives_what_the_stages_give_one_by_one(rally):
    write(RECIPES)
    status, shown, _ = rally(*COMMAND)
    assert (status, shown.count("First partner.toml")) == (0, 1)
    write({"early/first": RECIPES["early/first"].replace("../partner.toml", "partner")})
    write({"last": 'start_from = "first"\nleague.opponents = ["partner,temperature=1"]'})
    for recipe in ("partner", "early/first", "last"):
        assert (
            rally("train", "rabbit", f"--config=recipes/{recipe}.toml", f"--out={Path(recipe).name}")[0] == 0
        )
    assert np.array_equal(weights("run"), weights("last"))
    assert read_run_config(Path("run")).ppo.learning_rate == GENTLE_LEARNING_RATE

    shutil.rmtree("recipes")
    Path("run").rename("moved")
    assert rally("train", "rabbit", "--out=moved", "--resume", "--steps=1024")[0] == 0


def test_a_stopped_stage_goes_on_and_only_overwrite_repeats_a_finished_one(rally, monkeypatch):
    def stop_the_second(monitor, usual=Monitor.after_update):
        usual(monitor)
        if monitor.model.config.seed == 1:
            signal.raise_signal(signal.SIGTERM)

    write(RECIPES)
    with monkeypatch.context() as patch:
        patch.setattr(Monitor, "after_update", stop_the_second)
        status, shown, _ = rally(*COMMAND)
    assert (status, "--out run --resume" in shown) == (143, True)
    assert "--resume to go on" in rally(*COMMAND)[2]
    status, shown, _ = rally(*COMMAND, "--resume")
    assert (status, "first.toml" in shown, "partner.toml" in shown) == (0, True, False)

    write({"partner": "network.hidden = [5]"})
    assert "is an input" in rally(*COMMAND, "--overwrite", "--start-from=run/stages/first")[2]
    assert rally(*COMMAND, "--overwrite")[0] == 0
    assert read_run_config(Path("run/stages/partner")).network.hidden == (5,)


@pytest.mark.parametrize(
    ("changed", "flags", "complaint"),
    [
        ({"partner": 'start_from = "last.toml"'}, [], "first.toml > partner.toml > last.toml > first.toml"),
        ({"partner": 'start_from = "gone.toml"'}, [], "gone.toml"),
        ({"last": 'league.opponents = ["p=partner.toml"]'}, [], "leave the label out"),
        ({"partner": 'league.opponents = ["gredy"]'}, [], "partner.toml: there is no bot or file 'gredy'"),
        ({"partner": 'start_from = "first.toml"', "first": ""}, [], "would be trained into one folder"),
        ({}, ["--set=network.hidden=[7]"], "network: stages/first has hidden=(8,)"),
        ({}, ["--seeds=0,1"], "--seeds would repeat first.toml"),
    ],
)
def test_a_fault_in_any_stage_is_found_before_the_first_begins(rally, changed, flags, complaint):
    write(RECIPES | changed)
    status, _, error = rally(*COMMAND, *flags)
    assert (status != 0, Path("run").exists()) == (True, False)
    assert complaint in " ".join(error.split())


def test_a_command_or_a_url_is_no_recipe():
    names = (
        "cmd:bot --config a.toml",
        "mine=cmd:bot a.toml",
        "http://127.0.0.1/a.toml",
        "b.toml,temperature=1",
    )
    assert Config.read({"league": {"opponents": names}}).recipes == [Path("b.toml")]
