"""What a policy with memory adds to a rollout: each seat's state."""

import numpy as np

from rally_agents.training.sequences import END, spans


class SeatStates:
    """The state of each seat in each game, and the one that each row of a rollout was decided in."""

    def __init__(self, rows: tuple[int, int], players: int, size: int) -> None:
        self.at_rows = np.zeros((*rows, size), np.float32)
        self.current = np.zeros((rows[1], players, size), np.float32)
        self._games = np.arange(rows[1])
        self._deals, self._deals_at_rows = np.zeros(rows[1], np.int64), np.zeros(rows, np.int64)

    def clear(self, games: slice, are_new: np.ndarray) -> None:
        """Forget all that was remembered in those of these slots that have a new game."""
        self.current[games][are_new] = 0
        self._deals[games] += are_new

    def record(self, step: int, games: slice, seats: np.ndarray) -> None:
        self.at_rows[step, games] = self.current[self._games[games], seats]
        self._deals_at_rows[step, games] = self._deals[games]

    def sequences(self, seats: np.ndarray, is_learner: np.ndarray) -> np.ndarray:
        """One for each seat of each game, from the rollout's steps × games of decisions."""
        steps, games = is_learner.nonzero()
        owners = np.stack([games, self._deals_at_rows[steps, games], seats[steps, games]])
        order = np.lexsort(owners)  # which is stable, so each seat's decisions stay in order
        starts = np.flatnonzero(np.diff(owners[:, order], prepend=-1).any(axis=0))
        places = spans(starts, np.diff(starts, append=len(order)), len(seats))
        return np.where(places == END, END, np.flatnonzero(is_learner)[order][places])
