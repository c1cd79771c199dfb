"""The loss on a share of a minibatch: PPO's, and the pull toward a teacher, a dataset or a magnet."""

import numpy as np
from torch import Tensor

from rally_agents.training.algorithm.kernels import (
    IMITATION_LOSS,
    OPTION,
    STATISTICS,
    imitation_loss,
    ppo_loss,
)
from rally_agents.training.algorithm.rollout import Rollout, Samples, rows_of
from rally_agents.training.imitation.dataset import Dataset
from rally_agents.training.imitation.magnet import Magnet
from rally_agents.training.networks.policy import Policy
from rally_agents.training.sequences import packed


class Loss:
    """A forward pass, and the gradients of the loss with respect to its logits and values.

    Args:
        policy: The network.
        observations: With memory, those of some `packed` sequences.
        states: With memory, the state before each sequence.
        widths: With memory, how many sequences reach each step.
    """

    def __init__(
        self, policy: Policy, observations: np.ndarray, states: np.ndarray | None, widths: list[int]
    ) -> None:
        self.outputs = _forward(policy, observations, states, widths)
        self.logits, self.values = (output.numpy(force=True) for output in self.outputs)
        self.gradients = np.zeros_like(self.logits), np.zeros_like(self.values)
        self.sums = np.zeros(len(STATISTICS))
        self._options = np.empty(self.logits.shape[1], OPTION)

    def add_ppo(self, samples: Samples, clip: float, weights: np.ndarray) -> None:
        ppo_loss(
            self.logits, self.values, *samples[1:], clip, weights, self._options, self.sums, *self.gradients
        )

    def add_imitation(self, masks: np.ndarray, targets: np.ndarray, weight: float) -> None:
        self.sums[IMITATION_LOSS] += imitation_loss(
            self.logits, masks, targets, weight, self._options, self.gradients[0]
        )


def loss_on_rollout(
    policy: Policy,
    rollout: Rollout,
    share: np.ndarray,
    clip: float,
    weights: np.ndarray,
    magnet: Magnet | None,
) -> Loss:
    """`share` is from `Rollout.select_samples`, and `weights` has one for each of the STATISTICS."""
    rows, widths = packed(share)
    samples = rollout.samples(rows)
    states = rows_of(rollout.states.at_rows, rows[: widths[0]]) if rollout.states else None
    loss = Loss(policy, samples.observations, states, widths)
    loss.add_ppo(samples, clip, weights)
    if rollout.targets is not None and weights[IMITATION_LOSS]:
        loss.add_imitation(samples.masks, rows_of(rollout.targets, rows), weights[IMITATION_LOSS])
    if magnet and weights[IMITATION_LOSS]:
        logits = _forward(magnet.policy, samples.observations, states, widths)[0].numpy(force=True)
        loss.add_imitation(samples.masks, magnet.targets(logits, samples.masks), weights[IMITATION_LOSS])
    return loss


def loss_on_dataset(policy: Policy, dataset: Dataset, drawn: np.ndarray, weight: float) -> Loss:
    """`drawn` is from `Dataset.draw`. Its episodes begin with empty states."""
    places, widths = packed(drawn)
    examples = dataset.examples(places)
    states = np.zeros((widths[0], policy.state_size), np.float32) if policy.state_size else None
    loss = Loss(policy, examples.observations, states, widths)
    loss.add_imitation(examples.masks, examples.targets, weight)
    return loss


def _forward(
    policy: Policy, observations: np.ndarray, states: np.ndarray | None, widths: list[int]
) -> tuple[Tensor, Tensor]:
    seen = policy.tensor(observations)
    with policy.precision():
        return policy.heads(seen) if states is None else policy.unroll(seen, policy.tensor(states), widths)
