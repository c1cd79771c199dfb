"""Maps of the table that agree with a view. Points are complex numbers, and arrays have a row a map."""

import functools
from typing import Any

import numpy as np
from scipy.special import ndtri

from rally_agents.bots.games.rabbit.routes import DONE, measure_routes
from rally_agents.bots.games.rabbit.sharpening import sharpened
from rally_env import Variant
from rally_env.core.state import Position
from rally_env.games.rabbit import actions
from rally_env.games.rabbit.options import ISLAND_RADIUS, STONE_RADIUS, TABLE_END
from rally_env.games.rabbit.reading import set_turn
from rally_env.games.rabbit.schema import RabbitPosition
from rally_env.games.rabbit.sight import ANGLE_ERROR
from rally_env.games.rabbit.state import SHAPE

GUESSES = 96
"""How many positions are guessed for each object. The maps take those that agree with the judged ways."""
DIRECTIONS = actions.COSINES + 1j * actions.SINES
_SPREAD = 16.0
"""How far to the side a rival may have strayed."""
_OCTAGON = np.exp(2j * np.pi * (np.arange(8) + 0.5) / 8)
_SHORE = ISLAND_RADIUS * np.exp(2j * np.pi * np.arange(24) / 24)
_DETOUR = 60.0
"""Added to the straight distance where a map shows no route, since the true table always has one."""


