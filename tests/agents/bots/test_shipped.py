import hashlib
import shlex

import numpy as np
import pytest

import rally_env
from rally_agents import BotError, load_bot
from rally_agents.arena import run_arena, suite
from rally_agents.bots.shipped import FOLDER
from rally_agents.config import read_config
from tests.helpers import DATA, ROOT, check_recorded, python

FILES = sorted(FOLDER.glob("*.safetensors"))


@pytest.mark.parametrize("file", FILES, ids=lambda file: file.stem)
def test_each_network_is_small_and_has_its_recipe(file):
    recipe, network = read_config(ROOT / "configs" / f"{file.stem}.toml"), load_bot(file).network
    assert file.stat().st_size < 3e6
    assert tuple(len(layer.bias) for layer in network.hidden) == recipe.network.hidden


def test_the_suites_opponents_are_those_of_its_version():
    digests = "".join(f"{file.name} {hashlib.sha256(file.read_bytes()).hexdigest()}\n" for file in FILES)
    check_recorded(DATA / f"suite_{suite.VERSION}_weights.txt", digests)


@pytest.mark.parametrize("risk", [False, True])
@pytest.mark.parametrize("obstacles", [0, 3])
def test_ppo_picks_its_network_by_the_rules(risk, obstacles):
    batch = rally_env.Batch("rabbit", 32, players=3, risk=risk, random_obstacles=obstacles)
    own = load_bot(FOLDER / f"rabbit_ppo{'_risk' * risk}{'_obstacles' * bool(obstacles)}.safetensors")
    seen = batch.observations, batch.masks
    assert np.array_equal(load_bot("ppo", "rabbit").probabilities(*seen), own.probabilities(*seen))


@pytest.mark.parametrize("bot", ["ppo", "easy"])
@pytest.mark.parametrize(
    ("name", "rules"),
    [("machbox", {"players": 6}), ("machbox", {"length": 30}), ("rabbit", {"planks": [9] * 6})],
)
def test_rules_that_no_network_fits_get_the_command_to_train_one(rally, tmp_path, bot, name, rules):
    game = rally_env.new_game(name, **rules)
    with pytest.raises(BotError, match="no shipped network fits") as refusal:
        load_bot(bot, name).choose(game.position())
    if bot == "ppo":
        (tmp_path / "tiny.toml").write_text(
            "steps = 1\n[ppo]\ngames = 8\n[report]\ngames = 2\nfinal_games = 2"
        )
        command = shlex.split(str(refusal.value).partition("To train one: rally ")[2])
        assert rally(*command, "--config", "tiny.toml", "--out", "run")[0] == 0
        assert load_bot("run").trained_for == game.variant


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "rules"),
    [("machbox", {}), ("rabbit", {}), ("rabbit", {"risk": True}), ("rabbit", {"random_obstacles": 6})],
)
def test_the_levels_are_in_order(name, rules):
    beats = run_arena(name, ["random", "easy", "medium", "hard"], 600, **rules)["pairwise"]
    assert all(beats[level + 1][level]["low"] > 0.5 for level in range(3))


@pytest.mark.parametrize(
    ("name", "rules", "least"),
    [("machbox", {}, 0.9), ("machbox", {"players": 4}, 0.5), ("rabbit", {"random_obstacles": 6}, 0.6)],
)
def test_ppo_is_far_stronger_than_greedy(name, rules, least):
    bots = ["ppo", *["greedy"] * (rules.get("players", 2) - 1)]
    assert run_arena(name, bots, 1000, **rules)["bots"][0]["win_rate"] > least


def test_they_play_without_torch(name):
    code = f"""
import sys, rally_env, rally_agents
game = rally_env.new_game({name!r})
for bot in ("ppo", "search"):
    game.play(rally_agents.load_bot(bot, {name!r}).choose(game.position()))
print(len(game.moves), "torch" in sys.modules)
"""
    assert python(code) == "2 False"
