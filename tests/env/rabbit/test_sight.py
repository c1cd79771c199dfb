import math

import numpy as np
import pytest
from scipy import stats

import rally_env
from tests.env.rabbit.tables import CARROTS, box, circle, lake
from tests.helpers import set_up

CLUTTER = {"obstacles": [circle(50, 0, 4), box(25, 10, 35, 14)]}


def lengths(seen):
    disc, block = seen["obstacles"]
    own = [seen["island"], seen["rivals"][0], seen["side"], seen["ways"][0], seen["ways"][11]]
    return np.array([*own, disc["distance"], disc["size"][0], block["distance"], *block["size"]])


def test_a_perfect_eye_sees_the_truth():
    seen = set_up(lake((30, 0), (30, -12), 1, **CLUTTER)).position(0)["seen"]
    assert lengths(seen) == pytest.approx([56.28, math.hypot(65.28, 12) - 9, 38, 10, 4, 20, 8, 12, 10, 4])
    assert seen["ways"][12] == pytest.approx(4)  # to the right, the rival's stone
    assert seen["ways"][15] is None  # behind: islands and edges do not count
    assert seen["rivals"][1] is None
    assert [each["bearing"] for each in seen["obstacles"]] == pytest.approx([0, 90])


def test_each_length_has_its_own_lognormal_error():
    def look(eye, seed):
        return lengths(set_up(lake((30, 0), (30, -12), eye=eye, **CLUTTER), seed=seed).position(0)["seen"])

    errors = np.log(np.array([look(0.4, seed) for seed in range(700)]) / look(0, 0)) / 0.4
    assert stats.kstest(errors.ravel(), "norm").pvalue > 0.01
    assert np.abs(np.corrcoef(errors.T) - np.eye(10)).max() < 0.15


def test_a_look_is_redrawn_only_when_the_seats_own_turn_begins():
    game = rally_env.new_game("rabbit", players=3, random_obstacles=2)
    first = game.position(0)["seen"]
    for _ in range(3):
        assert game.position(0)["seen"] == first
        game.play("call")
    assert game.position(0)["seen"]["island"] != first["island"]


@pytest.mark.parametrize("y", [-7.0, 7.0])
def test_the_last_bit_of_a_round_place_does_not_change_the_look(y):
    spots = [(30, each) for each in (np.nextafter(y, 0), y, np.nextafter(y, 2 * y))]
    islands = [set_up(lake(spot, eye=0.3), seed=0).position(0)["seen"]["island"] for spot in spots]
    assert islands == pytest.approx([islands[1]] * 3)


def test_a_look_at_the_known_distance_does_not_give_the_next_away():
    game = rally_env.new_game("rabbit")
    errors = [game.position(0)["seen"]["island"] / 81.28, game.position(1)["seen"]["rivals"][0] / 81.28]
    game.play("heading:0"), game.play("aim:50")
    truth = CARROTS - 9 - game.position()["rabbits"][0]["at"][0]
    assert game.position(0)["seen"]["island"] / errors[0] != pytest.approx(truth, rel=1e-4)
    assert game.position(1)["seen"]["rivals"][0] / errors[1] != pytest.approx(truth, rel=1e-4)


def test_a_view_holds_nothing_of_the_true_table():
    game = set_up(lake((30, 0), (30, -12), eye=0.08, random_obstacles=3, **CLUTTER), "stone:36.125:0")
    view = game.position(0)
    assert set(view) == {"game", "rules", "to_move", "turn", "plank", "seat", "rabbits", "seen"}
    assert view["rabbits"] == [{}, {}]
    assert "obstacles" not in view["rules"]
    assert not {0, 90} & {each["bearing"] for each in view["seen"]["obstacles"]}
    assert "#" not in game.render(0)
    with pytest.raises(rally_env.InvalidPosition, match="does not hold the table"):
        rally_env.from_position(view)
