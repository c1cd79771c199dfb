"""What a reward function of one's own is given."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Step:
    """The result of one decision in each of several games, as a reward function is given it.

    The arrays are games × players unless they say otherwise. They are the function's own to keep or change.
    """

    rewards: np.ndarray
    """The game's own rewards, which are 0 until it ends."""
    progress: np.ndarray
    """How far each seat has now come, from 0 to 1."""
    gains: np.ndarray
    """The change in `progress`."""
    counts: dict[str, np.ndarray]
    """The changes in `Batch.counts`, such as `hits_given`."""
    movers: np.ndarray
    """For each game, the seat that decided."""
    actions: np.ndarray
    """For each game, the action that was taken, by its number at that table."""
    ended: np.ndarray
    """For each game, whether it finished or was cut off."""
    fraction_done: float
    """The share of the run's budget that has been spent."""
