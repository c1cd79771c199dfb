"""The rollout buffer: the decisions that were made since the last update."""

from typing import NamedTuple

import numpy as np

from rally_agents.training.algorithm.advantages import seat_advantages
from rally_agents.training.algorithm.memory import SeatStates
from rally_agents.training.selfplay.league import League, Shard
from rally_agents.training.sequences import END, spans

Rows = tuple[int, slice | np.ndarray]
"""A step, and some games."""


class Samples(NamedTuple):
    observations: np.ndarray
    masks: np.ndarray
    actions: np.ndarray
    log_probs: np.ndarray
    advantages: np.ndarray
    returns: np.ndarray


class Rollout:
    """Arrays of steps × games decisions. Further rows hold what each waiting seat saw at the first step.

    A rollout's end is bootstrapped from the value of waiting seats' observations, so those must be
    trained too. They get a mask with a single legal action, which leaves the policy no gradient.
    """

    def __init__(self, steps: int, league: League, state_size: int = 0) -> None:
        self.steps = steps
        games, interface = league.num_envs, league.interface
        rows = (steps + league.players - 1, games)
        self.observations = np.zeros((*rows, *interface.layout.shape), np.float32)
        self.masks = np.zeros((*rows, len(interface.action_names)), np.int8)
        self.masks[steps:, :, 0] = 1
        self.actions, self.seats = np.zeros(rows, np.int64), np.zeros(rows, np.int64)
        self.is_learner = np.zeros(rows, bool)
        self.log_probs, self.advantages, self.returns = (np.zeros(rows, np.float32) for _ in range(3))
        self.values = np.zeros((steps, games), np.float32)
        self.rewards = np.zeros((steps, games, league.players), np.float32)
        self.ended = np.zeros((steps, games), bool)
        self.targets = np.zeros(self.masks.shape, np.float32) if league.teacher else None
        """The teacher's probability for each action."""
        self.states = SeatStates(rows, league.players, state_size) if state_size else None

    @property
    def decisions(self) -> int:
        """How many of the steps were the learner's."""
        return int(self.is_learner[: self.steps].sum())

    def look(self, step: int, shard: Shard) -> None:
        """Record what the movers in a shard's games see before this step."""
        now = step, shard.rows
        self.forget_ended_games(shard)
        shard.look(self.observations[now], self.masks[now], self.seats[now])
        self.is_learner[now] = shard.learner_holds(self.seats[now])
        if self.states:
            self.states.record(*now, self.seats[now])
        for places in range(1, shard.players) if step == 0 else ():
            waiting, seats = (self.steps + places - 1, shard.rows), (self.seats[now] + places) % shard.players
            self.seats[waiting], self.observations[waiting] = seats, shard.observe(seats)
            self.is_learner[waiting] = shard.learner_holds(seats)
            if self.states:
                self.states.record(*waiting, seats)

    def remember(self, rows: Rows, states: np.ndarray) -> None:
        """Keep the states that the learner is in after its decisions in these rows."""
        assert self.states is not None
        self.states.current[np.arange(self.seats.shape[1])[rows[1]], self.seats[rows]] = states

    def forget_ended_games(self, shard: Shard) -> None:
        if self.states:
            self.states.clear(shard.rows, shard.are_new())

    def finish(self, last_values: np.ndarray, gamma: float, gae_lambda: float) -> None:
        """Work out the returns and the normalised advantages."""
        played = slice(self.steps)
        advantages, first_returns = seat_advantages(
            self.seats[played], self.values, self.rewards, self.ended, last_values, gamma, gae_lambda
        )
        self.returns[played] = self.values + advantages
        self.returns[self.steps :] = np.take_along_axis(first_returns.T, self.seats[self.steps :], axis=0)
        own = advantages[self.is_learner[played]] if self.decisions else advantages
        self.advantages[played] = (advantages - own.mean()) / (own.std() + 1e-8)

    def select_samples(self, keep: float) -> np.ndarray:
        """The flat indices to train on: waiting seats, and the `keep` share with the largest advantages."""
        if self.states:
            return self._select_sequences(self.states, keep)
        chosen, sizes = self.is_learner.copy(), np.abs(self.advantages[: self.steps])
        if self.decisions:
            chosen[: self.steps] &= ~(sizes < np.quantile(sizes[chosen[: self.steps]], 1 - keep))
        return np.flatnonzero(chosen)

    def _select_sequences(self, states: SeatStates, keep: float) -> np.ndarray:
        """With memory, a seat's decisions in a game are kept or dropped together, by their mean advantage."""
        played = states.sequences(self.seats[: self.steps], self.is_learner[: self.steps])
        if self.decisions:
            sizes = np.abs(self.advantages.take(played)).mean(axis=1, where=played != END)
            lengths = (played != END).sum(axis=1)
            played = played[~(sizes < np.quantile(sizes.repeat(lengths), 1 - keep))]
        waiting = self.values.size + np.flatnonzero(self.is_learner[self.steps :])
        return np.concatenate([played, spans(waiting, np.ones_like(waiting), self.steps)])

    def samples(self, indices: np.ndarray) -> Samples:
        """Copies of the rows at these flat indices."""
        columns = (getattr(self, name) for name in Samples._fields)
        return Samples(*(rows_of(column, indices) for column in columns))


def rows_of(column: np.ndarray, indices: np.ndarray) -> np.ndarray:
    """Copies of some rows of an array of steps × games, by their flat indices."""
    return column.reshape(-1, *column.shape[2:]).take(indices, axis=0)
