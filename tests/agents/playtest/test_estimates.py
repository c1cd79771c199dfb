"""The statistics, on made-up sums whose truth is known."""

import numpy as np
import pytest

from rally_agents.playtest.estimates import Ratio, clear_ones, p_value
from rally_agents.playtest.kinds import kinds_of
from rally_agents.playtest.sums import GROUPS
from rally_env import variant


def ratio(chance, runs, training, mean=10.0):
    """Each group has 30 games with a spread of 1, and each run is off by its own luck."""
    means = mean + training * chance.normal(size=(runs, 1)) + chance.normal(size=(runs, GROUPS)) / 30**0.5
    return Ratio(np.stack([30 * means, np.full_like(means, 30)], axis=1))


@pytest.mark.slow_after_first
@pytest.mark.parametrize(("runs", "training"), [(1, 0), (2, 1), (4, 0), (4, 0.05), (4, 1)])
def test_intervals_hold_the_truth(runs, training):
    chance = np.random.default_rng(0)
    intervals = [ratio(chance, runs, training).interval("rounds") for _ in range(500)]
    assert 0.925 <= np.mean([each["low"] <= 10 <= each["high"] for each in intervals]) < 1


@pytest.mark.slow_after_first
@pytest.mark.parametrize(
    ("spreads", "gain", "least", "most"),
    [([1, 1, 1], 0, 0, 0.07), ([1, 1, 0], 0, 0, 0.07), ([1, 1, 1], 5, 0.9, 1)],
)
def test_a_difference_is_marked_if_it_is_clear_of_the_luck_of_training(spreads, gain, least, most):
    chance, marked = np.random.default_rng(1), []
    for _ in range(150):
        p_values = {}
        for key in ("rounds", "choices", "taken/a", "taken/b"):
            ratios = [ratio(chance, 4, spread, 10 + gain * (n == 1)) for n, spread in enumerate(spreads)]
            p_values[1, key] = p_value(ratios[1], ratios[0], ratios)
        marked.append(bool(clear_ones(p_values)))
    assert least <= np.mean(marked) <= most


def test_the_kinds_of_action():
    machbox = kinds_of(variant("machbox").action_names)
    assert {"forward", "play:nitro_3", "play:turn", "play:steal", "discard", "drive", "distance"} <= set(
        machbox
    )
    assert kinds_of(["take:1", "take:2", "pass"]) == ["take:1", "take:2", "pass"]
    assert kinds_of([f"bid:{number}" for number in range(40)] + ["call"]) == ["bid", "call"]
