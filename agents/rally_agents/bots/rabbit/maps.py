"""Tables that could lie behind a view. Points are complex numbers, and arrays have a row for each map."""

import numpy as np

from rally_agents.bots.rabbit.routes import DONE, measure_routes
from rally_env.games.rabbit.options import ISLAND_RADIUS, STONE_RADIUS, TABLE_END
from rally_env.games.rabbit.sight import ANGLE_ERROR
from rally_env.state import Position

_OCTAGON = np.exp(2j * np.pi * (np.arange(8) + 0.5) / 8)
_SHORE = ISLAND_RADIUS * np.exp(2j * np.pi * np.arange(24) / 24)
_DETOUR = 60.0
"""Added to the straight way where a map shows no route, which the true table always has."""


class Maps:
    def __init__(self, view: Position, errors: np.ndarray) -> None:
        """`errors` are maps × (obstacles + 1) × 4 standard normal numbers, to take back out of the look."""
        rules, seen = view["rules"], view["seen"]
        eye, self.width = rules["eye"][view["seat"]], rules["width"]
        self.radius = ISLAND_RADIUS if seen["ashore"] else STONE_RADIUS  # of what the rabbit stands on
        self.carrots = complex(rules["distance"] + 2 * ISLAND_RADIUS)
        tilt = next((obstacle["tilt"] for obstacle in seen["obstacles"] if obstacle["shape"] == "box"), 0)
        self.ahead = 1 if seen["ashore"] else np.exp(-1j * np.radians(tilt))
        scales = np.exp(eye * errors)
        water = np.where(seen["ashore"], rules["distance"], seen["island"] * scales[:, -1, :1])
        self.home = self.carrots - self.ahead * (water + self.radius + ISLAND_RADIUS)
        self.ways = np.array([np.inf if way is None else way for way in seen["ways"]]) * scales[:, -1, 1:2]

        facts = [(o["bearing"], o["distance"], *o["size"], o["shape"] == "box") for o in seen["obstacles"]]
        bearing, distance, length, breadth, is_box = np.reshape(facts, (-1, 5)).T
        _, farther, longer, broader = np.moveaxis(scales[:, : len(facts)], 2, 0)
        bearings = np.exp(1j * (np.radians(bearing) + ANGLE_ERROR * eye * errors[:, : len(facts), 0]))
        self._centres = self.home + self.ahead * bearings * distance * farther
        self._halves = is_box * (length * longer + 1j * breadth * broader) / 2
        self._radii = (1 - is_box) * length * longer / 2

    def water_left(self, stones: np.ndarray) -> np.ndarray:
        """From the edges of stones to the carrots' shore, round the obstacles."""
        lengths = np.abs(stones - self.carrots) - ISLAND_RADIUS
        if self._radii.size:
            lengths += _DETOUR
            low, high = self._centres - self._halves, self._centres + self._halves
            shapes = np.stack([low.real, low.imag, high.real, high.imag, self._radii], axis=2)
            corners, left = map(np.ascontiguousarray, self._corners())
            measure_routes(np.ascontiguousarray(shapes), corners, left, stones.copy(), lengths)
        return np.maximum(lengths - STONE_RADIUS, 0)

    def room(self, starts: np.ndarray, directions: np.ndarray) -> np.ndarray:
        """How far stones can slide before they meet the carrots' shore or a side of the table."""
        offset, reach = (self.carrots - starts) / directions, ISLAND_RADIUS + STONE_RADIUS
        meets = (np.abs(offset.imag) < reach) & (offset.real > 0)
        to_shore = np.where(meets, offset.real - np.sqrt(np.maximum(reach**2 - offset.imag**2, 0)), np.inf)
        to_side = self.width / 2 - STONE_RADIUS - starts.imag * np.sign(directions.imag)
        return np.minimum(to_shore, np.maximum(to_side, 0) / np.maximum(np.abs(directions.imag), 1e-9))

    def _corners(self) -> tuple[np.ndarray, np.ndarray]:
        """Where a route may end or bend, and `left` for `measure_routes`."""
        centres, halves, radii = (part[:, :, None] for part in (self._centres, self._halves, self._radii))
        boxes = centres + halves.real * np.sign(_OCTAGON.real) + 1j * halves.imag * np.sign(_OCTAGON.imag)
        bends = (boxes + _OCTAGON * (radii + STONE_RADIUS) / np.cos(np.pi / 8)).reshape(len(centres), -1)
        on_table = (np.abs(bends.imag) <= self.width / 2 - STONE_RADIUS) & (
            bends.real >= STONE_RADIUS - TABLE_END
        )
        shore = np.tile(self.carrots + _SHORE, (len(bends), 1))
        return np.hstack([shore, bends]), np.hstack([np.zeros(shore.shape), np.where(on_table, np.inf, DONE)])
