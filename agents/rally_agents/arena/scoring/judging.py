"""Scoring bots by what a judge thinks of their moves, which takes far fewer games than counting wins."""

from typing import Any

import numpy as np

from rally_agents.arena.matches.verdicts import FIGURES
from rally_agents.arena.scoring.statistics import t_quantile, wilson


class JudgedTally:
    """Adds up what `judge_game` gives, for each bot's means per decision and their intervals over games."""

    def __init__(self, bots: int) -> None:
        self._games = np.zeros(bots, int)
        self._sums = np.zeros((bots, 1 + len(FIGURES)))
        self._products = np.zeros((bots, 1 + len(FIGURES), 1 + len(FIGURES)))

    def add(self, seatings: np.ndarray, judged: np.ndarray) -> None:
        """Add some games, given the bot in each of their seats."""
        bots, rows = seatings.ravel(), np.reshape(judged, (-1, 1 + len(FIGURES)))
        np.add.at(self._games, bots, 1)
        np.add.at(self._sums, bots, rows)
        np.add.at(self._products, bots, rows[:, :, None] * rows[:, None, :])

    def figures(self, bot: int) -> dict[str, Any]:
        """A bot's `decisions`, and each figure with the ends of its interval; None if it made no decision."""
        decisions = int(self._sums[bot, 0])
        row: dict[str, Any] = {"decisions": decisions}
        for column, name in enumerate(FIGURES, start=1):
            estimate = self._per_decision(bot, column) if decisions else (None, None, None)
            row |= zip((name, f"{name}_low", f"{name}_high"), estimate, strict=True)
        return row

    def _per_decision(self, bot: int, column: int) -> tuple[float, float, float]:
        """The ratio of two sums over games, with its interval by the delta method.

        A share's interval is never narrower than Wilson's, or no blunder so far would give one of no width.
        """
        games, sums, products = self._games[bot], self._sums[bot], self._products[bot]
        mean = sums[column] / sums[0]
        squares = products[column, column] - 2 * mean * products[0, column] + mean**2 * products[0, 0]
        margin = t_quantile(games) * np.sqrt(max(squares, 0) * games / max(games - 1, 1)) / sums[0]
        low, high = mean - margin, mean + margin
        if FIGURES[column - 1] != "cost":
            least, most = wilson(mean, int(sums[0]))
            low, high = min(low, least), max(high, most)
        return float(mean), float(max(low, 0)), float(min(high, 1))
