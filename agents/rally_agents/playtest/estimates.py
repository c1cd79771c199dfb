"""Intervals, and which differences are clear of the noise.

There are two kinds of noise: that of the games, which shows between groups of deals, and that of training,
which shows between a variant's runs and includes the first. A figure must stand up to both.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import special

from rally_agents.arena.scoring.statistics import CONFIDENCE, t_quantile, wilson
from rally_agents.playtest.measures import NUMBER, POINTS, SHARE, measure_at

RISK = 1 - CONFIDENCE
"""The most that a study risks marking any difference that is only noise."""
_ROUNDING = 1e-6
_LIMITS = {SHARE: (0, 1), POINTS: (-1, 1)}


class Noise(NamedTuple):
    variance: float
    freedom: float

    @property
    def margin(self) -> float:
        return t_quantile(self.freedom + 1) * self.variance**0.5

    def p_value(self, difference: float) -> float:
        if self.freedom < 1:
            return 1.0
        return float(2 * special.stdtr(self.freedom, -abs(difference) / (self.variance**0.5 + _ROUNDING)))


class Ratio:
    """A measure of one variant, from its sums as runs × 2 × groups."""

    def __init__(self, sums: np.ndarray) -> None:
        totals, self.counts = sums[:, 0], sums[:, 1]
        self.mean = float(totals.sum() / self.counts.sum())
        self.errors = (totals - self.mean * self.counts) / self.counts.sum()
        """Runs × groups: how far each pulls the mean."""
        self.games = _noise(self.errors, self.counts)
        self.training = _noise(self.errors.sum(axis=1), self.counts.sum(axis=1)) if len(sums) > 1 else None

    def interval(self, key: str) -> dict[str, float]:
        """A share that is always the same still gets Wilson's interval, since the games were only so many."""
        margin, unit = (
            max(noise.margin for noise in (self.games, self.training) if noise),
            measure_at(key).unit,
        )
        count = int(self.counts.sum())
        margin = max(margin, wilson(0, count)[1]) if unit == POINTS else margin
        ends = [self.mean - margin, self.mean + margin, *(wilson(self.mean, count) if unit == SHARE else ())]
        limits = _LIMITS.get(unit, (0 if unit == NUMBER and self.mean >= 0 else -np.inf, np.inf))
        low, high = np.clip([min(ends), max(ends)], *limits).tolist()
        return {"mean": self.mean, "low": low, "high": high}


def p_value(ratio: Ratio, first: Ratio, everyone: Sequence[Ratio]) -> float:
    """For two variants being equal. Their games are paired by deal.

    A few runs say little of how runs vary. So the runs of all variants are pooled, if that helps, but never
    to make these two seem steadier than they were.
    """
    difference, is_paired = ratio.mean - first.mean, ratio.errors.shape == first.errors.shape
    paired = is_paired and _noise(ratio.errors - first.errors, ratio.counts * first.counts)
    by_games = (paired or _together([ratio.games, first.games])).p_value(difference)
    if not (runs := [each.training for each in (ratio, first) if each.training]):
        return by_games
    own, pool = _together(runs), [each.training for each in everyone if each.training]
    variance = max(own.variance, len(runs) * float(np.mean([each.variance for each in pool])))
    pooled = Noise(variance, _together(pool).freedom)
    return max(by_games, min(own.p_value(difference), pooled.p_value(difference)))


def clear_ones(p_values: dict[tuple[int, str], float]) -> set[tuple[int, str]]:
    """Of the variants' numbers and the measures' keys, those that pass Holm's test in their family."""
    clear = set()
    for is_main in (True, False):
        family = sorted(
            (each for each in p_values if measure_at(each[1]).is_main == is_main), key=p_values.__getitem__
        )
        for passed, each in enumerate(family):
            if p_values[each] * (len(family) - passed) > RISK / 2:
                break
            clear.add(each)
    return clear


def _noise(errors: np.ndarray, counts: np.ndarray) -> Noise:
    samples = int(np.count_nonzero(counts))
    return Noise(float(np.square(errors).sum()) * samples / max(samples - 1, 1), samples - 1)


def _together(noises: Sequence[Noise]) -> Noise:
    """Of a sum of independent means, by Welch and Satterthwaite."""
    variance, least = sum(each.variance for each in noises), min(each.freedom for each in noises)
    if not (variance and least):
        return Noise(variance, least)
    return Noise(variance, 1 / sum((each.variance / variance) ** 2 / each.freedom for each in noises))