class Maps:
    def __init__(self, view: Position, count: int) -> None:
        """Draw `count` maps. Each error of the eye takes evenly spaced quantiles, in a shuffled order."""
        rules, seen = view["rules"], view["seen"]
        self.view, self.eye, self.width = view, rules["eye"][view["seat"]], rules["width"]
        self.radius = ISLAND_RADIUS if seen["ashore"] else STONE_RADIUS  # of what the rabbit stands on
        self.carrots = complex(rules["distance"] + 2 * ISLAND_RADIUS)
        tilt = next((obstacle["tilt"] for obstacle in seen["obstacles"] if obstacle["shape"] == "box"), 0)
        self.ahead = 1 if seen["ashore"] else np.exp(-1j * np.radians(tilt))
        self.home = self._homes(_errors(count, 1)[:, 0])
        self._rivals = [
            (seat + (seat >= view["seat"]), water)
            for seat, water in enumerate(seen["rivals"])
            if water is not None
        ]
        shapes, directions = np.hstack([self._stones(), self._obstacles()]), self.ahead * DIRECTIONS
        ways = np.array([np.inf if way is None else way for way in seen["ways"]])
        picks = sharpened(
            shapes, directions * (self.radius + STONE_RADIUS), directions, ways, self.eye, count
        )
        shapes = shapes[picks, np.arange(shapes.shape[1])] + _shapes(self.home, 0, 0)
        self.stones, self.obstacles = np.split(shapes, [len(self._rivals)], axis=1)

    def states(self, variant: Variant) -> np.ndarray:
        """A game's state for each map. They are not checked, so objects in them may overlap."""
        states = set_turn(variant, RabbitPosition.read(self.view)).repeat(len(self.home))
        rabbits, seat = states["rabbits"], self.view["seat"]
        rabbits["x"][rabbits["place"] > 0] = self.carrots.real
        rabbits["x"][:, seat], rabbits["y"][:, seat] = self.home.real[:, 0], self.home.imag[:, 0]
        rabbits["on_stone"][:, seat] = self.radius == STONE_RADIUS
        for (rival, _), stones in zip(self._rivals, self.stones.swapaxes(0, 1), strict=True):
            rabbits["on_stone"][:, rival] = is_out = np.hypot(stones[:, 0], stones[:, 1]) > ISLAND_RADIUS
            rabbits["x"][:, rival], rabbits["y"][:, rival] = stones[:, :2].T * is_out
        states["obstacle_count"] = count = self.obstacles.shape[1]
        for name, numbers in zip(SHAPE.names or (), np.moveaxis(self.obstacles, 2, 0), strict=True):
            states["obstacles"][name][:, :count] = numbers
        states["rng"] = np.arange(len(states))
        return states

    def water_left(self, stones: np.ndarray) -> np.ndarray:
        """The length of the route from each stone's edge to the carrots' shore, round the obstacles."""
        lengths = np.abs(stones - self.carrots) - ISLAND_RADIUS
        if self.obstacles.size:
            lengths += _DETOUR
            corners, left = map(np.ascontiguousarray, self._corners())
            measure_routes(np.ascontiguousarray(self.obstacles), corners, left, stones.copy(), lengths)
        return np.maximum(lengths - STONE_RADIUS, 0)

    def _homes(self, errors: np.ndarray) -> np.ndarray:
        seen = self.view["seen"]
        water = np.where(
            seen["ashore"], self.view["rules"]["distance"], seen["island"] * np.exp(self.eye * errors)
        )
        return self.carrots - self.ahead * (water[:, :1] + self.radius + ISLAND_RADIUS)

    def _obstacles(self) -> np.ndarray:
        """Guesses × obstacles × the five numbers of a shape, relative to the rabbit."""
        seen = self.view["seen"]["obstacles"]
        facts = [(o["bearing"], o["distance"], *o["size"], o["shape"] == "box") for o in seen]
        bearing, distance, length, breadth, is_box = np.reshape(facts, (-1, 5)).T
        turn, *errors = np.moveaxis(self.eye * _errors(GUESSES, len(facts)), 2, 0)
        farther, longer, broader = np.exp(errors)
        centres = self.ahead * np.exp(1j * (np.radians(bearing) + ANGLE_ERROR * turn)) * distance * farther
        halves = is_box * (length * longer + 1j * breadth * broader) / 2
        return _shapes(centres, halves, (1 - is_box) * length * longer / 2)

    def _stones(self) -> np.ndarray:
        """Guesses of the rivals' stones, as shapes. A look tells only how far each is from the carrots."""
        errors, distance = _errors(GUESSES, len(self._rivals)), self.view["rules"]["distance"]
        waters = np.array([water for _, water in self._rivals]) * np.exp(self.eye * errors[..., 0])
        radii = waters + STONE_RADIUS + ISLAND_RADIUS
        aside = _SPREAD * errors[..., 1] * np.sqrt(np.clip(1 - waters / distance, 0, 1))
        stones = self.carrots - radii * np.exp(1j * aside / radii)
        has_moved = np.array([self.view["turn"] > seat for seat, _ in self._rivals]) & (waters < distance)
        return _shapes(stones * has_moved - self._homes(errors[..., 2]), 0, STONE_RADIUS)

    def _corners(self) -> tuple[np.ndarray, np.ndarray]:
        """The points where a route may end or bend, and their starting distances for `measure_routes`."""
        x0, y0, x1, y1, radii = np.moveaxis(self.obstacles[..., None], 2, 0)
        boxes = x0 + (x1 - x0) * (_OCTAGON.real > 0) + 1j * (y0 + (y1 - y0) * (_OCTAGON.imag > 0))
        bends = (boxes + _OCTAGON * (radii + STONE_RADIUS) / np.cos(np.pi / 8)).reshape(len(boxes), -1)
        on_table = (np.abs(bends.imag) <= self.width / 2 - STONE_RADIUS) & (
            bends.real >= STONE_RADIUS - TABLE_END
        )
        shore = np.tile(self.carrots + _SHORE, (len(bends), 1))
        return np.hstack([shore, bends]), np.hstack([np.zeros(shore.shape), np.where(on_table, np.inf, DONE)])


@functools.lru_cache(maxsize=64)
def _errors(count: int, things: int) -> np.ndarray:
    """Count × things × 4 standard normal numbers."""
    quantiles = np.tile(ndtri((np.arange(count) + 0.5) / count)[:, None, None], (1, things, 4))
    return np.random.default_rng(things).permuted(quantiles, axis=0)


def _shapes(centres: np.ndarray, halves: Any, radii: Any) -> np.ndarray:
    """Shapes from their centres, half sizes and radii, with the fields of a SHAPE along a new last axis."""
    low, high = centres - halves, centres + halves
    return np.stack([low.real, low.imag, high.real, high.imag, radii + np.zeros(low.shape)], axis=-1)
