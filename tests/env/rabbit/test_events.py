import pytest

from tests.env.rabbit.tables import CARROTS, circle, lake
from tests.helpers import set_up


def test_a_hop_tells_spectators_where_and_seats_only_that():
    outcome = set_up(lake()).play("stone:15:0")
    placed, held, hopped, _ = outcome.events
    assert (placed["stone"], held["span"], held["length"]) == ([15, 0], [[7, 0], [13, 0]], 10)
    assert hopped == {"type": "hopped", "seat": 0, "start": [0, 0], "end": [15, 0]}
    placed, held, hopped, _ = outcome.seen_by(0).events
    assert [placed["stone"], held["span"], hopped["start"], hopped["end"]] == [None] * 4


@pytest.mark.parametrize(
    ("position", "move", "words"),
    [
        (lake(), "heading:-20", "looks 20 degrees right"),
        (lake(), "stone:30:0", "places a stone: the 10 cm plank falls short"),
        (
            lake((20, 0), obstacles=[circle(25, 0, 1)]),
            "stone:30:0",
            "places a stone: the 10 cm plank is blocked",
        ),
        (
            lake(),
            "place:12.5:50.5",
            "places a stone 12 degrees left, aiming at 50% of a plank: the 10 cm plank holds",
        ),
        (lake((CARROTS - 15, 0)), "call", "calls for a carrot: the 10 cm plank holds; Top Carrot Grabber!"),
    ],
)
def test_words(position, move, words):
    assert set_up(position).play(move).words == words


@pytest.mark.parametrize(
    ("moves", "reason"),
    [
        (["aim:50"], "First choose a heading."),
        (["heading:0", "stone:15:0"], "A heading is chosen, so an aim must follow."),
        (["stone:15:39"], "The stone would hang off the table."),
        (["stone:8:0"], "The stone would overlap an island."),
        (["stone:41:0"], "The stone would overlap the stone of seat 1."),
        (["stone:25:9"], "The stone would overlap an obstacle."),
        (["place:0:5"], "Headings run from -180 to 180, and aims from 20 to 115."),
        (["stone:nan:0"], "There is no such action."),
        (["stone:15:0"], None),
    ],
)
def test_why_not(moves, reason):
    game = set_up(lake("start", (40, 0), obstacles=[circle(25, 10, 1)]), *moves[:-1])
    assert game.why_not(moves[-1]) == reason
