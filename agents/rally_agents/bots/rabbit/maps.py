"""Tables that could lie behind a view. Points are complex numbers: x + yi."""

from typing import NamedTuple

import numpy as np

from rally_agents.bots.rabbit.routes import measure_routes
from rally_env.games.rabbit.options import ISLAND_RADIUS, STONE_RADIUS, TABLE_END
from rally_env.games.rabbit.sight import ANGLE_ERROR
from rally_env.state import Position

_OCTAGON = np.exp(2j * np.pi * (np.arange(8) + 0.5) / 8)
_SHORE = np.exp(2j * np.pi * np.arange(24) / 24)
_DETOUR = 60.0
"""Added to the straight way where a map shows no route, which the true table always has."""


class Map(NamedTuple):
    home: complex
    radius: float  # of what the rabbit stands on
    ahead: complex  # the direction of the carrots
    carrots: complex
    width: float
    shapes: np.ndarray  # obstacles × the fields of a Shape

    def water_left(self, stones: np.ndarray) -> np.ndarray:
        """From the edges of stones to the carrots' shore, round the obstacles."""
        straight = np.abs(stones - self.carrots) - ISLAND_RADIUS
        if not len(self.shapes):
            return np.maximum(straight - STONE_RADIUS, 0)
        corners = np.concatenate([self.carrots + ISLAND_RADIUS * _SHORE, self._corners()])
        left, lengths = np.where(np.arange(len(corners)) < len(_SHORE), 0, np.inf), np.empty(stones.size)
        measure_routes(self.shapes, _pairs(corners), left, _pairs(self._outside(stones.ravel())), lengths)
        return np.maximum(np.minimum(lengths.reshape(stones.shape), straight + _DETOUR) - STONE_RADIUS, 0)

    def room(self, starts: np.ndarray, directions: np.ndarray) -> np.ndarray:
        """How far stones can slide before they meet the carrots' shore or a side of the table."""
        offset, reach = (self.carrots - starts) / directions, ISLAND_RADIUS + STONE_RADIUS
        meets = (np.abs(offset.imag) < reach) & (offset.real > 0)
        to_shore = np.where(meets, offset.real - np.sqrt(np.maximum(reach**2 - offset.imag**2, 0)), np.inf)
        to_side = self.width / 2 - STONE_RADIUS - starts.imag * np.sign(directions.imag)
        return np.minimum(to_shore, np.maximum(to_side, 0) / np.maximum(np.abs(directions.imag), 1e-9))

    def _corners(self) -> np.ndarray:
        x0, y0, x1, y1, radius = np.hsplit(self.shapes, 5)
        boxes = np.where(_OCTAGON.real > 0, x1, x0) + np.where(_OCTAGON.imag > 0, y1, y0) * 1j
        corners = (boxes + _OCTAGON * (radius + STONE_RADIUS) / np.cos(np.pi / 8)).ravel()
        on_table = (np.abs(corners.imag) <= self.width / 2 - STONE_RADIUS) & (
            corners.real >= STONE_RADIUS - TABLE_END
        )
        return corners[on_table & (np.abs(self._outside(corners) - corners) < 0.5)]

    def _outside(self, points: np.ndarray) -> np.ndarray:
        """A stone that the map puts on an obstacle is moved to its nearest side."""
        for x0, y0, x1, y1, radius in self.shapes.tolist():
            nearest = points.real.clip(x0, x1) + 1j * points.imag.clip(y0, y1)
            away = points - nearest
            if (inside := away == 0).any():
                depths = np.array([points.real - x0, x1 - points.real, points.imag - y0, y1 - points.imag])
                way = np.array([-1, 1, -1j, 1j])[depths.argmin(axis=0)]
                nearest, away = (
                    nearest + inside * way * depths.min(axis=0),
                    np.where(inside, way * 1e-6, away),
                )
            size = np.abs(away)
            points = nearest + away / size * np.maximum(size, radius + STONE_RADIUS)
        return points


def guess_map(view: Position, errors: np.ndarray) -> Map:
    """`errors` are (obstacles + 1) × 4 standard normal numbers, which are taken back out of the look."""
    rules, seen = view["rules"], view["seen"]
    eye, radius = rules["eye"][view["seat"]], ISLAND_RADIUS if seen["ashore"] else STONE_RADIUS
    scales, carrots = np.exp(eye * errors), complex(rules["distance"] + 2 * ISLAND_RADIUS)
    tilt = next((obstacle["tilt"] for obstacle in seen["obstacles"] if obstacle["shape"] == "box"), 0)
    ahead = 1 if seen["ashore"] else np.exp(-1j * np.radians(tilt))
    water = rules["distance"] if seen["ashore"] else seen["island"] * scales[-1, 0]
    home, shapes = carrots - ahead * (water + radius + ISLAND_RADIUS), []
    for obstacle, error, scale in zip(seen["obstacles"], errors, scales, strict=False):
        bearing = np.radians(obstacle["bearing"]) + ANGLE_ERROR * eye * error[0]
        centre = home + ahead * np.exp(1j * bearing) * obstacle["distance"] * scale[1]
        length, breadth = np.array(obstacle["size"]) * scale[2:] / 2
        half, rounding = (complex(length, breadth), 0) if obstacle["shape"] == "box" else (0, length)
        shapes.append([*_pairs(np.array([centre - half, centre + half])).ravel(), rounding])
    return Map(home, radius, ahead, carrots, rules["width"], np.array(shapes, float).reshape(-1, 5))


def _pairs(points: np.ndarray) -> np.ndarray:
    return np.column_stack([points.real, points.imag])
