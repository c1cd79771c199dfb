"""Intervals and a sequential test. The unit of observation is always a deal, with all its games."""

from typing import NamedTuple

import numpy as np
from scipy import special

CONFIDENCE = 0.95


class Estimate(NamedTuple):
    mean: np.ndarray
    low: np.ndarray
    high: np.ndarray


def t_quantile(observations: float) -> float:
    return float(special.stdtrit(max(observations - 1, 1), (1 + CONFIDENCE) / 2))


def wilson(rate: float, games: int) -> tuple[float, float]:
    """Return Wilson's interval for a win rate, for use where only the number of games is known."""
    z = float(special.ndtri((1 + CONFIDENCE) / 2))
    centre, margin = rate + z * z / (2 * games), z * (rate * (1 - rate) / games + (z / games / 2) ** 2) ** 0.5
    return (centre - margin) / (1 + z * z / games), (centre + margin) / (1 + z * z / games)


class Moments:
    """Running sums and sums of squares of several numbers that are measured once in each deal."""

    def __init__(self, size: int) -> None:
        self.count, self.sums, self.squares = 0, np.zeros(size), np.zeros(size)

    def add(self, deals: np.ndarray) -> None:
        self.count += len(deals)
        self.sums += deals.sum(axis=0)
        self.squares += np.square(deals).sum(axis=0)

    def estimate(self, least: float | None = None, most: float | None = None) -> Estimate:
        """Return the means, with Student's t intervals.

        For bounded numbers, one imagined deal at each bound is added, in the manner of Agresti and
        Coull. Without them a bot that has won every game so far would get an interval of no width.
        """
        bounds = np.array([bound for bound in (least, most) if bound is not None], float)
        count, sums, squares = (
            self.count + len(bounds),
            self.sums + bounds.sum(),
            self.squares + bounds @ bounds,
        )
        centre, mean = sums / count, self.sums / self.count
        variance = np.maximum(squares - sums * centre, 0) / max(count - 1, 1)
        margin = t_quantile(count) * np.sqrt(variance / count)
        low, high = np.minimum(centre - margin, mean), np.maximum(centre + margin, mean)
        return Estimate(
            mean,
            low.clip(least, None) if len(bounds) else low,
            high.clip(None, most) if len(bounds) else high,
        )


class SequentialTest:
    """Decides whether the first of two bots wins more or less than half, however often it is consulted.

    It bets on each deal against a supposed win rate, at a spread of stakes. If that rate is true the
    game is fair, so the chance of ever multiplying the purse by 1 / ERROR is at most ERROR (Ville).
    """

    ERROR = 0.05
    MARGIN = 0.02
    """Bots whose true win rates are further than this from a half are called even only in error."""
    _STAKES = 1.8 / 2 ** np.arange(0, 6, 0.5)

    def __init__(self) -> None:
        self._log_purses = np.zeros((4, len(self._STAKES)))

    def add(self, wins: np.ndarray) -> None:
        """Add new deals, each given as the first bot's share of the wins in it."""
        gains = np.array([wins - 0.5, 0.5 - wins, wins - (0.5 - self.MARGIN), (0.5 + self.MARGIN) - wins])
        self._log_purses += np.log1p(gains[:, :, None] * self._STAKES).sum(axis=1)

    @property
    def verdict(self) -> str:
        """Which bot is stronger: `first`, `second`, `even` or `undecided`."""
        above, below, not_worse, not_better = np.exp(self._log_purses.clip(max=100)).mean(axis=1) * self.ERROR
        if above + below >= 2:  # half of the purse is on each side
            return "first" if above > below else "second"
        return "even" if min(not_worse, not_better) >= 1 else "undecided"
