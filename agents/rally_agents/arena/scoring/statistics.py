"""Intervals and a sequential test. The unit of observation is always a deal, with all its games."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import special

CONFIDENCE = 0.95


class Estimate(NamedTuple):
    mean: np.ndarray
    low: np.ndarray
    high: np.ndarray

    def widened(self, factor: float, least: float = -np.inf, most: float = np.inf) -> "Estimate":
        """Return this estimate with each end of its interval so many times as far from the mean."""
        ends = (np.clip(end + (factor - 1) * (end - self.mean), least, most) for end in self[1:])
        return Estimate(self.mean, *ends)


def mean_of(estimates: Estimate, seeds: Sequence[int]) -> Estimate:
    """Average several matches' estimates, given the seed of each one's deals.

    Those of one seed share their luck, perhaps wholly, so their margins add up. Those of different seeds are
    independent, so the squares of their margins do. Each side is summed apart, since an interval may be
    lopsided: the method of variance estimates recovery.
    """
    mean, groups = estimates.mean.mean(axis=0), np.equal.outer(np.unique(seeds), seeds)
    below, above = (np.linalg.norm(groups @ abs(end - estimates.mean), axis=0) for end in estimates[1:])
    return Estimate(mean, mean - below / len(seeds), mean + above / len(seeds))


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
        self._repeats = 0

    def add(self, deals: np.ndarray, repeats: int = 0) -> None:
        """Add a row for each deal. Those that only repeat earlier deals make no interval narrower."""
        self._repeats += repeats
        self.count += len(deals)
        self.sums += deals.sum(axis=0)
        self.squares += np.square(deals).sum(axis=0)

    def estimate(self, *bounds: float) -> Estimate:
        """Return the means, with Student's t intervals.

        For bounded numbers, one imagined deal at each bound is added, in the manner of Agresti and
        Coull. Without them a bot that has won every game so far would get an interval of no width.
        """
        share = 1 - self._repeats / self.count
        count = self.count - self._repeats + len(bounds)
        sums, squares = share * self.sums + sum(bounds), share * self.squares + np.square(bounds).sum()
        centre, mean = sums / count, self.sums / self.count
        variance = np.maximum(squares - sums * centre, 0) / max(count - 1, 1)
        margin = t_quantile(count) * np.sqrt(variance / count)
        ends = np.minimum(centre - margin, mean), np.maximum(centre + margin, mean)
        return Estimate(mean, *(np.clip(ends, bounds[0], bounds[1]) if bounds else ends))


class SequentialTest:
    """Decides whether the first of two bots gets more than half the points, however often it is consulted.

    It bets on each deal against a supposed share, at a spread of stakes. If that share is true the
    game is fair, so the chance of ever multiplying the purse by 1 / ERROR is at most ERROR (Ville).
    """

    ERROR = 0.05
    MARGIN = 0.02
    """Where a whole point is at stake, bots that are further than this from a half are not even."""
    _STAKES = 1.8 / 2 ** np.arange(0, 6, 0.5)

    def __init__(self, stake: float = 1.0) -> None:
        self.margin, self._deals = self.MARGIN * stake, 0
        self._log_purses = np.zeros((4, len(self._STAKES)))

    def add(self, wins: np.ndarray) -> None:
        """Add new deals, each given as the first bot's share of the points in it."""
        self._deals += len(wins)
        gains = np.array([wins - 0.5, 0.5 - wins, wins - (0.5 - self.margin), (0.5 + self.margin) - wins])
        self._log_purses += np.log1p(gains[:, :, None] * self._STAKES).sum(axis=1)

    @property
    def p_value(self) -> float:
        """For the two being even. It holds whenever the match was stopped."""
        return float(min(1, 1 / np.exp(self._log_purses[:2].clip(-100, 100)).mean()))

    @property
    def widening(self) -> float:
        """How much wider an interval must be to hold whenever the match was stopped, by Robbins's bound."""
        information = max(self._deals, 1) / 20  # the bound is tightest after a few hundred deals
        bound = np.sqrt((1 + 1 / information) * np.log((1 + information) / self.ERROR**2))
        return float(bound / special.ndtri(1 - self.ERROR / 2))

    @property
    def verdict(self) -> str:
        """Which bot is stronger: `first`, `second`, `even` or `undecided`."""
        above, below, not_worse, not_better = np.exp(self._log_purses.clip(max=100)).mean(axis=1) * self.ERROR
        if above + below >= 2:  # half of the purse is on each side
            return "first" if above > below else "second"
        return "even" if min(not_worse, not_better) >= 1 else "undecided"
