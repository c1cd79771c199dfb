import math

import numpy as np
import pytest

import rally_env
from rally_env import Batch
from tests.env.rabbit.tables import CARROTS, box, circle, lake
from tests.helpers import set_up

STRAIGHT = "heading:0", "aim:100"


def at(game, seat=0):
    return game.position()["rabbits"][seat]["at"]


def stone(game):
    return game.position()["last_bridge"]["stone"]


def share_that_hold(position, *actions, games=4000):
    batch = Batch.from_games([set_up(position, seed=seed) for seed in range(games)], autoreset=False)
    before = batch.progress()[:, 0]
    for action in actions:
        batch.step(np.full(games, batch.action_names.index(action)))
    return (batch.progress()[:, 0] > before).mean()


def test_the_gap_runs_from_edge_to_edge():
    assert at(set_up(lake("start"), "heading:0", "aim:50")) == pytest.approx([7 + 5 + 2, 0])
    assert at(set_up(lake((30, 0)), "heading:0", "aim:50")) == pytest.approx([30 + 2 + 5 + 2, 0])


def test_headings_count_from_the_carrots_and_positive_is_left():
    assert at(set_up(lake((30, 0)), "heading:90", "aim:60")) == pytest.approx([30, 10])
    assert at(set_up(lake((CARROTS, 30)), "heading:90", "aim:60")) == pytest.approx([CARROTS + 10, 30])


@pytest.mark.parametrize("plank", range(6))
@pytest.mark.parametrize("spot", ["start", (33.3, 7.7)])
def test_an_equal_span_holds_and_a_longer_one_falls(plank, spot):
    assert at(set_up(lake(spot, plank=plank), "heading:-20", "aim:100")) != at(set_up(lake(spot)))
    fallen = set_up(lake(spot, plank=plank), "heading:-20", "aim:105")
    assert (at(fallen), fallen.to_move, fallen.turn) == (at(set_up(lake(spot))), 1, 1)


def test_every_action_of_the_step_is_legal():
    game = set_up(lake((30, 0), obstacles=[box(32, -9, 35, 9)]))
    assert game.legal_actions() == list(game.action_names[:17])
    game.play("heading:0")
    assert game.legal_actions() == [f"aim:{percent}" for percent in range(20, 116, 5)]


@pytest.mark.parametrize(
    ("position", "heading", "spot"),
    [
        (lake((30, 0), (45, 0)), 0, (41, 0)),
        (lake((30, 0), obstacles=[circle(45, 0, 3)]), 0, (40, 0)),
        (lake((30, 0), obstacles=[box(41, -5, 50, 5)]), 0, (39, 0)),
        (lake((30, 0), obstacles=[box(43, 1.5, 50, 5)]), 0, (43 - math.sqrt(4 - 1.5**2), 0)),
        (lake((30, 0), (40, 0), obstacles=[circle(46, 0, 3)]), 0, (36, 0)),
        (lake((78, 0)), 0, (CARROTS - 9, 0)),
        (lake((18, 0)), 180, (9, 0)),
        (lake((30, 0), width=30), 90, (30, 13)),
        (lake("start"), 180, (-18, 0)),
    ],
)
def test_a_stone_that_does_not_fit_is_drawn_back(position, heading, spot):
    assert at(set_up(position, f"heading:{heading}", "aim:100")) == pytest.approx(spot, abs=1e-4)


def test_the_turn_is_lost_where_no_stone_fits():
    game = set_up(lake((30, 0), obstacles=[box(33, -5, 50, 5)]), *STRAIGHT)
    assert (at(game), game.to_move, game.position()["last_bridge"]) == ([30, 0], 1, None)


@pytest.mark.parametrize(("aside", "holds"), [(3.2, False), (3.3, True)])
def test_a_bridge_may_not_touch_a_rivals_stone(aside, holds):
    game = set_up(lake((30, 0), (37, aside)), *STRAIGHT)
    assert stone(game) == pytest.approx([44, 0])
    assert (at(game) == stone(game)) == holds


@pytest.mark.parametrize(
    ("obstacle", "holds"),
    [
        (box(36, 1.2, 38, 5), False),
        (box(36, 1.3, 38, 5), True),
        (circle(37, -2, 1), False),
        (box(36, -3, 37, 3), False),
    ],
)
def test_a_bridge_may_not_touch_an_obstacle(obstacle, holds):
    assert (at(set_up(lake((30, 0), obstacles=[obstacle]), *STRAIGHT)) != [30, 0]) == holds


def test_a_stone_that_was_left_or_missed_is_out_of_the_way():
    game = set_up(lake((30, 0), (16, 0)), *STRAIGHT, "stone:30:0")
    assert stone(game) == [30, 0]
    game = set_up(lake((30, 0), (16, 9)), "stone:50:0", "stone:50:0")
    assert stone(game) == [50, 0]


