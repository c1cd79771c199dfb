"""Pairwise win rates with their p-values, and Bradley-Terry ratings.

Both start from `points`: groups × bots × bots, the points that one bot took from another in each
of some independent groups of deals. The spread between the groups gives the intervals.
"""

import math
from collections.abc import Iterable

import choix
import numpy as np
from scipy.sparse.csgraph import connected_components
from scipy.special import expit, stdtr

from rally_agents.arena.scoring.statistics import Estimate, t_quantile

ELO = 400 / math.log(10)
PRIOR = 0.5
"""Each bot is granted this many wins, shared among its rivals, to keep a perfect score's rating finite."""


def pairwise(points: np.ndarray) -> Estimate:
    """Estimate the row's share of the points against the column. A pair that never met gets NaN."""
    rate, centre, error = _rates(points)
    margin = t_quantile(len(points) + 2) * error
    return Estimate(
        rate, np.minimum(centre - margin, rate).clip(0), np.maximum(centre + margin, rate).clip(max=1)
    )


def p_values(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return Holm-corrected and uncorrected p-values, from two-sided t-tests that each pair is even."""
    rate, centre, error = _rates(points)
    alone = 2 * stdtr(len(points) + 1, -np.abs(centre - 0.5) / error)
    rows, columns = np.nonzero(np.triu(~np.isnan(rate), 1))
    order = alone[rows, columns].argsort()
    pairs, corrected = (rows[order], columns[order]), np.ones_like(alone)
    corrected[pairs] = corrected.T[pairs] = np.maximum.accumulate(alone[pairs] * np.arange(len(order), 0, -1))
    return corrected.clip(max=1), alone


def _rates(points: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return each pair's win rate, that rate after adding two wins to each side, and its standard error."""
    met = points + points.transpose(0, 2, 1)
    wins, games = points.sum(axis=0), met.sum(axis=0)
    rate = np.divide(wins, games, out=np.full_like(wins, np.nan), where=games > 0)
    centre = (wins + 2) / (games + 4)
    scatter = np.square(points - centre * met).sum(axis=0) + 4 * (centre**2 + (1 - centre) ** 2)
    return rate, centre, np.sqrt(scatter) / (games + 4)


def linked_groups(points: np.ndarray) -> np.ndarray:
    """Number the groups of bots that have met, directly or not. Ratings compare only within a group."""
    return np.asarray(connected_components(points.any(axis=0), directed=False)[1])


def choose_anchor(candidates: Iterable[int], points: np.ndarray, forfeited: np.ndarray) -> int | None:
    """Return the first candidate in a largest linked group, so that the zero is a bot that others met."""
    groups = linked_groups(points if points.any() else forfeited)
    sizes = np.bincount(groups)
    return next((bot for bot in candidates if sizes[groups[bot]] == sizes.max()), None)


def ratings(points: np.ndarray, anchor: int | None) -> Estimate:
    """Fit Elo ratings with 0 at the anchor, or else at the mean. Intervals are sandwich estimates."""
    bots = points.shape[1]
    prior = (1 - np.eye(bots)) * PRIOR / (bots - 1)
    wins = points.sum(axis=0) + prior
    strengths = choix.ilsr_pairwise_dense(wins, max_iter=10_000, tol=1e-7)
    expected = expit(strengths[:, None] - strengths)
    weights = (wins + wins.T) * expected * expected.T
    information = np.diag(weights.sum(axis=1)) - weights
    # The prior counts as two more groups for each bot: one that it wins and one that it loses.
    surprises = (points - (points + points.transpose(0, 2, 1)) * expected).sum(axis=2)
    doubt = prior * (expected**2 + expected.T**2) / PRIOR
    scatter = surprises.T @ surprises + np.diag(doubt.sum(axis=1)) - doubt
    origin = np.eye(bots) - (1 / bots if anchor is None else np.eye(bots)[anchor])
    lever = origin @ np.linalg.pinv(information, hermitian=True, rcond=1e-12)
    margin = t_quantile(len(points) + 2) * np.sqrt(np.diag(lever @ scatter @ lever.T).clip(0))
    rating = origin @ strengths
    return Estimate(ELO * rating, ELO * (rating - margin), ELO * (rating + margin))


def ratings_with_forfeits(points: np.ndarray, forfeited: np.ndarray, anchor: int | None) -> Estimate:
    """Fit ratings in which a forfeit lowers the culprit's rating and moves no other.

    All are rated by the games that were played out. Then each culprit is rated again, with its own
    `forfeited` points too, and placed among the others.
    """
    rated, has_played = np.array(ratings(points, anchor)), points.any(axis=(0, 1)) | points.any(axis=(0, 2))
    if has_played.any() and not has_played.all():
        among = np.flatnonzero(has_played).tolist()
        own_anchor = among.index(anchor) if anchor in among else None
        rated[:, among] = ratings(points[:, among][:, :, among], own_anchor)
    played_out = rated[0].copy()
    for culprit in np.flatnonzero(forfeited.any(axis=(0, 1))):
        is_culprit = np.arange(len(played_out)) == culprit
        again = np.array(ratings(points + forfeited * is_culprit, anchor))
        others = ~is_culprit & (has_played | ~has_played.any())
        rated[:, culprit] = again[:, culprit] + np.mean((played_out - again[0])[others])
    return Estimate(*(rated if anchor is None else rated - rated[0, anchor]))
