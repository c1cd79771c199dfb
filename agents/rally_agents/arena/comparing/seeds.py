"""Estimates whose unit of observation is a training run, so that their intervals are over seeds."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from rally_agents.arena.scoring.statistics import t_quantile, wilson

Interval = dict[str, float | None]
"""A `mean`, with the `low` and `high` ends of its 95% interval. Those are None if a group has one run."""


def mean_rate(rates: ArrayLike, games: int) -> Interval:
    """The mean of a win rate that each run has from so many games, with Student's t interval."""
    rates = np.asarray(rates, float)
    return _interval(rates.mean(), [rates], games, least=0)


def difference(first: ArrayLike, second: ArrayLike, games: int) -> Interval:
    """How much higher the first group's mean win rate is than the second's, with Welch's interval."""
    first, second = np.asarray(first, float), np.asarray(second, float)
    return _interval(first.mean() - second.mean(), [first, second], games, least=-1)


def head_to_head(rates: np.ndarray, games: int) -> Interval:
    """The mean of a table of win rates, with a row for each run of one group and a column for the other's.

    Matches that share a run are not independent, so the interval is from the means of the rows and columns.
    """
    return _interval(
        rates.mean(), [rates.mean(axis=1), rates.mean(axis=0)], games * max(rates.shape), least=0
    )


def probability_of_improvement(rates: np.ndarray) -> Interval:
    """The share of such a table's matches that the first group's run won. A drawn match counts as half.

    Its variance is at most that of as many independent matches as the smaller group has runs, which gives
    the interval. A bootstrap would give one of no width whenever a few seeds all win.
    """
    share = float(np.where(np.isclose(rates, 0.5, rtol=0), 0.5, rates > 0.5).mean())
    low, high = (
        np.clip(wilson(share, runs), 0, 1).tolist() if (runs := min(rates.shape)) > 1 else (None, None)
    )
    return {"mean": share, "low": low, "high": high}


def _interval(mean: float, samples: Sequence[np.ndarray], games: int, least: float) -> Interval:
    """The interval of a sum or difference of independent samples' means, by Welch and Satterthwaite."""
    runs = np.array([len(sample) for sample in samples])
    if runs.min() < 2:
        return {"mean": float(mean), "low": None, "high": None}
    # Runs may agree exactly, as when all win every game. They are taken to differ by at least one game.
    variances = np.array([max(sample.var(ddof=1), games**-2) for sample in samples]) / runs
    freedom = variances.sum() ** 2 / (variances**2 / (runs - 1)).sum()
    margin = t_quantile(freedom + 1) * np.sqrt(variances.sum())
    return {
        "mean": float(mean),
        "low": float(max(mean - margin, least)),
        "high": float(min(mean + margin, 1)),
    }
