"""Features name their items, and an observation is put into words by those names."""

import numpy as np
import pytest

from rally_env import InvalidGame
from rally_env.core.layout import Block, Feature, Layout, Seats
from rally_env.core.legend import in_words

CARDS = ["egg", "squid"]


def words(feature, numbers, seat=1, players=3, plane=()):
    layout = Layout(((Block("own", feature), 1),), plane)
    return in_words(layout, np.array(numbers, np.float32), seat, players).split("\n")


@pytest.mark.parametrize(
    ("feature", "numbers", "lines"),
    [
        (Feature("hand", "held", high=9, items=CARDS), [0, 2], ["hand (held): squid ×2"]),
        (Feature("hand", "", items=CARDS, scale=7), [1 / 7, 3 / 7], ["hand: egg ×1, squid ×3"]),
        (Feature("top_card", "", items=CARDS), [1, 0], ["top card: egg"]),
        (Feature("card", "one of: a, b", 2), [0, 0], ["card: none"]),
        (Feature("pair", ""), [0], [""]),
        (Feature("round", "", high=3), [0], ["round: 0"]),
        (Feature("odds", "", 2), [0, 0.25], ["odds: 0, 0.25"]),
        (
            Feature("score", "", high=9, items=Seats(5)),
            [4, 0, 6, 0, 0],
            ["score:", "  seat 1 (you): 4", "  seat 2: 0", "  seat 0: 6"],
        ),
        (Feature("out", "", items=Seats(3, first=None)), [1, 0, 0], ["out:", "  seat 0: 1"]),
        (
            Feature("table", "", items=(Seats(2, first=1), CARDS)),
            [0, 1, 0, 0],
            ["table:", "  seat 2: squid", "  seat 0: none"],
        ),
        (
            Feature("table", "", items=(CARDS, Seats(2, first=1))),
            [0, 1, 0, 0],
            ["table:", "  seat 2: none", "  seat 0: egg"],
        ),
    ],
)
def test_a_feature_is_read_by_its_items(feature, numbers, lines):
    assert words(feature, numbers) == lines


def test_planes_are_read_by_row_and_column():
    assert words(Feature("discs", ""), [0, 0, 0, 0, 1, 0], plane=(2, 3)) == ["discs: row 2 column 2"]


def test_the_copies_of_a_block_are_its_rows():
    score = Feature("score", "", high=9)
    rivals = Block("rival", score, Feature("card", "", items=CARDS), items=Seats(4, first=1))
    layout = Layout(((Block("own", score), 1), (rivals, 2), (Block("pile", Feature("size", "", high=9)), 2)))
    assert in_words(layout, np.array([1, 2, 0, 1, 3, 1, 0, 7, 8]), 2, 3).split("\n") == [
        "own score: 1",
        *("score:", "  seat 0: 2", "  seat 1: 3"),
        *("card:", "  seat 0: squid", "  seat 1: egg"),
        *("size:", "  pile 1: 7", "  pile 2: 8"),
    ]


def test_names_do_not_change_what_a_network_is_checked_against():
    named, bare = Feature("table", "", items=(Seats(3), CARDS), scale=4), Feature("table", "", 6)
    assert Layout(((Block("own", named), 1),)).description == Layout(((Block("own", bare), 1),)).description


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Feature("hand", "", 3, items=CARDS), "hand: its items name 2 numbers, but its size is 3"),
        (lambda: Feature("hand", "", items="abc"), "hand: items should be"),
        (lambda: Feature("hand", "", items=[1, 2]), "hand: items should be"),
        (lambda: Feature("hand", "", scale=0), "hand: scale should be"),
        (lambda: Seats(0), "count should be"),
        (lambda: Layout(((Block("pile", Feature("size", ""), items=CARDS), 3),)), "pile: has 3 copies"),
    ],
)
def test_names_that_do_not_fit_are_refused(make, message):
    with pytest.raises(InvalidGame, match=message):
        make()
