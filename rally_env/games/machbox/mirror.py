"""Left for right: the rules and the pack are the same in a mirror."""

import re

import numpy as np

from rally_env.core.engine import Mirror, Variant
from rally_env.games.machbox.layout import LANE_UNIT
from rally_env.games.machbox.position import CARD_NAMES, KIND_NAMES
from rally_env.games.machbox.state import Kind

_FROM_LEFT_TO_RIGHT = ("near", "run", "side", "can_swipe")
_SIGNED = ("leader_side", "own_side", "offset")
_BY_NAME = {"hand": CARD_NAMES, "discards": CARD_NAMES, "placing": KIND_NAMES, "traffic": KIND_NAMES}


def mirror(variant: Variant) -> Mirror:
    """A crossing car is known by its leftmost lane, so a `lane:` action has no image of its own."""
    names = variant.action_names
    actions = [Mirror.NONE if name.startswith("lane:") else names.index(flipped(name)) for name in names]
    return Mirror(_observation_matrix(variant), np.array(actions))


def flipped(name: str) -> str:
    return re.sub("left|right", lambda side: "right" if side[0] == "left" else "left", name)


def image_within(feature: str, size: int) -> tuple[list[int], int]:
    """The order of a feature's numbers in the mirror, and their sign."""
    if names := _BY_NAME.get(feature):
        return [names.index(flipped(name)) for name in names[:size]], 1
    return list(range(size))[:: -1 if feature in _FROM_LEFT_TO_RIGHT else 1], -1 if feature in _SIGNED else 1


def _observation_matrix(variant: Variant) -> np.ndarray:
    same, last_lane = np.eye(variant.layout.size + 1, dtype=np.float32), variant.options.lanes - 1
    names, sizes = zip(*variant.layout.description, strict=True)
    rows = dict(zip(names, np.split(same[:-1], np.cumsum(sizes)[:-1]), strict=True))

    def image(name: str) -> np.ndarray:
        """The rows that make a feature's mirror image."""
        block, _, feature = name.partition(".")
        if block.startswith("lane"):
            lane = int(block.strip("lane[]"))
            opposite = rows[f"lane[{last_lane - lane}].{feature}"]
            if feature != "traffic":
                return opposite
            crossing = rows[f"lane[{(last_lane - 1 - lane) % (last_lane + 1)}].traffic"]
            return np.vstack([opposite[Kind.ONCOMING], crossing[[Kind.CROSSING_RIGHT, Kind.CROSSING_LEFT]]])
        if feature == "lane":
            return rows.get(f"{block}.present", same[-1]) * last_lane / LANE_UNIT - rows[name]
        order, sign = image_within(feature, len(rows[name]))
        return sign * rows[name][order]

    return np.vstack([*map(image, names), same[-1]])
