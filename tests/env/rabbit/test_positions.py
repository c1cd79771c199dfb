import math
import pickle

import numpy as np
import pytest
from pettingzoo.test import api_test, seed_test

import rally_env
from rally_env import IllegalAction, InvalidPosition, InvalidRules, RallyError, machbox_v0, rabbit_v0
from tests.env.rabbit.tables import box, circle, lake
from tests.helpers import WITHOUT_WARNINGS, set_up

RING = [box(-12, 9, 12, 11), box(-12, -11, 12, -9), box(-12, -9, -10, 9), box(10, -9, 12, 9)]


@pytest.mark.parametrize(
    ("rules", "complaint"),
    [
        ({"obstacles": [box(40, -40, 45, 40)]}, "no way across"),
        ({"obstacles": [box(40, -40, 45, -1.9), box(40, 1.9, 45, 36.1)]}, "no way across"),
        ({"obstacles": RING}, "no way across"),
        ({"obstacles": [circle(8, 0, 1)]}, r"obstacles\[0\] touches an island"),
        ({"obstacles": [circle(40, 0, 1), box(90, 6, 99, 9)]}, r"obstacles\[1\] touches an island"),
        ({"obstacles": [circle(40, 0, -1)]}, "radius"),
        ({"obstacles": [box(45, 0, 40, 5)]}, "x0 < x1"),
        ({"obstacles": [{}]}, "either a circle or a box"),
        ({"obstacles": [circle(40, math.nan, 1)]}, "finite"),
        ({"obstacles": [circle(40, 0, 1)] * 17}, "at most 16"),
        ({"eye": math.inf}, "eye"),
        ({"eye": [0.1] * 3}, "each of the 2 seats"),
        ({"distance": math.nan}, "distance"),
        ({"planks": [5] * 5}, "planks"),
        ({"players": 5}, "players"),
        ({"random_obstacles": 9}, "random_obstacles"),
    ],
)
def test_bad_rules_are_refused_with_the_cause(rules, complaint):
    with pytest.raises(InvalidRules, match=complaint):
        rabbit_v0.env(**rules)
    with pytest.raises(InvalidPosition, match=complaint):
        set_up(lake("start", **rules))


@pytest.mark.parametrize(
    "obstacles",
    [
        [box(40, -40, 45, -2), box(40, 2, 45, 40)],
        RING[:2] + RING[3:],
        [box(20, -36, 22, 40), box(40, -40, 42, 36)],
    ],
)
def test_a_gap_as_wide_as_a_stone_is_a_way_across(obstacles):
    assert not rally_env.new_game("rabbit", obstacles=obstacles).is_over


@pytest.mark.parametrize(
    ("position", "complaint"),
    [
        (lake((30, 0), (33, 0)), r"rabbits\[1\].at: the stone overlaps the stone of rabbits\[0\]"),
        (lake((8, 0)), "overlaps the start island"),
        (lake((30, 39)), "hangs off the table"),
        (lake((30, 0), obstacles=[circle(32, 0, 1)]), r"overlaps obstacles\[0\]"),
        (lake((30, math.nan)), r"rabbits\[0\].at\[1\]"),
        (lake("moon"), r"rabbits\[0\].at"),
        (lake("carrots", "start"), "a place goes with being at the carrots"),
        (lake("start", 2, "start"), "places should run from 1"),
        (lake(1, 2), "no carrot for the last"),
        (lake(1, "start", "start"), "seat 0 has arrived"),
        (lake("start", plank=6), "plank"),
        (lake("start", risk=True) | {"plank": 0}, "null in the risk game"),
        (lake("start") | {"heading": 15}, "heading"),
        (lake("start") | {"looks": [1]}, "looks"),
        (lake("start") | {"generated": [circle(40, 0, 3)]}, "random_obstacles allows at most 0"),
        (lake("start") | {"rabbits": [{}, {}]}, r"rabbits\[0\].at: is required"),
    ],
)
def test_an_impossible_position_is_refused_with_the_cause(position, complaint):
    for read in (rally_env.from_position, rally_env.observe):
        with pytest.raises(InvalidPosition, match=complaint):
            read(position)


@pytest.mark.parametrize(
    ("moves", "complaint"),
    [
        (["stone:31:0"], r"overlaps the stone of rabbits\[0\]"),
        (["stone:90:0"], "overlaps the carrot island"),
        (["stone:30:38.5"], "hangs off the table"),
        (["stone:1e300:0"], "hangs off the table"),
        (["stone:nan:0"], "finite"),
        (["stone:40"], "two finite numbers"),
        (["place:0:200"], "aims from 20 to 115"),
        (["heading:0", "stone:40:0"], "an aim must follow"),
    ],
)
def test_a_freehand_move_that_does_not_fit_changes_nothing(moves, complaint):
    game = set_up(lake((30, 0)), *moves[:-1])
    before = pickle.dumps(game)
    with pytest.raises(IllegalAction, match=complaint):
        game.play(moves[-1])
    assert pickle.dumps(game) == before


def test_the_environment_takes_no_stone_move():
    env = rabbit_v0.env()
    env.reset()
    with pytest.raises(IllegalAction, match="not in the action space"):
        env.step("stone:12:0")


def test_what_is_missing_is_drawn_from_the_seed_and_spares_the_stones():
    start = {
        "game": "rabbit_v0",
        "rules": {"random_obstacles": 8},
        "rabbits": [{"at": [40, 0]}, {"at": "start"}],
    }
    positions = [set_up(start, seed=seed).position() for seed in range(40)]
    assert {position["plank"] for position in positions} == set(range(6))
    assert all(set_up(position).position() == position for position in positions)
    assert all(len(position["generated"]) == 8 for position in positions)


@WITHOUT_WARNINGS
@pytest.mark.parametrize("actions", ["numbered", "continuous"])
@pytest.mark.parametrize("risk", [False, True])
@pytest.mark.parametrize("players", [2, 3, 4])
def test_pettingzoos_own_tests(players, risk, actions):
    options = {"players": players, "risk": risk, "actions": actions, "random_obstacles": 2}
    api_test(rabbit_v0.env(**options), num_cycles=300)
    seed_test(lambda: rabbit_v0.env(**options))


def test_a_continuous_turn_is_the_numbered_one():
    env, game = rabbit_v0.env(actions="continuous"), rally_env.new_game("rabbit", 5)
    env.reset(seed=5)
    for action, names in [([-1, 0.25, -1], ["heading:45", "aim:20"]), ([0.1, 0, 0], ["call"])]:
        env.step(np.float32(action))
        for name in names:
            game.play(name)
        observation, *_, info = env.last()
        assert observation == pytest.approx(game.observation())
        assert info == {}


@pytest.mark.parametrize("action", [None, 3, [0, 0], [0, 0, 1.5], [0, math.nan, 0], "call"])
def test_a_bad_continuous_action_is_refused(action):
    env = rabbit_v0.env(actions="continuous")
    env.reset()
    with pytest.raises(IllegalAction, match="3 numbers from -1 to 1"):
        env.step(action)


def test_only_rabbit_has_continuous_actions():
    with pytest.raises(RallyError, match="should be numbered or relative in machbox_v0"):
        machbox_v0.env(actions="continuous")
