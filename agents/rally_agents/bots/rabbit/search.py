"""The Rabbit bot that plans routes, and plays for the win and not for the fewest turns."""

import json

import numpy as np
from scipy.special import ndtr, ndtri

from rally_agents.bots.base import BaseBot
from rally_agents.bots.rabbit.maps import Map, guess_map
from rally_agents.bots.rabbit.optimum import CELL, solve
from rally_env import Game, Variant
from rally_env.checks import checked_count
from rally_env.game import view_of
from rally_env.games.rabbit import actions
from rally_env.games.rabbit.options import MAX_OBSTACLES, STONE_RADIUS
from rally_env.state import Position

NODES = 4096
SPREAD = 0.55
"""The standard deviation of the turns that a rabbit needs, over their square root."""
HASTE = 0.01
"""What a turn saved is worth in places, so that the bot still hurries when the race looks settled."""
OVERSHOOT = 7.0
"""A stone this far past the end of its way may clear the obstacle, and then its bridge is blocked."""
_GAPS = np.linspace(0, 1, 8)
_NODES_A_MAP = len(_GAPS) * len(actions.HEADINGS)
_HAND = ndtri((np.arange(32) + 0.5) / 32)
_DIRECTIONS = actions.COSINES + 1j * actions.SINES


class Search(BaseBot):
    """Tries every move on maps that its look allows. A node is one place for a stone on one map."""

    game = "rabbit_v0"

    def __init__(self, nodes: int = NODES) -> None:
        self.nodes = checked_count("nodes", nodes)
        self._last: tuple[str, float, np.ndarray] | None = None
        self._prepared: Variant | None = None

    def check(self, variant: Variant) -> None:
        if variant != self._prepared:  # solve and compile, while no clock runs
            super().check(variant)
            game = Game.deal(variant, 0)
            for seat in range(game.players):
                Race(game.position(seat)).worth_of_moves(guess_map(game.position(seat), self._errors()[0]), 0)
            self._prepared = variant

    def choose(self, position: Position) -> str:
        view = view_of(position)
        self._read(view)
        heading = view.pop("heading", None)
        if self._last is None or self._last[0] != json.dumps(view):
            race = Race(view)
            guesses = [
                race.worth_of_moves(guess_map(view, errors), errors[-1, 1]) for errors in self._errors()
            ]
            calls, placings = zip(*guesses, strict=True)
            self._last = json.dumps(view), float(np.mean(calls)), np.mean(placings, axis=0)
        _, call, placing = self._last
        if heading is not None:
            return actions.NAMES[actions.AIM + placing[actions.HEADINGS.tolist().index(heading)].argmax()]
        return (
            "call" if call > placing.max() else actions.NAMES[actions.HEADING + placing.max(axis=1).argmax()]
        )

    def _errors(self) -> np.ndarray:
        """Maps × subjects × 4. Each error runs through evenly spaced quantiles, in an order of its own."""
        maps = max(1, self.nodes // _NODES_A_MAP)
        quantiles = np.tile(ndtri((np.arange(maps) + 0.5) / maps)[:, None, None], (1, MAX_OBSTACLES + 1, 4))
        return np.random.default_rng(0).permuted(quantiles, axis=0)


class Race:
    """What positions are worth to the mover of a view."""

    def __init__(self, view: Position) -> None:
        self.view, rules = view, view["rules"]
        self.eye = rules["eye"][view["seat"]]
        self.planks = np.array(rules["planks"] if view["plank"] is None else [rules["planks"][view["plank"]]])
        self._horizon = 2 * rules["distance"] + 100
        self._turns = solve(self.eye, rules["risk"], tuple(rules["planks"]), self._horizon).turns
        self._rivals = np.array([water for water in view["seen"]["rivals"] if water is not None])

    def worth_of_moves(self, table: Map, error: float) -> tuple[float, np.ndarray]:
        """Of the call, and headings × aims. `error` is taken out of the judged ways."""
        longest, directions = self.planks.max(), table.ahead * _DIRECTIONS
        firsts = table.home + directions * (table.radius + STONE_RADIUS)
        ways = np.array([np.inf if way is None else way for way in self.view["seen"]["ways"]])
        ways *= np.exp(self.eye * error)
        room = np.minimum(ways, table.room(firsts, directions))
        reach = room.clip(1e-6, longest)
        waters = table.water_left(
            np.append(firsts[:, None] + np.outer(directions * reach, _GAPS), table.home)
        )
        here, landings = waters[-1] + STONE_RADIUS - table.radius, waters[:-1].reshape(len(ways), -1)
        detour = max(here - abs(table.home - table.carrots) + table.radius + 7, 0) / max(here, 1)
        stay = self._worth(self._turns_from(here), detour)

        wanted = np.outer(actions.AIMS / 100 * longest, np.exp(self.eye * _HAND))
        gaps = np.minimum(wanted, room[:, None, None])  # headings × aims × errors of the hand
        onward = [
            np.interp(gap / most, _GAPS, water)
            for gap, most, water in zip(gaps, reach, landings, strict=True)
        ]
        holds = (gaps[..., None] <= self.planks).mean(axis=3) * (wanted < ways[:, None, None] + OVERSHOOT)
        gains = holds * (self._worth(self._turns_from(np.array(onward)), detour) - stay)
        call = (here <= self.planks).mean() * (self._worth(np.zeros(()), detour) - stay)
        return float(call), gains.mean(axis=2) * (room > 1e-3)[:, None]

    def _turns_from(self, water: np.ndarray) -> np.ndarray:
        return self._turns[(np.clip(water, 0, self._horizon) / CELL).astype(int)]

    def _worth(self, turns: np.ndarray, detour: float) -> np.ndarray:
        """How many rivals the mover can expect to beat, if it needs `turns` more. They move first."""
        theirs = self._turns_from(self._rivals * (1 + detour))
        spread = SPREAD * np.sqrt(theirs + turns[..., None])
        return ndtr((theirs - turns[..., None] - 0.5) / spread).sum(axis=-1) - HASTE * turns
