"""What a seat judges by eye. Observations and views are both made from this, and from nothing truer."""

from statistics import NormalDist
from typing import Any

import numpy as np

from rally_env.compiler.nonnegative import big_rule, rule
from rally_env.core.chance import GOLDEN, scramble
from rally_env.core.state import State, record
from rally_env.games.rabbit.actions import COSINES, HEADINGS, SINES
from rally_env.games.rabbit.geometry import FAR, Point, along, centre_of, relative, shape_of, slide, turned
from rally_env.games.rabbit.options import MAX_OBSTACLES, MAX_PLAYERS, STONE_RADIUS
from rally_env.games.rabbit.rules import water_left
from rally_env.games.rabbit.table import base, base_radius, hazard_count, is_hazard, straight_ahead, thing

WAYS = len(HEADINGS)

SEEN_OBSTACLE = record(
    [
        ("ahead", "f4"),  # its centre, from the rabbit's, facing the carrots
        ("left", "f4"),
        ("length", "f4"),  # along the table; a disc's diameter
        ("breadth", "f4"),  # across the table; a disc's diameter
        ("is_box", "?"),
    ]
)

SIGHT = record(
    [
        ("ways", "f4", (WAYS,)),  # FAR where nothing is in the way
        ("water_left", "f4", (MAX_PLAYERS,)),  # by seat
        ("side", "f4"),
        ("tilt", "f4", (2,)),  # the direction, ahead and left, in which the boxes' lengths lie
        ("obstacles", SEEN_OBSTACLE, (MAX_OBSTACLES,)),
        ("obstacle_count", "i1"),
        ("ashore", "?"),
    ]
)

ANGLE_ERROR = 0.25
"""A direction is off by about this many radians for each unit of eye. From exact bearings a seat
could work out its true place."""

_SPOTS = 2**12 * (1 + 1e-12)
"""To a centimetre. A stone against a box lies at a round number, give or take the processor's rounding, so
no edge between two spots may lie there."""
_BITS = 10
_QUANTILES = np.array([NormalDist().inv_cdf((index + 0.5) / (2**_BITS + 1)) for index in range(2**_BITS + 1)])
_WAYS, _SIDE, _TILT, _OBSTACLES = MAX_PLAYERS, MAX_PLAYERS + WAYS, MAX_PLAYERS + WAYS + 1, 32


@rule
def glance(state: State, seat: int, subject: int) -> Any:
    """The key of a seat's errors about the rabbit of `subject`, and all that it sees from there.

    It changes with the seat's turn, and when that rabbit hops: otherwise one look at a known length,
    such as shore to shore, would tell the error and so the truth of the next.
    """
    rabbit = state.rabbits[subject]
    spot = np.int64(rabbit.x * _SPOTS) * 2**24 + np.int64(rabbit.y * _SPOTS)
    return state.rabbits[seat].look ^ np.uint64(spot)


@rule
def z(key: Any, item: int) -> float:
    """A standard normal number, read between tabled quantiles."""
    spot = np.int64(scramble(key + np.uint64(item + 1) * GOLDEN) >> np.uint64(32))
    index, fraction = spot >> (32 - _BITS), (spot & (2 ** (32 - _BITS) - 1)) / 2 ** (32 - _BITS)
    return _QUANTILES[index] + (_QUANTILES[index + 1] - _QUANTILES[index]) * fraction


@rule
def judged(length: float, eye: float, key: Any, item: int) -> float:
    """`length × exp(eye × z)`. The series is as exact as a float32, and far cheaper than a call to `exp`."""
    x = eye * z(key, item) / 8
    return (
        length * (1 + x * (1 + x * (1 / 2 + x * (1 / 6 + x * (1 / 24 + x * (1 / 120 + x * (1 / 720))))))) ** 8
    )


@rule
def skewed(offset: Point, eye: float, key: Any, item: int) -> Point:
    """`offset`, turned by a small error."""
    half = ANGLE_ERROR * eye * z(key, item) / 2
    return turned(offset, (1 - half**2) / (1 + half**2), 2 * half / (1 + half**2))


@big_rule
def look(state: State, seat: int, sight: Any) -> None:
    eye, key = state.rabbits[seat].eye, glance(state, seat, seat)
    for other in range(state.players):
        sight.water_left[other] = judged(water_left(state, other), eye, glance(state, seat, other), other)
    side = max(state.width / 2 - abs(base(state, seat).y) - base_radius(state, seat), 0.0)
    sight.side, sight.ashore = judged(side, eye, key, _SIDE), not state.rabbits[seat].on_stone
    measure_ways(state, seat, sight.ways)
    for way in range(WAYS):
        sight.ways[way] = judged(sight.ways[way], eye, key, _WAYS + way)
    look_at_obstacles(state, seat, key, sight)


@rule
def measure_ways(state: State, seat: int, ways: np.ndarray) -> None:
    home, ahead = base(state, seat), straight_ahead(state, seat)
    first = base_radius(state, seat) + STONE_RADIUS
    for way in range(WAYS):
        ways[way] = FAR
    for index in range(hazard_count(state)):
        if is_hazard(state, seat, index):
            shape = thing(state, index)
            for way in range(WAYS):
                direction = turned(ahead, COSINES[way], SINES[way])
                ways[way] = min(
                    ways[way], slide(along(home, direction, first), direction, STONE_RADIUS, shape)
                )


@rule
def look_at_obstacles(state: State, seat: int, key: Any, sight: Any) -> None:
    home, ahead, eye = base(state, seat), straight_ahead(state, seat), state.rabbits[seat].eye
    sight.obstacle_count = state.obstacle_count
    for index in range(state.obstacle_count):
        shape, seen, item = shape_of(state.obstacles[index]), sight.obstacles[index], _OBSTACLES + 4 * index
        offset = skewed(relative(centre_of(shape), home, ahead), eye, key, item)
        scale = judged(1.0, eye, key, item + 1)
        seen.ahead, seen.left, seen.is_box = offset.x * scale, offset.y * scale, shape.radius == 0
        seen.length = seen.breadth = judged(shape.x1 - shape.x0 + 2 * shape.radius, eye, key, item + 2)
        if seen.is_box:
            seen.breadth = judged(shape.y1 - shape.y0, eye, key, item + 3)
            sight.tilt[0], sight.tilt[1] = skewed(Point(ahead.x, -ahead.y), eye, key, _TILT)