@pytest.mark.parametrize(("plank", "holds"), [(2, False), (4, True)])
def test_a_plank_may_start_anywhere_on_the_shore(plank, holds):
    game = set_up(lake("start", plank=plank, obstacles=[circle(9, 0, 0.5)]), "stone:18.9:0")
    assert (at(game) == [18.9, 0]) == holds


@pytest.mark.parametrize(("plank", "holds"), [(2, False), (4, True)])
def test_a_plank_may_end_anywhere_on_the_shore(plank, holds):
    game = set_up(lake((CARROTS - 18.9, 0), plank=plank, obstacles=[circle(CARROTS - 9, 0, 0.5)]), "call")
    assert (at(game) == "carrots") == holds


def test_a_span_of_no_length_holds_beside_a_rival():
    game = set_up(lake((CARROTS - 9, 0), (CARROTS - 9 * math.cos(0.45), 9 * math.sin(0.45))), "call")
    assert game.rewards == [1, -1]


@pytest.mark.parametrize(("gap", "arrives"), [(10, True), (10.001, False)])
def test_the_call(gap, arrives):
    game = set_up(lake((CARROTS - 9 - gap, 0)), "call")
    assert (game.is_over, game.to_move) == (arrives, 0 if arrives else 1)


@pytest.mark.parametrize(("distance", "arrives"), [(25, True), (25.1, False)])
def test_a_call_from_the_start_is_shore_to_shore(distance, arrives):
    assert set_up(lake("start", distance=distance, planks=[25] * 6), "call").is_over == arrives


def test_carrots_go_in_order_and_arrived_rabbits_are_passed_over():
    near = [(CARROTS - 10, 0), (CARROTS, 10), (CARROTS, -10)]
    game = set_up(lake("start", *near, to_move=1), "call", "call")
    game.play("heading:0"), game.play("aim:20"), game.play("call")
    assert (game.to_move, game.turn) == (3, 6)
    game.play("call")
    assert game.rewards == pytest.approx([-1, 1, 1 / 3, -1 / 3])
    assert "seat 1: Top Carrot Grabber\nseat 2: Super Hopper\nseat 3: Nibble Master" in game.render()


def test_rabbits_still_out_at_the_cut_off_share_the_places_left():
    game = set_up(lake(1, "start", "start", "start", to_move=3, turn=7, max_rounds=2), "call")
    assert game.is_cut_off
    assert game.rewards == pytest.approx([1, -1 / 3, -1 / 3, -1 / 3])


@pytest.mark.parametrize(("distance", "rounds"), [(20, 100), (81.28, 100), (1000, 1231)])
def test_longer_distances_allow_more_rounds(distance, rounds):
    assert rally_env.variant("rabbit", distance=distance).rules["max_rounds"] == rounds


def test_the_die_is_fair():
    batch = Batch("rabbit", 3000)
    planks = [batch.game(index).position()["plank"] for index in range(3000)]
    assert np.bincount(planks) / 3000 == pytest.approx([1 / 6] * 6, abs=0.03)


def test_in_the_risk_game_the_die_comes_after_the_stone_and_after_the_call():
    assert rally_env.new_game("rabbit", risk=True).position()["plank"] is None
    assert stone(set_up(lake((30, 0), risk=True), "heading:0", "aim:40")) == pytest.approx([41, 0])
    assert share_that_hold(lake((30, 0), risk=True), "heading:0", "aim:40") == pytest.approx(5 / 6, abs=0.025)
    assert share_that_hold(lake((CARROTS - 20, 0), risk=True), "call") == pytest.approx(3 / 6, abs=0.03)


@pytest.mark.parametrize(("aim", "share", "margin"), [(85, 0.979, 0.008), (100, 0.5, 0.03)])
def test_the_hand_errs_as_the_rules_say(aim, share, margin):
    assert share_that_hold(lake((30, 0), eye=0.08), "heading:0", f"aim:{aim}") == pytest.approx(
        share, abs=margin
    )


def test_each_seat_has_its_own_eye():
    game = set_up(lake("start", "start", eye=[0, 0.3]), "heading:90", "aim:50")
    plank = game.variant.rules["planks"][game.position()["plank"]]
    assert stone(game) == pytest.approx([0, 14])
    game.play("heading:-90"), game.play("aim:50")
    assert stone(game) != pytest.approx([0, -9 - plank / 2])


def test_a_person_puts_the_stone_exactly_and_it_may_still_be_too_far():
    assert at(set_up(lake("start", eye=0.5), "stone:12.5:-3")) == [12.5, -3]
    assert at(set_up(lake("start"), "stone:40:0")) == "start"


def test_progress_stays_at_0_behind_the_start():
    position = {"game": "rabbit_v0", "plank": 2, "rabbits": [{"at": [0, 20]}, {"at": "start"}]}
    assert set_up(position).progress().tolist() == [0, 0]
