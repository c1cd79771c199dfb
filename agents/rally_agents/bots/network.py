"""A policy and value network in NumPy."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from rally_env.state import Observation

Activation = Literal["relu", "tanh", "leakyrelu", "elu", "silu"]
ACTIVATIONS: dict[Activation, Callable[[np.ndarray], np.ndarray]] = {
    "relu": lambda numbers: np.maximum(numbers, 0, out=numbers),
    "tanh": lambda numbers: np.tanh(numbers, out=numbers),
    "leakyrelu": lambda numbers: np.maximum(numbers, 0.01 * numbers),
    "elu": lambda numbers: np.maximum(numbers, np.expm1(np.minimum(numbers, 0))),
    "silu": lambda numbers: numbers * (1 + np.tanh(numbers / 2)) / 2,
}


class Layer(NamedTuple):
    weight: np.ndarray  # outputs × inputs, as torch has it
    bias: np.ndarray

    def __call__(self, inputs: np.ndarray) -> np.ndarray:
        outputs = inputs @ self.weight.T
        outputs += self.bias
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
