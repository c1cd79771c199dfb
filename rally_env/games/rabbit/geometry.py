"""Plane geometry, for boxes with rounded corners."""

import math
from typing import Any, NamedTuple

import numpy as np

from rally_env.compiler.nonnegative import rule

FAR = math.inf


class Point(NamedTuple):
    """A place, or a direction of length 1."""

    x: float
    y: float


class Shape(NamedTuple):
    """A SHAPE record's values."""

    x0: float
    y0: float
    x1: float
    y1: float
    radius: float


@rule
def disc(centre: Point, radius: float) -> Shape:
    return Shape(centre.x, centre.y, centre.x, centre.y, radius)


@rule
def shape_of(stored: Any) -> Shape:
    return Shape(
        np.float64(stored.x0),
        np.float64(stored.y0),
        np.float64(stored.x1),
        np.float64(stored.y1),
        np.float64(stored.radius),
    )


@rule
def centre_of(shape: Shape) -> Point:
    return Point((shape.x0 + shape.x1) / 2, (shape.y0 + shape.y1) / 2)


@rule
def between(one: Point, other: Point) -> float:
    return math.sqrt((one.x - other.x) ** 2 + (one.y - other.y) ** 2)


@rule
def toward(start: Point, end: Point) -> Point:
    """The direction from `start` to `end`; along x if they are the same."""
    length = between(start, end)
    return Point((end.x - start.x) / length, (end.y - start.y) / length) if length > 0 else Point(1.0, 0.0)


@rule
def along(start: Point, direction: Point, length: float) -> Point:
    return Point(start.x + direction.x * length, start.y + direction.y * length)


@rule
def turned(direction: Point, cosine: float, sine: float) -> Point:
    return Point(direction.x * cosine - direction.y * sine, direction.x * sine + direction.y * cosine)


@rule
def relative(point: Point, origin: Point, direction: Point) -> Point:
    """How far `point` is ahead, and to the left, of one who stands at `origin` facing `direction`."""
    return turned(Point(point.x - origin.x, point.y - origin.y), direction.x, -direction.y)


@rule
def nearest_in(shape: Shape, point: Point) -> Point:
    """The nearest point of the shape's box, its rounding aside."""
    return Point(min(max(point.x, shape.x0), shape.x1), min(max(point.y, shape.y0), shape.y1))


@rule
def clearance(shape: Shape, point: Point) -> float:
    return between(point, nearest_in(shape, point)) - shape.radius


@rule
def slide(start: Point, direction: Point, radius: float, shape: Shape) -> float:
    """How far a disc can slide before it touches `shape`: 0 if it does already, FAR if it never will.

    Where the disc's centre enters the grown shape's bounding box, the nearest point of the inner box
    is the only one that it can touch first.
    """
    reach = shape.radius + radius
    to_x = max(shape.x0 - reach - start.x, start.x - shape.x1 - reach, 0.0) / max(abs(direction.x), 1e-12)
    to_y = max(shape.y0 - reach - start.y, start.y - shape.y1 - reach, 0.0) / max(abs(direction.y), 1e-12)
    contact = relative(nearest_in(shape, along(start, direction, max(to_x, to_y))), start, direction)
    half_chord_squared = reach**2 - contact.y**2
    half_chord = math.sqrt(max(half_chord_squared, 0.0))
    touches = (half_chord_squared > 0) & (contact.x + half_chord > 1e-6)
    return max(contact.x - half_chord, 0.0) if touches else FAR


@rule
def strip_touches(start: Point, end: Point, width: float, shape: Shape) -> bool:
    """Whether the rectangle from `start` to `end` touches a disc or a box."""
    direction, half_length = toward(start, end), between(start, end) / 2
    middle, centre = along(start, direction, half_length), centre_of(shape)
    offset = relative(centre, middle, direction)
    if shape.radius > 0:
        return clearance(Shape(-half_length, -width / 2, half_length, width / 2, 0.0), offset) <= shape.radius
    # Two rectangles are apart just when a side of one of them separates them.
    cosine, sine = abs(direction.x), abs(direction.y)
    half_x, half_y = (shape.x1 - shape.x0) / 2, (shape.y1 - shape.y0) / 2
    return (
        (abs(offset.x) <= half_length + half_x * cosine + half_y * sine)
        & (abs(offset.y) <= width / 2 + half_x * sine + half_y * cosine)
        & (abs(centre.x - middle.x) <= half_x + half_length * cosine + width / 2 * sine)
        & (abs(centre.y - middle.y) <= half_y + half_length * sine + width / 2 * cosine)
    )
