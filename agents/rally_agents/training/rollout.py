"""What one round of play leaves for the update."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from rally_agents.training.advantages import seat_advantages
from rally_env import Batch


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

    def __init__(self, steps: int, batch: Batch) -> None:
        self.steps = steps
        rows = (steps + batch.players - 1, len(batch))
        self.observations = np.zeros((*rows, batch.observations.shape[1]), np.float32)
        self.masks = np.zeros((*rows, batch.masks.shape[1]), np.int8)
        self.masks[steps:, :, 0] = 1
        self.actions, self.seats = np.zeros(rows, np.int64), np.zeros(rows, np.int64)
        self.log_probs, self.advantages, self.returns = (np.zeros(rows, np.float32) for _ in range(3))
        self.values = np.zeros((steps, len(batch)), np.float32)
        self.rewards = np.zeros((steps, len(batch), batch.players), np.float32)
        self.ended = np.zeros((steps, len(batch)), bool)

    def begin(self, batch: Batch) -> None:
        for places, row in enumerate(range(self.steps, len(self.seats)), start=1):
            self.seats[row] = (batch.to_move + places) % batch.players
            self.observations[row] = batch.observe(self.seats[row])

    def finish(self, last_values: np.ndarray, gamma: float, gae_lambda: float) -> None:
        played = slice(self.steps)
        advantages, first_returns = seat_advantages(
            self.seats[played], self.values, self.rewards, self.ended, last_values, gamma, gae_lambda
        )
        self.returns[played] = self.values + advantages
        self.returns[self.steps :] = np.take_along_axis(first_returns.T, self.seats[self.steps :], axis=0)
        self.advantages[played] = (advantages - advantages.mean()) / (advantages.std() + 1e-8)

    def minibatches(self, size: int, device: Any) -> Iterator[Samples]:
        """All samples in a random order, in equal parts of about `size`."""
        columns = [torch.from_numpy(getattr(self, name)).flatten(0, 1).to(device) for name in Samples._fields]
        order = torch.randperm(self.actions.size).to(device)
        for rows in order.tensor_split(max(1, len(order) // size)):
            yield Samples(*(column.index_select(0, rows) for column in columns))
