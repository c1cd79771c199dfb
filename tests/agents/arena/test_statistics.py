"""Simulations in which the truth is known."""

from collections import Counter

import numpy as np
import pytest
from scipy.special import expit

from rally_agents.arena.scoring.ratings import ELO, p_values, pairwise, ratings
from rally_agents.arena.scoring.statistics import Estimate, Moments, SequentialTest, mean_of


def deals(rng, rate, shape, together):
    """A bot's share of two games. They go the same way, opposite ways, or each its own."""
    first, second = rng.random((2, *shape))
    second = {"same": first, "opposite": 1 - first, "apart": second}[together]
    return ((first < rate) * 1.0 + (second < rate)) / 2


def coverage(estimate, truth):
    return np.mean((estimate.low <= truth) & (truth <= estimate.high))


@pytest.mark.parametrize("together", ["same", "apart", "opposite"])
@pytest.mark.parametrize("rate", [0.55, 0.8, 0.97])
@pytest.mark.parametrize("count", [10, 50, 500])
def test_win_rate_intervals_cover(together, rate, count):
    moments = Moments(4000)
    moments.add(deals(np.random.default_rng(0), rate, (count, 4000), together))
    covered = coverage(moments.estimate(0, 1), rate)
    assert covered > 0.93
    assert count < 500 or covered < 0.98


@pytest.mark.parametrize("seeds", [range(6), [0] * 6, [0, 0, 0, 1, 1, 2]], ids=["apart", "shared", "mixed"])
@pytest.mark.parametrize("rates", [[0.5] * 6, [0.97, 0.9, 0.8, 0.5, 0.25, 0.02], [0.02] * 6])
@pytest.mark.parametrize("count", [5, 200])
def test_the_interval_of_a_mean_of_matches_covers(seeds, rates, count):
    """Matches of one seed have the very same luck, which is the worst case."""
    luck, estimates = np.random.default_rng(0).random((6, count, 2000)), []
    for seed, rate in zip(seeds, rates, strict=True):
        (moments := Moments(2000)).add(1.0 * (luck[seed] < rate))
        estimates.append(moments.estimate(0, 1))
    covered = coverage(mean_of(Estimate(*np.stack(estimates, axis=1)), seeds), np.mean(rates))
    assert covered > 0.93
    assert count < 200 or set(rates) != {0.5} or covered < 0.98


def test_a_perfect_score_still_has_an_interval():
    moments = Moments(1)
    moments.add(np.ones((100, 1)))
    mean, low, high = moments.estimate(0, 1)
    assert 0.96 < low < 0.98
    assert mean == high == 1


@pytest.mark.slow_after_first
@pytest.mark.parametrize("together", ["same", "apart"])
@pytest.mark.parametrize("count", [30, 256])
def test_rating_and_pairwise_intervals_cover(together, count):
    rng, truth = np.random.default_rng(1), np.array([0, 60, -200, 350])
    rates, upper = expit((truth[:, None] - truth) / ELO), np.triu(np.ones((4, 4)), 1)
    rated, paired = [], []
    for _ in range(500):
        wins = 2 * deals(rng, rates, (count, 4, 4), together)
        points = wins * upper + ((2 - wins) * upper).transpose(0, 2, 1)
        rated.append(coverage(type(fit := ratings(points, 0))(*(part[1:] for part in fit)), truth[1:]))
        paired.append(coverage(pairwise(points), rates) * 16 / 12)
    assert 0.93 < np.mean(rated) < 0.98
    assert 0.93 < np.mean(paired) < 0.98


@pytest.mark.parametrize("together", ["same", "apart"])
@pytest.mark.parametrize("count", [10, 200])
def test_among_equal_bots_a_corrected_p_value_is_seldom_small(together, count):
    rng, upper, alarms = np.random.default_rng(3), np.triu(np.ones((6, 6)), 1), []
    for _ in range(500):
        wins = 2 * deals(rng, 0.5, (count, 6, 6), together)
        points = wins * upper + ((2 - wins) * upper).transpose(0, 2, 1)
        alarms.append([values.min() < 0.05 for values in p_values(points)])
    corrected, uncorrected = np.mean(alarms, axis=0)
    assert corrected < 0.07 < uncorrected


def test_p_values_follow_holm_and_agree_with_the_intervals():
    wins = 2 * deals(
        np.random.default_rng(0), np.array([[0, 0.7, 0.58], [0, 0, 0.5], [0] * 3]), (100, 3, 3), "apart"
    )
    points = np.triu(wins, 1) + np.triu(2 - wins, 1).transpose(0, 2, 1)
    (corrected, alone), (_, low, high), pairs = p_values(points), pairwise(points), np.triu_indices(3, 1)
    assert np.sort(corrected[pairs]) == pytest.approx(np.sort(alone[pairs]) * [3, 2, 1])
    assert list((alone < 0.05)[pairs]) == list(((low > 0.5) | (high < 0.5))[pairs])
    assert (corrected == corrected.T).all()


def test_ratings_stay_finite_when_a_bot_wins_everything():
    points = np.tile(2 * np.triu(np.ones((3, 3)), 1), (200, 1, 1))
    fit = ratings(points, anchor=2)
    assert np.isfinite(fit).all()
    assert fit.mean[0] > fit.mean[1] > fit.low[1] > fit.mean[2] == fit.high[2] == 0


def verdicts(rate, together, trials=300):
    rng, found = np.random.default_rng(2), Counter()
    for _ in range(trials):
        test = SequentialTest()
        while test.verdict == "undecided":
            test.add(deals(rng, rate, (128,), together))
        found[test.verdict] += 1 / trials
    return found


@pytest.mark.slow
@pytest.mark.parametrize("together", ["same", "apart"])
def test_the_sequential_test_holds_its_error_rates(together):
    assert verdicts(0.5, together)["even"] >= 1 - SequentialTest.ERROR
    assert verdicts(0.5 + SequentialTest.MARGIN, together)["first"] >= 1 - SequentialTest.ERROR
    assert verdicts(0.4, together)["second"] == pytest.approx(1)
