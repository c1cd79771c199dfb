"""The rewards that make Machbox's `easy` and `medium`: each plays well, but for less than the win."""

import numpy as np

from rally_agents.rewards import Step

CARD_COST = 0.004
"""Charged for each card that is played, so that a useless card is discarded instead."""


def racer(step: Step) -> np.ndarray:
    """Rewards only a seat's own progress, so that it never goes after a rival."""
    return step.gains - CARD_COST * step.counts["cards_played"]


def beginner(step: Step) -> np.ndarray:
    """Rewards progress, with a small bonus for winning."""
    return racer(step) + 0.04 * step.rewards


def opportunist(step: Step) -> np.ndarray:
    """Rewards both progress and winning, so that a seat will not give up much ground to win."""
    return racer(step) + 0.5 * step.rewards
