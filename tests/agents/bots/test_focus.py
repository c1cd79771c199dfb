"""The shipped Machbox bots at tables that their networks were not made for."""

import numpy as np
import pytest

import rally_env
from rally_agents import BotError, load_bot
from rally_agents.arena import run_arena
from rally_agents.bots.games.machbox import Search, focus
from rally_agents.export.onnx import export_onnx
from tests.env.machbox.tables import racer
from tests.helpers import random_walk

EXTREMES = [
    {"lanes": 2, "length": 10, "car_lengths": 6},
    {"players": 8, "lanes": 12, "length": 100, "crossing_min_gap": 10, "recovery": True},
    {"players": 5, "lanes": 5, "length": 51, "car_lengths": [1, 2, 4, 5, 6]},
]


def game_of(*racers, **rules):
    return rally_env.from_position({"game": "machbox", "rules": rules, "racers": racers})


def shown(game):
    """What the network sees, and its own action for each of the table's."""
    options, usual = game.variant.options, rally_env.variant("machbox")
    table, observation = (
        focus.dimensions_for(options.lanes, options.length, game.players),
        game.observation()[None],
    )
    numbers, sources = (
        np.zeros((1, usual.layout.size), np.float32),
        np.zeros((1, len(game.action_names)), np.int8),
    )
    focus._focus_all(*table, observation, numbers, sources)
    assert usual.layout.fault_in(numbers[0].clip(0, None)) is None
    return numbers[0], {
        name: usual.action_names[s] for name, s in zip(game.action_names, sources[0], strict=True) if s >= 0
    }


def test_the_usual_table_is_shown_as_it_is():
    for game in random_walk(rally_env.new_game("machbox", players=4), limit=150):
        numbers, actions = shown(game)
        assert numbers == pytest.approx(game.observation())
        assert all(actions[name] == name for name in game.legal_actions())


def test_the_end_of_a_long_wide_road_looks_like_the_end_of_the_usual_one():
    numbers, actions = shown(game_of(racer(11, 90, "nitro_3"), racer(9, 94), lanes=12, length=100))
    assert numbers == pytest.approx(game_of(racer(5, 40, "nitro_3"), racer(3, 44)).observation())
    assert (actions["lane:9"], actions["distance:7"], "lane:0" in actions) == ("lane:3", "distance:7", False)


def test_of_many_rivals_the_leader_and_the_nearest_are_shown():
    rows = [20, 2, 21, 3, 45, 18, 4]
    _, actions = shown(game_of(*(racer(lane, row) for lane, row in enumerate(rows))))
    steals = {name[-1]: source[-1] for name, source in actions.items() if "steal:" in name and "play" in name}
    assert steals == {"2": "1", "4": "2", "5": "3"}


@pytest.mark.parametrize("rules", EXTREMES)
@pytest.mark.parametrize("game", ["machbox_v0", "machbox_v1"])
def test_every_bot_plays_the_extremes(game, rules):
    table = rally_env.variant(
        game, **rules | {"max_rounds": 3} | ({"recovery": False} if "v0" in game else {})
    )
    for bot in ("ppo", "easy", "medium,temperature=1", "machbox_v1_ppo", Search(nodes=200)):
        report = run_arena(table, [bot, *["greedy"] * (table.players - 1)], table.players)
        assert report["bots"][0]["first_foul"] is None
    assert 0 < load_bot("ppo").analyse(rally_env.Game.deal(table, 0).position()).win_chance < 1


@pytest.mark.parametrize("rules", EXTREMES)
@pytest.mark.parametrize("name", ["ppo", "machbox_v1_ppo"])
def test_act_tells_the_road_from_its_arrays(name, rules):
    batch = rally_env.Batch("machbox", 16, **rules | {"recovery": False, "crossing_min_gap": 1})
    actions = load_bot(name).act(batch.observations, batch.masks, np.zeros(1))
    chosen = [load_bot(name).choose(batch.game(slot).position()) for slot in range(16)]
    assert [batch.action_names[action] for action in actions] == chosen
    with pytest.raises(BotError, match="this network takes"):
        load_bot("ppo").act(batch.observations[:, 1:], batch.masks, np.zeros(1))


def test_a_bare_network_for_another_table_is_refused_with_the_command_to_train_one(tmp_path):
    with pytest.raises(BotError, match="To train one: rally train machbox_v1 --players 2 --rule length=30"):
        export_onnx("machbox_v1_ppo", rally_env.variant("machbox", length=30), tmp_path / "a.onnx")


@pytest.mark.slow
@pytest.mark.parametrize(
    "rules",
    [{"length": 20}, {"length": 100}, {"lanes": 3}, {"lanes": 12}, {"car_lengths": 1}, {"players": 7}],
)
def test_ppo_beats_greedy_at_other_tables(rules):
    rivals = ["greedy"] * (rules.get("players", 2) - 1)
    least = 0.8 if len(rivals) == 1 else 1.3 / rules["players"]
    assert run_arena("machbox", ["ppo", *rivals], 700, **rules)["bots"][0]["win_rate"] > least
