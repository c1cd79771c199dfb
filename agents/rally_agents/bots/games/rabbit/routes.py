"""The shortest ways to the carrots on guessed maps, by visibility graphs."""

import math

import numpy as np

from rally_env.compiler.jit import big_rule, kernel, rule
from rally_env.games.rabbit.geometry import (
    FAR,
    Point,
    Shape,
    along,
    between,
    clearance,
    nearest_in,
    slide,
    toward,
)
from rally_env.games.rabbit.options import STONE_RADIUS

BERTH = 1.6
"""How far a route keeps from obstacles: more than half a plank, and less than a stone's radius,
since a plank may pass where no stone can lie."""
BEND = 1.0
"""What a bend costs, in cm: a hop must end there, however long the plank."""
DONE = -1.0


@kernel("rabbit-search")
def measure_routes(
    shapes: np.ndarray, corners: np.ndarray, left: np.ndarray, spots: np.ndarray, lengths: np.ndarray
) -> None:
    """On each map, shorten `lengths` to those of the routes from `spots`. Uses `left` and `spots` up.

    `left` comes with 0 for the corners on the carrots' shore, DONE for those off the table, and else FAR.
    """
    for guess in range(len(shapes)):
        for spot in range(spots.shape[1]):
            spots[guess, spot] = number(in_the_clear(point(spots[guess, spot]), shapes[guess]))
        for corner in range(corners.shape[1]):
            there = point(corners[guess, corner])
            if left[guess, corner] > 0 and between(there, in_the_clear(there, shapes[guess])) > 0.5:
                left[guess, corner] = DONE
        spread(shapes[guess], corners[guess], left[guess], spots[guess], lengths[guess])


@big_rule
def spread(
    shapes: np.ndarray, corners: np.ndarray, left: np.ndarray, spots: np.ndarray, lengths: np.ndarray
) -> None:
    """Dijkstra's algorithm, from the shore outward."""
    while True:
        nearest, rest = 0, FAR
        for corner in range(len(corners)):
            if 0 <= left[corner] < rest:
                nearest, rest = corner, left[corner]
        if rest == FAR:
            return
        left[nearest], rest = DONE, rest + BEND * (rest > 0)
        shorten(corners, left, point(corners[nearest]), rest, shapes)
        shorten(spots, lengths, point(corners[nearest]), rest, shapes)


@big_rule
def shorten(starts: np.ndarray, lengths: np.ndarray, there: Point, rest: float, shapes: np.ndarray) -> None:
    for index in range(len(starts)):
        length = between(point(starts[index]), there) + rest
        if length < lengths[index] and sees(point(starts[index]), there, shapes):
            lengths[index] = length


@rule
def sees(start: Point, end: Point, shapes: np.ndarray) -> bool:
    """Whether the straight way is clear. A start too near an obstacle may move away from it, but no
    nearer."""
    direction, length = toward(start, end), between(start, end)
    for index in range(len(shapes)):
        obstacle = shape(shapes[index])
        berth = min(BERTH, max(clearance(obstacle, start) - 0.01, 1e-6))
        if slide(start, direction, berth, obstacle) < length:
            return False
    return True


@big_rule
def in_the_clear(stone: Point, shapes: np.ndarray) -> Point:
    """Move a stone that the map puts on an obstacle to the obstacle's nearest side."""
    for index in range(len(shapes)):
        box = shape(shapes[index])
        edge = nearest_in(box, stone)
        if clearance(box, stone) >= STONE_RADIUS:
            continue
        if between(edge, stone) > 0:
            stone = along(edge, toward(edge, stone), box.radius + STONE_RADIUS)
            continue
        x, y = stone.x - (box.x0 + box.x1) / 2, stone.y - (box.y0 + box.y1) / 2
        deep_x, deep_y = (box.x1 - box.x0) / 2 - abs(x), (box.y1 - box.y0) / 2 - abs(y)
        out = Point(math.copysign(1.0, x), 0.0) if deep_x < deep_y else Point(0.0, math.copysign(1.0, y))
        stone = along(stone, out, min(deep_x, deep_y) + box.radius + STONE_RADIUS)
    return stone


@rule
def point(spot: complex) -> Point:
    return Point(spot.real, spot.imag)


@rule
def number(spot: Point) -> complex:
    return complex(spot.x, spot.y)


@rule
def shape(row: np.ndarray) -> Shape:
    return Shape(row[0], row[1], row[2], row[3], row[4])
