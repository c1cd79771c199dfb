"""What one round of play leaves for the update."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from rally_agents.training.advantages import seat_advantages
from rally_agents.training.league import League


class Samples(NamedTuple):
    observations: Tensor
    masks: Tensor
    actions: Tensor
    log_probs: Tensor
    advantages: Tensor
    returns: Tensor


class Rollout:
    """Steps × games of decisions, and after them what each waiting seat saw at the start.

    A rollout's end is bootstrapped from the value of waiting seats' observations, so those must be
    trained too. They get a mask with a single legal action, which leaves the policy no gradient.
    """

    def __init__(self, steps: int, league: League) -> None:
        self.steps = steps
        games, variant = league.num_envs, league.variant
        rows = (steps + league.players - 1, games)
        self.observations = np.zeros((*rows, variant.layout.size), np.float32)
        self.masks = np.zeros((*rows, len(variant.action_names)), np.int8)
        self.masks[steps:, :, 0] = 1
        self.actions, self.seats = np.zeros(rows, np.int64), np.zeros(rows, np.int64)
        self.is_learner = np.zeros(rows, bool)
        self.log_probs, self.advantages, self.returns = (np.zeros(rows, np.float32) for _ in range(3))
        self.values = np.zeros((steps, games), np.float32)
        self.rewards = np.zeros((steps, games, league.players), np.float32)
        self.ended = np.zeros((steps, games), bool)

    @property
    def decisions(self) -> int:
        """How many of the steps were the learner's."""
        return int(self.is_learner[: self.steps].sum())

    def look(self, step: int, league: League) -> None:
        league.look(self.observations[step], self.masks[step], self.seats[step])
        self.is_learner[step] = league.learner_holds(self.seats[step])
        for places in range(1, league.players) if step == 0 else ():
            row, seats = self.steps + places - 1, (self.seats[0] + places) % league.players
            self.seats[row], self.observations[row] = seats, league.observe(seats)
            self.is_learner[row] = league.learner_holds(seats)

    def finish(self, last_values: np.ndarray, gamma: float, gae_lambda: float) -> None:
        played = slice(self.steps)
        advantages, first_returns = seat_advantages(
            self.seats[played], self.values, self.rewards, self.ended, last_values, gamma, gae_lambda
        )
        self.returns[played] = self.values + advantages
        self.returns[self.steps :] = np.take_along_axis(first_returns.T, self.seats[self.steps :], axis=0)
        own = advantages[self.is_learner[played]] if self.decisions else advantages
        self.advantages[played] = (advantages - own.mean()) / (own.std() + 1e-8)

    def worth_learning(self, keep: float) -> np.ndarray:
        """Flat indices: the waiting seats, and that share of the decisions whose advantages are largest."""
        chosen, sizes = self.is_learner.copy(), np.abs(self.advantages[: self.steps])
        if self.decisions:
            chosen[: self.steps] &= ~(sizes < np.quantile(sizes[chosen[: self.steps]], 1 - keep))
        return np.flatnonzero(chosen)

    def minibatches(self, indices: np.ndarray, parts: int, device: Any) -> Iterator[Samples]:
        """In a random order."""
        columns = [torch.from_numpy(getattr(self, name)).flatten(0, 1).to(device) for name in Samples._fields]
        for rows in torch.from_numpy(indices)[torch.randperm(len(indices))].to(device).tensor_split(parts):
            yield Samples(*(column.index_select(0, rows) for column in columns))
