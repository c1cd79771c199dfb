"""A slowly moving average of the learner's weights, toward whose policy the learner is pulled.

In a game of bluffing, plain self-play circles around the equilibrium. This pull damps the circling, as in
magnetic mirror descent (Sokota et al., 2023) and R-NaD (Perolat et al., 2022). Since the magnet follows the
learner, it does not bias the result as entropy does. It lies nearer the middle of the circle than the
learner, so it is the magnet that a run saves as its bot.
"""

import copy
import math

import numpy as np
import torch

from rally_agents.bots.base import masked_softmax
from rally_agents.training.algorithm.rollout import Minibatch
from rally_agents.training.networks.policy import Policy

UNIFORM_SHARE = 0.02
"""So much of the pull is toward all legal actions alike. An action that is never tried could not come back,
and the answers to it would never be learnt."""


class Magnet:
    def __init__(self, learner: Policy, span: float) -> None:
        """`span` is the time constant of the average, as a share of the run's budget."""
        self._learner, self._span = learner, span
        self.policy = copy.deepcopy(learner, {id(learner.optimizer): None}).requires_grad_(False)
        self.policy.set_training_mode(False)

    def targets(self, batch: Minibatch) -> np.ndarray:
        """Return the policy to pull toward, as rows × actions."""
        with self.policy.precision():
            logits = self.policy.heads(batch.observations, batch.states, batch.widths).logits
        policy = masked_softmax(logits.numpy(force=True), batch.masks, 1)
        uniform = batch.masks / batch.masks.sum(axis=1, keepdims=True)
        return (policy + UNIFORM_SHARE * (uniform - policy)).astype(np.float32)

    @torch.no_grad()
    def follow(self, spent: float) -> None:
        """Move toward the learner, after an update that has spent this share of the budget."""
        step = -math.expm1(-spent / self._span)
        ours, theirs = ([*each.parameters(), *each.buffers()] for each in (self.policy, self._learner))
        for own, target in zip(ours, theirs, strict=True):
            own.copy_(own.lerp(target, step) if own.is_floating_point() else target)
