import pytest

import rally_env
from rally_env import InvalidPosition, InvalidRules
from tests.env.machbox.tables import car, racer, table
from tests.helpers import played, set_up

ME = racer(2, 10, "nitro_3")
POLICE = [{"lane": 0, "row": 5}]


@pytest.mark.parametrize(
    ("position", "complaint"),
    [
        ([], "JSON object"),
        ({"racers": []}, "game: is required"),
        ({"game": "chess"}, "unknown game 'chess'"),
        ({"game": "machbox_v0"}, "racers: is required"),
        (table(ME, racer(2, 12)), r"racers\[0\] and racers\[1\] overlap"),
        (table(ME, traffic=[car("crossing_left", 1, 11)]), r"racers\[0\] and traffic\[0\] overlap"),
        (table(ME, discards=["nitro_3"] * 4), "5 nitro_3 cards are named; the pack has 4"),
        (table(racer(6, 0)), r"racers\[0\].lane: should be from 0 to 5"),
        (table(racer(0, 2**70)), r"racers\[0\].row: should be from 0 to 50"),
        (table(racer(0, 266)), r"racers\[0\].row"),
        (table(racer(0, 1.5)), r"racers\[0\].row"),
        (table(racer(True, 1)), "should be a number"),
        (table(racer(0, 1, sand=300)), r"racers\[0\].sand"),
        (table(racer(0, 1, "nitro")), r"hand\[0\]: there is no card 'nitro' \(did you mean"),
        (table(racer(0, 1, *["turn", "sand"] * 3)), "hand: .*at most 5"),
        (table(racer(0, 1, hand=-1)), "hand"),
        (table(ME, to_move=2), "to_move: should be from 0 to 1"),
        (table(ME, seat=-1), "seat"),
        (table(ME, turn=2**32), "turn"),
        (table(ME, rules={"players": 3}), "there are 2, for 3 players"),
        (table(ME, rules={"length": 500}), "rules.length"),
        (table(ME, polise=[]), "did you mean 'police'"),
        (table(ME, police=POLICE * 3), "police: .*at most 2"),
        (table(ME, traffic=[car("oncoming", -1, 5)]), r"traffic\[0\].lane"),
        (table(ME, traffic=[car("bus", 0, 5)]), r"traffic\[0\].kind"),
        (table(ME, deck=["turn"]), "deck: must be complete"),
        (table(ME, winner=1), "seat 1 is not at the finish"),
        (table(racer(0, 50), racer(1, 50)), "cannot all have won"),
        (table(ME, driving=0), "no police car 0"),
        (table(ME, nitro=5), "no cards multiply to 5"),
        (table(ME, nitro=3, discarding=True), "only one sequence"),
        (table(ME, nitro=3, police=[{"lane": 2, "row": 13}]), "nitro: the mover cannot finish"),
        (table(ME, sand_owed=1), "0 sands lie on the road"),
        (table(racer(0, 1, "turn", sand=2), sand_owed=2), "sand_owed: the mover cannot finish"),
        (table(racer(0, 1), police=[{"lane": 3, "row": 5}], driving=0), "driving: the mover cannot finish"),
        (table(ME, placing={"kind": "oncoming", "lane": 200}), "placing.lane"),
        (table(racer(0, 49), placing={"kind": "oncoming"}), "placing: the mover cannot finish"),
    ],
)
def test_an_impossible_position_is_refused_with_the_cause(position, complaint):
    for read in (rally_env.from_position, rally_env.observe):
        with pytest.raises(InvalidPosition, match=complaint):
            read(position)


@pytest.mark.parametrize(
    ("rules", "complaint"),
    [
        ({"players": 9}, "players: .* 8"),
        ({"players": "many"}, "players"),
        ({"players": 4, "lanes": 3}, "4 players need 4 lanes"),
        ({"lanes": 13}, "lanes"),
        ({"length": 9}, "length"),
        ({"car_lengths": 7}, "car_lengths"),
        ({"car_lengths": [3, 3, 3]}, "one for each of the 2 seats"),
        ({"crossing_min_gap": 0}, "crossing_min_gap"),
        ({"max_rounds": float("nan")}, "max_rounds"),
        ({"lenght": 20}, "did you mean 'length'"),
    ],
)
def test_an_option_out_of_range_is_refused(rules, complaint):
    with pytest.raises(InvalidRules, match=complaint):
        rally_env.new_game("machbox", **rules)


def test_cards_may_go_by_their_faces_in_any_case():
    position = set_up(table(racer(0, 0, "A", "Joker", "10", "SAND", "k"))).position()
    assert position["racers"][0]["hand"] == ["police", "nitro_3", "nitro_2", "turn_right", "sand"]


def test_the_seed_deals_what_is_not_named():
    start = table(ME, racer(5, 0, hand=4))
    hands = [set_up(start, seed=seed).position()["racers"][1]["hand"] for seed in (1, 1, 2)]
    assert hands[0] == hands[1] != hands[2]
    assert len(hands[0]) == 4


@pytest.mark.parametrize("sequence", [{"sand_owed": 3}, {"driving": 0}])
def test_a_redeal_leaves_an_open_sequence_finishable(sequence):
    view = table(racer(2, 10, hand=4), racer(5, 0, sand=3), police=POLICE, **sequence)
    for seed in range(100):
        game = set_up(view, seed=seed)
        while "end_turn" not in game.legal_actions():
            game.play(game.legal_actions()[0])
        assert game.turn == 0


def test_an_observer_must_know_its_own_hand():
    with pytest.raises(InvalidPosition, match="own cards must be named"):
        rally_env.observe(table(racer(0, 0, hand=3)))


@pytest.mark.parametrize("rules", [{"length": 10}, {"max_rounds": 2}])
def test_a_position_after_the_end(rules):
    game = played(rally_env.new_game("machbox", **rules))
    twin = rally_env.from_position(game.position())
    assert (twin.is_over, twin.is_cut_off, twin.rewards) == (True, game.is_cut_off, game.rewards)
    assert twin.position() == game.position()


def test_a_seats_picture_hides_the_other_hands():
    game = set_up(table(ME, racer(5, 0, "steal")))
    assert "steal" in game.render()
    assert "steal" not in game.render(0)
