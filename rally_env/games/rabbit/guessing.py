"""Whole tables that could lie behind a view. Points are complex numbers."""

import cmath
import math
from collections.abc import Iterator
from itertools import islice
from typing import Any

import numpy as np

from rally_env.core.engine import Engine
from rally_env.core.game import Game
from rally_env.core.state import Position
from rally_env.games.rabbit.options import ISLAND_RADIUS, MAX_GIVEN_OBSTACLES, STONE_RADIUS
from rally_env.games.rabbit.sight import ANGLE_ERROR
from rally_env.support.errors import InvalidPosition

TRIES, CANDIDATES = 120, 8
_PATIENCE, _SHRINKING = 6, 0.9
"""After so many failures in a row, obstacles shrink: a crowded field is often misjudged as closed."""


def guess_game(engine: Engine, view: Position, seed: int) -> Game:
    """Each length is the judged one with a likely error taken out. What the view says of directions
    only through its `ways` is settled by taking, of some tables, the one whose ways are nearest."""
    ways = view["seen"]["ways"]
    candidates = CANDIDATES if any(way is not None for way in ways) else 1
    games = list(islice(_possible_games(engine, view, np.random.default_rng(seed)), candidates))
    if not games:
        raise InvalidPosition("seen: no table that could stand agrees with it")

    def misfit(game: Game) -> float:
        guessed = game.position(view["seat"])["seen"]["ways"]
        return sum(abs(_nearness(one) - _nearness(other)) for one, other in zip(ways, guessed, strict=True))

    return min(games, key=misfit)


def _nearness(way: float | None) -> float:
    return 0 if way is None else 16 / (16 + abs(way))


def _possible_games(engine: Engine, view: Position, chance: np.random.Generator) -> Iterator[Game]:
    failures = 0
    for _ in range(TRIES):
        position = _Guess(view, chance).position(_SHRINKING ** max(failures - _PATIENCE, 0))
        try:
            yield Game.read(engine, position, int(chance.integers(2**63)))
            failures = 0
        except InvalidPosition:
            failures += 1


class _Guess:
    def __init__(self, view: Position, chance: np.random.Generator) -> None:
        self.view, self.rules, self.seen, self.chance = view, view["rules"], view["seen"], chance
        self.eye = self.rules["eye"][view["seat"]]
        self.carrots = complex(self.rules["distance"] + 2 * ISLAND_RADIUS)
        self.most_aside = self.rules["width"] / 2 - STONE_RADIUS

    def position(self, scale: float) -> Position:
        view, seat, home = self.view, self.view["seat"], self._home()
        waters = [*self.seen["rivals"][:seat], None, *self.seen["rivals"][seat:]]
        spots = [home if other == seat else self._rival(other, water) for other, water in enumerate(waters)]
        obstacles = [self._obstacle(seen, home, scale) for seen in self.seen["obstacles"]]
        given = min(max(len(obstacles) - self.rules["random_obstacles"], 0), MAX_GIVEN_OBSTACLES)
        return {key: value for key, value in view.items() if key not in ("seat", "seen")} | {
            "rules": {**self.rules, "obstacles": obstacles[:given]},
            "generated": obstacles[given:],
            "rabbits": [
                {**rabbit, "at": "carrots" if rabbit.get("place") else _at(spot)}
                for rabbit, spot in zip(view["rabbits"], spots, strict=True)
            ],
        }

    def _true(self, judged: float) -> float:
        return judged * math.exp(self.eye * self.chance.normal())

    def _turn(self, degrees: float) -> complex:
        return cmath.rect(1, math.radians(degrees) + ANGLE_ERROR * self.eye * self.chance.normal())

    def _home(self) -> complex:
        """The boxes' tilt tells the way to the carrots. Without one, the nearer side tells all but which."""
        if self.seen["ashore"]:
            return self.carrots if self.view["rabbits"][self.view["seat"]].get("place") else 0j
        water = self._true(self.seen["island"])
        for box in (obstacle for obstacle in self.seen["obstacles"] if obstacle["shape"] == "box"):
            away = -(water + STONE_RADIUS + ISLAND_RADIUS) / self._turn(box["tilt"])
            return self._stone(water, away.imag, is_beyond=away.real > 0)
        aside = max(self.most_aside - self._true(self.seen["side"]), 0)
        return self._stone(water, aside * self.chance.choice([-1, 1]))

    def _rival(self, seat: int, judged: float | None) -> complex:
        water, distance = self._true(judged or 0), self.rules["distance"]
        if self.view["turn"] <= seat or abs(water - distance) < STONE_RADIUS:
            return 0j
        return self._stone(water, self.chance.normal(0, self.most_aside / 4))

    def _stone(self, water: float, aside: float, is_beyond: bool = False) -> complex:
        """A stone with this much water left. One that would lie on the start island goes to its side."""
        radius = min(
            water + STONE_RADIUS + ISLAND_RADIUS, abs(self.carrots) + ISLAND_RADIUS + 2 * STONE_RADIUS
        )
        for y in (aside, math.copysign(ISLAND_RADIUS + STONE_RADIUS, aside)):
            y = math.copysign(min(abs(y), radius, self.most_aside), y)
            stone = self.carrots + complex(math.sqrt(radius**2 - y**2) * (1 if is_beyond else -1), y)
            if abs(stone) >= ISLAND_RADIUS + STONE_RADIUS:
                break
        return stone

    def _obstacle(self, seen: dict[str, Any], home: complex, scale: float) -> dict[str, list[float]]:
        ahead = cmath.rect(1, cmath.phase(self.carrots - home))
        centre = home + ahead * self._turn(seen["bearing"]) * self._true(seen["distance"])
        half = complex(*map(self._true, seen["size"])) * scale / 2
        if seen["shape"] == "circle":
            return {"circle": [centre.real, centre.imag, half.real]}
        low, high = centre - half, centre + half
        return {"box": [low.real, low.imag, high.real, high.imag]}


def _at(spot: complex) -> str | list[float]:
    return [spot.real, spot.imag] if spot else "start"
