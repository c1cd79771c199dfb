"""What the numbers of the `relative` observation mean, and the names of the relative actions.

All are as in `layout` and `actions`, but the road is mirrored where needed so that the leader is never
to the observer's left. Where they share a lane, the wider part of the road is to the right.
"""

import re

import numpy as np

from rally_env.core.layout import Block, Feature, Layout
from rally_env.games.machbox import actions, layout
from rally_env.games.machbox.options import MAX_LANES, MAX_LENGTH, MAX_PLAYERS
from rally_env.games.machbox.position import CARD_NAMES, KIND_NAMES
from rally_env.games.machbox.state import MAX_POLICE

RIVALS = layout.MIN_RIVALS
AROUND = 2
WINDOW = 2 * AROUND + 1
HORIZON = 40
"""A finish that is further away than this many rows looks as far as this."""
RUN_UP = 8

_TO_GO = Feature("to_go", "rows to the finish / 40, capped", low=-1)

TABLE = Block(
    "table",
    Feature("recovery", "the option"),
    Feature("crossing_min_gap", "(the option − 1) / 9"),
    Feature("unseen_rivals", "rivals beyond the three that are shown / 4"),
    Feature("mirrored", "left and right are swapped, in the actions too"),
    Feature("started", "the front racer's row / 8, capped"),
    Feature("clear_run", "the longest run of the driven car that hits nothing / 9", high=3),
)
OWN = layout.OWN.replacing(
    layout.RECOVERING, row=_TO_GO, lane=Feature("edge", "lanes to its left / 4, capped")
)
POLICE = Block(
    "police",
    *layout.POLICE.replacing(
        Feature("present", "on the road; first the driven one, or else the one nearer the leader")
    ).features,
    Feature("behind_leader", "rows from its nose to the leader's / 8, clipped", low=-1),
)
RIVAL = layout.RIVAL.replacing(
    layout.RECOVERING,
    present=Feature("order", "1 / its seats after the observer; the leader is first, then the nearest two"),
    row=_TO_GO,
    lane=Feature("offset", "lanes to the right of the observer / 4, clipped", low=-1),
)
OWN_LANE = Block(
    "own_lane",
    Feature("on_road", "there is such a lane"),
    Feature("traffic", "nearness of its next oncoming, crossing-left, crossing-right car, by its nose", 3),
    Feature("stalled", "nearness of its next stalled traffic car"),
)
LEADERS_LANE = Block(
    "leaders_lane",
    *OWN_LANE.features,
    Feature("chosen", "the new car's nose is going into it"),
    Feature("near", "nearness of its next car to the observer"),
    Feature("leader_near", "nearness of its next car to the leader"),
)
"""Each comes five times: from two lanes left of that racer to two lanes right."""

LAYOUT = Layout(
    ((TABLE, 1), (OWN, 1), (POLICE, MAX_POLICE), (RIVAL, RIVALS), (OWN_LANE, WINDOW), (LEADERS_LANE, WINDOW))
)

LEADERS = actions.LANE + MAX_LANES - 1  # + lanes to the right of the leader
HIT = LEADERS + MAX_LANES
ALONGSIDE = HIT + 1
SPARE = ALONGSIDE + 1  # + rows beyond the least gap, or short of the longest clear run

NAMES = (
    *actions.FIXED_NAMES[: actions.STEAL],
    "play:steal:leader",
    *(f"play:steal:near_{rank}" for rank in range(1, MAX_PLAYERS - 1)),
    "drive:first",
    "drive:second",
    *actions.FIXED_NAMES[actions.DISCARD :],
    *(f"lane:leader{offset:+}" for offset in range(1 - MAX_LANES, MAX_LANES)),
    "run:hit",
    "run:alongside",
    *(f"spare:{rows}" for rows in range(MAX_LENGTH)),
)

_FROM_LEFT_TO_RIGHT = ("near", "run", "side", "can_swipe")
_SIGNED = ("leader_side", "own_side", "offset")
_BY_NAME = {"hand": CARD_NAMES, "discards": CARD_NAMES, "placing": KIND_NAMES, "traffic": KIND_NAMES}


def flipped(name: str) -> str:
    return re.sub("left|right", lambda side: "right" if side[0] == "left" else "left", name)


def _image_within(feature: str, size: int) -> tuple[list[int], int]:
    """The order of a feature's numbers in the mirror, and their sign."""
    if names := _BY_NAME.get(feature):
        return [names.index(flipped(name)) for name in names[:size]], 1
    return list(range(size))[:: -1 if feature in _FROM_LEFT_TO_RIGHT else 1], -1 if feature in _SIGNED else 1


def _images() -> tuple[np.ndarray, np.ndarray]:
    names, sizes = zip(*LAYOUT.description, strict=True)
    places = dict(zip(names, np.split(np.arange(LAYOUT.size), np.cumsum(sizes)[:-1]), strict=True))
    sources, signs = [], []
    for name in names:
        block, _, feature = name.partition(".")
        kind, _, index = block.rstrip("]").partition("[")
        opposite = f"{kind}[{WINDOW - 1 - int(index)}].{feature}" if kind.endswith("_lane") else name
        order, sign = _image_within(feature, len(places[name]))
        sources += places[opposite][order].tolist()
        signs += [sign] * len(order)
    return np.array(sources, np.uint16), np.array(signs, np.float32)


IMAGE_SOURCES, IMAGE_SIGNS = _images()
"""Each number of the mirrored observation is the number at its source, times its sign."""
FIXED_IMAGES = np.array([actions.FIXED_NAMES.index(flipped(name)) for name in actions.FIXED_NAMES], np.int16)
"""The mirror images of the actions that come before the lanes."""
