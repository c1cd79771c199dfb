import json
from collections import Counter

import numpy as np
import pytest

import rally_env
from tests.env.machbox.tables import car, racer, table
from tests.helpers import DATA, set_up

CASES = [case for file in sorted(DATA.glob("machbox_v*_cases.json")) for case in json.loads(file.read_text())]


@pytest.mark.parametrize("case", CASES, ids=lambda case: f"{case['position']['game']}: {case['name']}")
def test_worked_case(case):
    game = set_up(case["position"], *case["actions"])
    found = game.position() | {"legal": sorted(game.legal_actions())}
    for each in found["racers"]:
        del each["hand"]
    assert {key: found[key] for key in case["then"]} == case["then"]


def test_the_deal():
    position = rally_env.new_game("machbox", players=4).position()
    assert [len(each["hand"]) for each in position["racers"]] == [5, 0, 0, 0]
    assert [each["row"] for each in position["racers"]] == [0] * 4
    assert (position["to_move"], position["turn"], len(position["deck"])) == (0, 0, 49)


def test_a_taken_lane_sends_a_racer_to_the_right_wrapping_round():
    batch = rally_env.Batch("machbox", 3000)
    lanes = np.array([[each["lane"] for each in batch.game(i).position()["racers"]] for i in range(3000)])
    assert np.bincount(lanes[:, 0]) / 3000 == pytest.approx([1 / 6] * 6, abs=0.03)
    assert np.bincount((lanes[:, 1] - lanes[:, 0]) % 6) / 3000 == pytest.approx(
        [0, 2 / 6, *[1 / 6] * 4], abs=0.03
    )


@pytest.mark.parametrize(("players", "lanes"), [(2, 6), (4, 6), (5, 7), (8, 10)])
def test_the_road_widens_for_more_players(players, lanes):
    assert rally_env.variant("machbox", players=players).rules["lanes"] == lanes


def test_the_next_mover_draws_up_to_five_from_the_top():
    game = set_up(table(racer(0, 0), racer(5, 0, "sand", "turn")))
    deck = game.position()["deck"]
    game.play("end_turn")
    assert Counter(game.position()["racers"][1]["hand"]) == Counter(["sand", "turn", *deck[:3]])
    assert game.position()["deck"] == deck[3:]


@pytest.mark.parametrize(("left", "deck", "discards"), [(5, 0, 49), (4, 49, 0)])
def test_discards_are_shuffled_in_only_when_the_deck_is_short(left, deck, discards):
    pack = set_up(table(racer(0, 0))).position()["deck"]
    position = set_up(table(racer(0, 0), deck=pack[:left], discards=pack[left:]), "end_turn").position()
    assert (len(position["deck"]), len(position["discards"])) == (deck, discards)


def test_a_missed_turn_draws_nothing():
    position = set_up(table(racer(0, 0), racer(5, 0, stalled=True)), "end_turn").position()
    assert position["racers"][1]["hand"] == []


def test_marks_do_not_add_up():
    start = table(racer(2, 9, "turn", "turn"), racer(3, 10))
    game = set_up(start, "play:turn:right", "play:turn:right", "end_turn", "end_turn")
    assert (game.to_move, game.turn) == (1, 3)


def test_tails_collide_behind_the_start():
    start = table(racer(2, 0, "turn"), racer(3, 1), rules={"car_lengths": [1, 6]})
    assert set_up(start, "play:turn:right").position()["racers"][1]["stalled"]


def test_the_free_move_may_come_between_cards():
    game = set_up(table(racer(2, 5, "turn", "drift")), "play:turn:left", "forward", "play:drift:left")
    assert game.position()["racers"][0] == racer(0, 7, stalled=False, sand=0)


def test_played_cards_go_to_the_discards():
    game = set_up(table(racer(2, 5, "sand", "nitro_2", "turn")), "play:sand", "play:nitro_2", "distance:1")
    assert game.position()["discards"] == ["sand", "nitro_2"]


@pytest.mark.parametrize(
    ("version", "row", "hits"),
    [("machbox_v1", 8, True), ("machbox_v1", 9, False), ("machbox_v1", 10, False), ("machbox_v0", 10, True)],
)
def test_police_hit_only_from_behind_but_in_the_first_version(version, row, hits):
    game = set_up(table(racer(2, 9, "turn"), police=[{"lane": 3, "row": row}], game=version), "drive:0")
    assert ("play:turn:left" in game.legal_actions()) == hits


def test_police_may_hit_the_drivers_own_racer():
    game = set_up(table(racer(2, 9, "turn"), police=[{"lane": 3, "row": 8}]), "drive:0", "play:turn:left")
    assert game.position()["racers"][0]["stalled"]
    assert "forward" in game.legal_actions()
    game.play("end_turn")
    game.play("end_turn")
    assert (game.to_move, game.turn) == (1, 3)


def test_police_cannot_be_hit_even_by_police():
    police = [{"lane": 3, "row": 10}, {"lane": 4, "row": 11}]
    assert "play:turn:right" not in set_up(table(racer(2, 9, "turn"), police=police)).legal_actions()
    assert set_up(table(racer(0, 20, "turn"), police=police), "drive:0").legal_actions() == ["play:turn:left"]


