"""The best that a rabbit alone in open water can do, by dynamic programming on the water left."""

import functools
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.special import ndtr

from rally_env.games.rabbit.actions import AIMS
from rally_env.games.rabbit.options import PLANKS, STONE_RADIUS, USUAL_DISTANCE, Options
from rally_env.support.errors import InvalidRules

CELL = 0.02
"""The size of a cell of the grid, in cm."""
COARSER_CELLS = (0.05, 0.1)
MOST_WORK = 50_000_000
"""A bot's limit on the size of a solution: the cells of the water times the cells of the longest plank."""
_TIE = 1e-9


class Solution(NamedTuple):
    turns: np.ndarray
    """For each cell of water left: the least mean number of turns, before the die is rolled."""
    costs: np.ndarray
    """Cells × planks known (six, or one in the risk game) × choices (the call, then each aim):
    the mean number of turns with that choice now and the best ones after."""


def least_turns(
    eye: float = 0.08,
    risk: bool = False,
    distance: float = USUAL_DISTANCE,
    planks: Sequence[float] | None = None,
) -> float:
    """The least mean number of turns to arrive, for a rabbit that always knew its true distance.

    No bot can do better alone in open water, to within the grid's 0.5%.

    Args:
        eye: As the rule option.
        risk: Likewise.
        distance: Likewise.
        planks: Likewise; by default the usual six.

    Returns:
        The mean number of turns.

    Raises:
        InvalidRules: An option is out of range.
    """
    rules = {"eye": eye, "risk": risk, "distance": distance} | ({} if planks is None else {"planks": planks})
    options = Options.read(rules, InvalidRules)
    turns = solve(options.eye[0], options.risk, options.planks, options.distance).turns
    return float(turns[round(options.distance / CELL)])


def grid_for(planks: Sequence[float], distance: float) -> float:
    """The finest cell that `solve` takes under a second for."""
    cells = (CELL, *COARSER_CELLS)
    return next((cell for cell in cells if distance * max(planks) / cell**2 <= MOST_WORK), cells[-1])


@functools.lru_cache(maxsize=8)
def solve(eye: float, risk: bool, planks: tuple[float, ...], distance: float, cell: float = CELL) -> Solution:
    odds = _Odds(eye, risk, np.array(planks), cell)
    hop = round(
        2 * STONE_RADIUS / cell
    )  # a hop gains at least this many cells, so as many are solved at once
    blocks = math.floor(distance / cell / hop) + 2
    # Before cell 0 comes the carrot island: a stone drawn back to its shore is one call from home.
    turns = np.ones(odds.cells + blocks * hop)
    costs = []
    for first in range(0, blocks * hop, hop):
        water = (first + np.arange(hop)) * cell
        if first == 0:
            # No stone fits straight ahead. A step to the side is taken to reach the shore, at best.
            success = onward = np.ones((hop, *odds.hops.shape[1:]))
        else:
            landings = sliding_window_view(turns, odds.cells + 1)[first - hop : first, ::-1]
            success, onward = odds.of_placing(water - 2 * STONE_RADIUS, landings)
        call = odds.of_reaching(water)[:, :, None]
        success, onward = np.concatenate([call, success], axis=2), np.concatenate([0 * call, onward], axis=2)
        best = _least_fixed_point(success, onward)
        turns[odds.cells + first :][:hop] = best
        costs.append((1 + onward + (1 - success) * best[:, None, None]).astype(np.float32))
    return Solution(turns[odds.cells :], np.concatenate(costs))


class _Odds:
    """The chances of each aim, for each plank that the mover may know."""

    def __init__(self, eye: float, risk: bool, planks: np.ndarray, cell: float) -> None:
        self.risk, self.planks, self.cells = risk, planks, math.ceil(planks.max() / cell)
        meant = np.outer(np.full(PLANKS, planks.max()) if risk else planks, AIMS / 100)
        edges = np.minimum.outer((np.arange(self.cells + 1) + 0.5) * cell, planks + _TIE)
        shorter = ndtr(np.log(edges[:, :, None] / meant) / max(eye, 1e-15))
        self.overshoots = 1 - shorter[-1]  # planks × aims: the gap is too long
        self.hops = self._known(np.diff(shorter, axis=0, prepend=0))  # gap × planks × aims: it holds

    def of_reaching(self, gaps: np.ndarray) -> np.ndarray:
        return self._known(gaps[:, None] <= self.planks + _TIE)

    def of_placing(self, room: np.ndarray, landings: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The chance of a hop, and the turns then left weighted by their chances.

        A stone that overshoots is drawn back to the shore, and holds if `room` is within the plank.
        """
        saved = self._known((room[:, None] <= self.planks + _TIE)[:, :, None] * self.overshoots)
        return self.hops.sum(axis=0) + saved, np.tensordot(landings, self.hops, 1) + saved

    def _known(self, by_plank: np.ndarray) -> np.ndarray:
        return by_plank.mean(axis=1, keepdims=True) if self.risk else by_plank.astype(float)


def _least_fixed_point(success: np.ndarray, onward: np.ndarray) -> np.ndarray:
    """Solve for each cell's turns. A failed turn leaves the rabbit in place, so they depend on themselves."""
    turns = np.full(len(success), 1e6)
    while True:
        choice = (onward - success * turns[:, None, None]).argmin(axis=2)[:, :, None]
        chance, rest = (np.take_along_axis(each, choice, 2).mean(axis=(1, 2)) for each in (success, onward))
        previous, turns = turns, (1 + rest) / chance
        if not np.any(previous - turns >= 1e-9):
            return turns
