"""A policy and value network in NumPy."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, NamedTuple, Self

import numpy as np

from rally_agents.bots.kernels import multiply_sparse
from rally_env.state import Observation

Activation = Literal["relu", "tanh", "leakyrelu", "elu", "silu"]
ACTIVATIONS: dict[Activation, Callable[[np.ndarray], np.ndarray]] = {
    "relu": lambda numbers: np.maximum(numbers, 0, out=numbers),
    "tanh": lambda numbers: np.tanh(numbers, out=numbers),
    "leakyrelu": lambda numbers: np.maximum(numbers, 0.01 * numbers),
    "elu": lambda numbers: np.maximum(numbers, np.expm1(np.minimum(numbers, 0))),
    "silu": lambda numbers: numbers * (1 + np.tanh(numbers / 2)) / 2,
}
_CACHED_BYTES = 2**20
"""Weights that outgrow a core's cache are better read once for many rows, as BLAS does."""


class Layer(NamedTuple):
    weight: np.ndarray  # outputs × inputs, as torch has it
    bias: np.ndarray

    @classmethod
    def of(cls, weight: np.ndarray, bias: np.ndarray) -> Self:
        """With copies, laid out so that each input's weights lie together."""
        return cls(np.array(weight, np.float32, order="F"), np.array(bias, np.float32))

    def __call__(self, inputs: np.ndarray) -> np.ndarray:
        weight, bias = self
        is_plain = weight.flags.f_contiguous and weight.dtype == bias.dtype == inputs.dtype == np.float32
        fits = (*inputs.shape[1:], *bias.shape) == weight.shape[::-1] and inputs.ndim == 2
        if not (is_plain and fits and weight.nbytes <= _CACHED_BYTES):
            return inputs @ weight.T + bias
        outputs, places = np.empty((len(inputs), len(bias)), np.float32), np.empty(weight.shape[1], np.uint32)
        multiply_sparse(np.ascontiguousarray(inputs), weight.T, bias, places, outputs)
        return outputs


@dataclass(frozen=True)
class Network:
    """Hidden layers, and on the last of them a policy head and, perhaps, a value head."""

    hidden: list[Layer]
    activation: Activation
    policy: Layer
    value: Layer | None = None

    @property
    def inputs(self) -> int:
        return (self.hidden[0] if self.hidden else self.policy).weight.shape[1]

    def logits(self, observations: Observation) -> np.ndarray:
        return self.policy(self._features(observations))

    def values(self, observations: Observation) -> np.ndarray | None:
        """The observer's expected reward."""
        return None if self.value is None else self.value(self._features(observations))[:, 0]

    def heads(self, observations: Observation) -> tuple[np.ndarray, np.ndarray]:
        """Logits and values in one pass."""
        assert self.value is not None
        features = self._features(observations)
        return self.policy(features), self.value(features)[:, 0]

    def _features(self, numbers: np.ndarray) -> np.ndarray:
        for layer in self.hidden:
            numbers = ACTIVATIONS[self.activation](layer(numbers))
        return numbers
