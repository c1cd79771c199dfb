"""Tying a network's weights, so that what it learns of a position it learns of the mirror image too.

In each hidden layer, the k-th unit from the end is the mirror image of the k-th. The result is a plain MLP.
"""

from collections.abc import Callable
from operator import attrgetter

import torch
from torch import Tensor, nn

from rally_agents.config import Config
from rally_env import RallyError, Variant
from rally_env.core.engine import FEATURES, Mirror


def check_symmetric(config: Config, variant: Variant) -> None:
    if variant.engine.mirror is None:
        raise RallyError(f"symmetric: {variant.engine.id} has no mirror")
    if variant.observation != FEATURES or config.network.module:
        raise RallyError(f"symmetric: is only for our own MLP, on the observation {FEATURES}")
    if config.network.memory:
        raise RallyError("symmetric: is not for a network with memory")


class Symmetry:
    def __init__(self, layers: list[nn.Linear], mirror: Mirror) -> None:
        """`layers` are the hidden layers, then the policy head, then the value head."""
        self._first, *self._hidden, self._policy, self._value = layers
        device = self._first.weight.device
        self._observation = torch.tensor(mirror.observation, device=device)
        actions = torch.tensor(mirror.actions, device=device)
        self._tied = (actions != Mirror.NONE).nonzero()[:, 0]
        self._images = actions[self._tied]

    def begin(self) -> None:
        """Tie newly initialised weights, and rescale them to the variance that they had before."""
        self.tie_weights()
        for layer in (self._first, *self._hidden):
            layer.weight.data *= 2**0.5

    def holds(self) -> bool:
        """Tie the weights, and return whether they were tied already."""
        before = self._first.weight.detach().clone()
        self.tie_weights()
        return torch.allclose(before, self._first.weight, atol=1e-5)

    def tie_weights(self) -> None:
        self._average(attrgetter("data"), self._observation)

    def tie_gradients(self) -> None:
        self._average(attrgetter("grad"), self._observation.T)

    def _average(self, part_of: Callable[[Tensor], Tensor], inputs: Tensor) -> None:
        """Replace each weight or gradient with the mean of itself and its mirror image."""
        weight, bias = part_of(self._first.weight), part_of(self._first.bias)
        image = torch.column_stack([weight, bias]).flip(0) @ inputs
        weight.lerp_(image[:, :-1], 0.5)
        bias.lerp_(image[:, -1], 0.5)
        for layer in (*self._hidden, self._value):
            for numbers in map(part_of, layer.parameters()):
                numbers.lerp_(numbers.flip(tuple(range(numbers.ndim))), 0.5)
        weight, bias = part_of(self._policy.weight), part_of(self._policy.bias)
        weight[self._tied] = (weight[self._tied] + weight[self._images].flip(1)) / 2
        bias[self._tied] = (bias[self._tied] + bias[self._images]) / 2
