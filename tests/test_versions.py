"""Two versions of Machbox side by side."""

import json

import gymnasium
import pytest
from sb3_contrib import MaskablePPO

import rally_env
from rally_agents import load_bot
from rally_agents.arena import run_arena
from rally_agents.config import read_config
from rally_env import InvalidPosition, InvalidRules, RallyError, machbox_v0, machbox_v1
from tests.env.machbox.tables import racer, table
from tests.helpers import DATA

TABLES = [("machbox_v0", {}), ("machbox_v1", {}), ("machbox_v1", {"recovery": True})]


def test_a_bare_name_is_the_newest_version_and_an_id_is_itself():
    games = [rally_env.new_game(game) for game in ("machbox", " Machbox_V0", "machbox_v1")]
    assert [game.position()["game"] for game in games] == ["machbox_v1", "machbox_v0", "machbox_v1"]
    with pytest.raises(RallyError, match="machbox_v0, machbox_v1"):
        rally_env.new_game("machbox_v7")


def test_the_versions_share_their_compiled_rules_their_layout_and_their_actions():
    first, *others = (rally_env.variant(game, **rules) for game, rules in TABLES)
    for other in others:
        assert other.engine.kernels is first.engine.kernels
        assert (other.layout.description, other.action_names) == (
            first.layout.description,
            first.action_names,
        )


def test_the_first_version_has_no_recovery():
    assert "recovery" not in rally_env.variant("machbox_v0").rules
    with pytest.raises(InvalidRules, match="use machbox_v1"):
        rally_env.new_game("machbox_v0", recovery=True)
    for game in ("machbox_v0", "machbox_v1"):
        with pytest.raises(InvalidPosition, match="recover"):
            rally_env.from_position(table(racer(0, 5, recovering=True), game=game))


@pytest.mark.parametrize(("module", "other"), [(machbox_v0, "machbox_v1"), (machbox_v1, "machbox_v0")])
def test_an_environment_takes_a_position_of_either_version_and_keeps_its_own(module, other):
    env, position = module.env(), rally_env.new_game(other, 3).position()
    env.reset(options={"position": position})
    assert env.game.position()["racers"] == position["racers"]
    assert env.game.position()["game"] == env.metadata["name"] != other


def test_the_bots_of_one_version_play_the_other(short_run, tmp_path):
    MaskablePPO("MlpPolicy", gymnasium.make("rally/Machbox-v0")).save(tmp_path / "v0.zip")
    bots = [short_run[0], DATA / "formats/machbox_run_1", tmp_path / "v0.zip", load_bot("ppo", "machbox_v0")]
    for game, rules in TABLES:
        report = run_arena(game, bots, games=2, max_rounds=5, **rules)
        assert not any(count for bot in report["bots"] for count in bot["forfeits"].values())


def test_a_run_stores_an_id_and_a_recipes_bare_name_is_the_newest(short_run):
    assert read_config(short_run[0] / "config.toml").game == load_bot(short_run[0]).game == "machbox_v1"


def test_the_first_versions_arena_results_stand():
    kept = json.loads((DATA / "formats/arena_report_1.json").read_text())
    report = run_arena("machbox_v0", [bot["name"] for bot in kept["bots"]], 60, kept["seed"])
    assert [bot["win_rate"] for bot in report["bots"]] == [bot["win_rate"] for bot in kept["bots"]]
    assert (report["rules"], report["rounds"]["mean"]) == (kept["rules"], kept["rounds"]["mean"])
    assert kept.keys() <= report.keys()