def test_a_police_car_that_leaves_makes_the_other_the_older():
    start = table(racer(0, 5, "drift", "turn"), police=[{"lane": 2, "row": 49}, {"lane": 4, "row": 9}])
    game = set_up(start, "drive:0", "play:drift:left", "drive:0", "play:turn:left")
    assert game.position()["police"] == [{"lane": 3, "row": 9}]


def test_sand_is_paid_for_police_and_for_hits():
    start = table(racer(0, 5, "turn", "drift"), racer(3, 9, sand=1), police=[{"lane": 2, "row": 8}])
    game = set_up(start, "drive:0", "play:turn:right")
    assert game.legal_actions() == ["discard:drift"]
    game.play("discard:drift")
    assert game.legal_actions() == ["forward", "end_turn"]


def test_a_winning_drift_owes_no_sand():
    game = set_up(table(racer(2, 49, "drift", "turn", sand=1)), "play:drift:left")
    assert (game.is_over, game.rewards, game.legal_actions()) == (True, [1, -1], [])


def test_sand_lies_until_its_layers_next_turn():
    game = set_up(table(racer(2, 5, "sand")), "play:sand", "end_turn")
    assert game.position()["racers"][0]["sand"] == 1
    game.play("end_turn")
    assert game.position()["racers"][0]["sand"] == 0


def test_a_run_hits_traffic():
    start = table(racer(2, 10, "nitro_3"), traffic=[car("crossing_left", 1, 13)])
    position = set_up(start, "play:nitro_3", "distance:2").position()
    assert (position["racers"][0]["row"], position["traffic"][0]["stalled"]) == (11, True)


def test_a_new_turn_allows_a_new_run():
    start = table(racer(0, 5), racer(5, 0, "nitro_1"), police=[{"lane": 2, "row": 9, "boosted": True}])
    assert "play:nitro_1" in set_up(start, "end_turn", "drive:0").legal_actions()


def test_a_steal_takes_a_card_at_random():
    start = table(racer(0, 0, "steal"), racer(5, 0, "sand", "turn", "turn", "turn"))
    taken = Counter(
        set_up(start, "play:steal:1", seed=s).position()["racers"][0]["hand"][0] for s in range(400)
    )
    assert taken["sand"] / 400 == pytest.approx(0.25, abs=0.07)
    assert taken["sand"] + taken["turn"] == 400


def test_police_gap_counts_from_the_rearmost_tail_of_tied_leaders():
    start = table(racer(0, 20, "police"), racer(5, 20), rules={"car_lengths": [1, 5]})
    assert set_up(start, "play:police", "lane:2", "distance:3").position()["police"] == [
        {"lane": 2, "row": 13}
    ]


def test_a_thirteenth_traffic_car_replaces_the_oldest_which_still_blocks():
    traffic = [car("oncoming", lane, row, stalled=False) for lane in (0, 1) for row in range(10, 28, 3)]
    game = set_up(table(racer(4, 5, "oncoming"), traffic=traffic), "play:oncoming", "lane:0")
    assert game.legal_actions()[0] == "distance:21"
    game.play("distance:21")
    assert game.position()["traffic"] == [*traffic[1:], car("oncoming", 0, 28, stalled=False)]


def test_traffic_cannot_be_placed_where_nothing_fits():
    assert set_up(table(racer(0, 48, "oncoming", "crossing"), forward_used=True)).legal_actions() == [
        "end_turn",
        "discard:crossing",
        "discard:oncoming",
    ]


@pytest.mark.parametrize(("rows", "after"), [((20, 23), [19, 22]), ((23, 20), [23, 19])])
def test_traffic_moves_oldest_first(rows, after):
    game = set_up(table(racer(0, 0), traffic=[car("oncoming", 2, row) for row in rows]), "end_turn")
    assert [each["row"] for each in game.position()["traffic"]] == after


def test_a_jam_with_police_lasts():
    start = table(racer(0, 10), traffic=[car("oncoming", 0, 13)], police=[{"lane": 1, "row": 10}])
    assert set_up(start, "end_turn").position()["traffic"] == [car("oncoming", 0, 13, stalled=False)]


def test_the_losers_share_the_loss():
    game = set_up(table(racer(0, 0), racer(1, 49), racer(2, 0), racer(3, 0), to_move=1), "forward")
    assert game.rewards == pytest.approx([-1 / 3, 1, -1 / 3, -1 / 3])


def test_the_cut_off_comes_before_the_turns_first_step():
    start = table(racer(0, 0, sand=1, stalled=True), racer(5, 0), to_move=1, turn=5, rules={"max_rounds": 3})
    game = set_up(start, "end_turn")
    assert (game.is_over, game.is_cut_off, game.rewards, game.turn) == (True, True, [0, 0], 6)
    assert game.position()["racers"][0] == racer(0, 0, stalled=True, sand=1)
