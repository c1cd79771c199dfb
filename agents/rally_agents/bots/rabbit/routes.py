"""The shortest ways to the carrots on a guessed map, by a visibility graph."""

import numpy as np

from rally_env.compiled import kernel, rule
from rally_env.games.rabbit.geometry import FAR, Point, Shape, between, clearance, slide, toward

BERTH = 1.6
"""How far a route keeps from obstacles: more than half a plank, and less than a stone's radius,
since a plank may pass where no stone can lie."""
BEND = 1.0
"""What a bend costs, in cm: a hop must end there, however long the plank."""


@rule
def point(row: np.ndarray) -> Point:
    return Point(row[0], row[1])


@rule
def shape(row: np.ndarray) -> Shape:
    return Shape(row[0], row[1], row[2], row[3], row[4])


@rule
def sees(start: Point, end: Point, shapes: np.ndarray) -> bool:
    """A start that the map puts too near an obstacle may leave it, but come no nearer."""
    direction, length = toward(start, end), between(start, end)
    for index in range(len(shapes)):
        obstacle = shape(shapes[index])
        berth = min(BERTH, max(clearance(obstacle, start) - 0.01, 0.0))
        if slide(start, direction, berth + 1e-6, obstacle) < length:
            return False
    return True


@kernel("rabbit-search")
def measure_routes(
    shapes: np.ndarray, corners: np.ndarray, left: np.ndarray, spots: np.ndarray, lengths: np.ndarray
) -> None:
    """Fill in the length of the shortest route from each spot; FAR where there is none.

    `left` comes with 0 for the corners on the carrots' shore and FAR for the rest, and is used up.
    """
    for spot in range(len(spots)):
        lengths[spot] = FAR
    for _ in range(len(corners)):
        nearest = 0
        for corner in range(len(corners)):
            nearest = corner if 0 <= left[corner] < left[nearest] or left[nearest] < 0 else nearest
        if not 0 <= left[nearest] < FAR:
            return
        there, rest = point(corners[nearest]), left[nearest] + BEND * (left[nearest] > 0)
        left[nearest] = -1.0
        shorten(corners, left, there, rest, shapes)
        shorten(spots, lengths, there, rest, shapes)


@rule
def shorten(starts: np.ndarray, lengths: np.ndarray, there: Point, rest: float, shapes: np.ndarray) -> None:
    for index in range(len(starts)):
        length = between(point(starts[index]), there) + rest
        if length < lengths[index] and sees(point(starts[index]), there, shapes):
            lengths[index] = length
