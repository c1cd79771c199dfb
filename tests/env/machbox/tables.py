from hypothesis import strategies as st

from tests.env.machbox.reference import CARD_ORDER

USUAL_PACK = dict.fromkeys(CARD_ORDER, 4) | {"police": 2}


def racer(lane, row, *hand, **more):
    return {"lane": lane, "row": row, "hand": list(hand), **more}


def car(kind, lane, row, **more):
    return {"kind": kind, "lane": lane, "row": row, **more}


def table(*racers, **more):
    """A position; a lone racer is given a rival out of the way."""
    return {"game": "machbox_v1", "racers": [*racers, *[racer(5, 0)] * (len(racers) == 1)], **more}


@st.composite
def card_rules(draw, players):
    pack = draw(st.dictionaries(st.sampled_from(CARD_ORDER), st.sampled_from([0, 1, 6, 8]), max_size=5))
    hand_size = min(draw(st.integers(3, 7)), sum((USUAL_PACK | pack).values()) // players)
    return {"pack": pack, "hand_size": hand_size, "nitro": draw(st.sampled_from(["add", "multiply"]))}


@st.composite
def any_rules(draw):
    """Keywords of `new_game`, with the version among them."""
    players, game = draw(st.integers(2, 8)), draw(st.sampled_from(["machbox_v1", "machbox_v0"]))
    return (draw(card_rules(players)) if game == "machbox_v1" and draw(st.booleans()) else {}) | {
        "game": game,
        "recovery": game == "machbox_v1" and draw(st.booleans()),
        "players": players,
        "lanes": draw(st.integers(players, 12)),
        "length": draw(st.integers(10, 100)),
        "car_lengths": draw(st.lists(st.integers(1, 6), min_size=players, max_size=players)),
        "crossing_min_gap": draw(st.integers(1, 10)),
        "max_rounds": draw(st.sampled_from([1, 3, 200, 10_000])),
    }
