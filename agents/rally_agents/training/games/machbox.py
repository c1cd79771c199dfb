"""The rewards that make Machbox's `easy` and `medium`: each plays well, but for less than the win."""

import numpy as np

from rally_agents.training.selfplay.rewards import Step

CARD_COST = 0.004
"""So that a card of no use is discarded, and not played for no reason."""


def racer(step: Step) -> np.ndarray:
    """Minds only its own way down the road, and so never goes after a rival."""
    return step.gains - CARD_COST * step.counts["cards_played"]


def beginner(step: Step) -> np.ndarray:
    """A racer that would rather like to win."""
    return racer(step) + 0.04 * step.rewards


def opportunist(step: Step) -> np.ndarray:
    """Wants to win, but will not give up much ground for it."""
    return racer(step) + 0.5 * step.rewards
