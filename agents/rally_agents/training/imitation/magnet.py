"""A slowly moving copy of the learner, toward which the learner is pulled.

In a game of bluffing, plain self-play circles around the equilibrium. This pull damps the circling, as in
magnetic mirror descent (Sokota et al., 2023) and R-NaD (Perolat et al., 2022). Since the copy follows the
learner, the pull vanishes where the learner comes to rest, and so does not bias the result as entropy does.
"""

import copy

import numpy as np
import torch

from rally_agents.bots.base import masked_log_softmax
from rally_agents.training.networks.policy import Policy

UNIFORM_SHARE = 0.01
"""So much of the pull is toward all legal actions alike. An action that is never tried could not come back,
and the answers to it would never be learnt."""


class Magnet:
    def __init__(self, learner: Policy, rate: float) -> None:
        """`rate` is the share of the way to the learner's weights that it moves after each update."""
        self._learner, self._rate = learner, rate
        self.policy = copy.deepcopy(learner, {id(learner.optimizer): None}).requires_grad_(False)
        self.policy.set_training_mode(False)

    @staticmethod
    def targets(logits: np.ndarray, masks: np.ndarray) -> np.ndarray:
        """The policy to pull toward, from the copy's logits."""
        policy, uniform = np.exp(masked_log_softmax(logits, masks)), masks / masks.sum(axis=1, keepdims=True)
        return (policy + UNIFORM_SHARE * (uniform - policy)).astype(np.float32)

    def catch_up(self) -> None:
        self.policy.load_state_dict(self._learner.state_dict())

    def follow(self) -> None:
        ours, theirs = self.policy.state_dict().values(), self._learner.state_dict().values()
        with torch.no_grad():
            for own, target in zip(ours, theirs, strict=True):
                own.copy_(own.lerp(target, self._rate) if own.is_floating_point() else target)
