"""What is kept of the games: each measure is a ratio of two sums, which are kept by groups of deals."""

from collections import defaultdict
from typing import Any

import numpy as np

GROUPS = 32
"""Deals are assigned in turn to this many groups, whose spread gives the noise of the games."""


class Sums(defaultdict[str, np.ndarray]):
    """For each measure, its totals and what they are divided by, as 2 × GROUPS."""

    def __init__(self) -> None:
        super().__init__(lambda: np.zeros((2, GROUPS)))

    def add(self, measure: str, deals: np.ndarray, totals: Any, counts: Any = 1) -> None:
        """Add a total and a count for each of some games, which have these deals' numbers."""
        for row, amounts in zip(self[measure], (totals, counts), strict=True):
            row += np.bincount(deals % GROUPS, np.broadcast_to(amounts, deals.shape), GROUPS)


def win_shares(rewards: np.ndarray) -> np.ndarray:
    """As in the arena, the seats with the highest reward share the win."""
    is_best = rewards == rewards.max(axis=-1, keepdims=True)
    return is_best / is_best.sum(axis=-1, keepdims=True)
