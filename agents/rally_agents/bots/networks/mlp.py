"""A policy and value network that needs no torch."""

from collections.abc import Callable
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np

from rally_agents.bots.errors import BotError
from rally_agents.bots.networks.layers import Cell
from rally_agents.bots.networks.layers import Layer as Layer
from rally_agents.bots.networks.sparse import SparseNetwork
from rally_env.core.state import Observation

Activation = Literal["relu", "tanh", "leakyrelu", "elu", "silu"]
ACTIVATIONS: dict[Activation, Callable[[np.ndarray], np.ndarray]] = {
    "relu": lambda numbers: np.maximum(numbers, 0, out=numbers),
    "tanh": lambda numbers: np.tanh(numbers, out=numbers),
    "leakyrelu": lambda numbers: np.maximum(numbers, 0.01 * numbers),
    "elu": lambda numbers: np.maximum(numbers, np.expm1(np.minimum(numbers, 0))),
    "silu": lambda numbers: numbers * (1 + np.tanh(numbers / 2)) / 2,
}
NEEDS_STATE = "this network has memory, so it needs its state too: call `step`"
_MOST_SPARSE_BYTES = 2**20
"""Larger layers use BLAS: once a layer outgrows a core's cache, it is best read once for many rows."""


class Outputs(NamedTuple):
    """What a network with memory gives for one decision in each row."""

    logits: np.ndarray
    values: np.ndarray | None
    states: np.ndarray


@dataclass(frozen=True)
class Network:
    """Hidden layers, and on the last of them a policy head and, perhaps, a value head.

    With a `cell` it has memory, and only `step` works: the cell reads the last hidden layer, and the heads
    get the sum of the two.

    Its weights must not be changed once it has been used.
    """

    hidden: list[Layer]
    activation: Activation
    policy: Layer
    value: Layer | None = None
    cell: Cell | None = None

    @property
    def inputs(self) -> int:
        return (self.hidden[0] if self.hidden else self.policy).weight.shape[1]

    @property
    def actions(self) -> int:
        return len(self.policy.bias)

    @property
    def has_value(self) -> bool:
        return self.value is not None

    @property
    def state_size(self) -> int:
        return self.cell.state_size if self.cell else 0

    @property
    def layers(self) -> list[Layer]:
        """The hidden layers, and then both heads joined as one layer whose last output is the value."""
        heads = filter(None, (self.policy, self.value))
        return [*self.hidden, Layer(*map(np.concatenate, zip(*heads, strict=True)))]

    def logits(self, observations: Observation) -> np.ndarray:
        return self._outputs(self._flat(observations))[:, : self.actions]

    def values(self, observations: Observation) -> np.ndarray | None:
        return None if self.value is None else self.heads(observations)[1]

    def heads(self, observations: Observation) -> tuple[np.ndarray, np.ndarray]:
        """Logits and values in one pass."""
        assert self.value is not None
        outputs = self._outputs(self._flat(observations))
        return outputs[:, : self.actions], outputs[:, self.actions]

    def step(self, observations: Observation, states: np.ndarray) -> Outputs:
        assert self.cell is not None
        features = self._features(np.asarray(self._flat(observations), np.float32))
        states = self.cell(features, states)
        features += states[:, : self.cell.width]
        return Outputs(self.policy(features), self.value and self.value(features)[:, 0], states)

    def tensors(self) -> dict[str, np.ndarray]:
        """The weights and biases, under their names in a bot file."""
        layers = {f"hidden.{index}": layer for index, layer in enumerate(self.hidden)}
        layers |= {"policy": self.policy} | ({"value": self.value} if self.value else {})
        if self.cell:
            layers |= {"memory.input": self.cell.from_input, "memory.state": self.cell.from_state}
        return {
            f"{name}.{part}": np.ascontiguousarray(tensor, np.float32)
            for name, layer in layers.items()
            for part, tensor in layer._asdict().items()
        }

    def __getstate__(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @cached_property
    def _outputs(self) -> Callable[[Observation], np.ndarray]:
        """The forward pass: a function from observations to rows of logits, each followed by the value."""
        if self.cell:
            raise BotError(NEEDS_STATE)
        layers = self.layers
        if self.activation == "relu" and max(layer.weight.nbytes for layer in layers) <= _MOST_SPARSE_BYTES:
            return SparseNetwork(layers)
        return lambda observations: layers[-1](self._features(observations))

    def _flat(self, observations: Observation) -> Observation:
        return observations.reshape(len(observations), self.inputs) if observations.ndim > 2 else observations

    def _features(self, numbers: np.ndarray) -> np.ndarray:
        for layer in self.hidden:
            numbers = ACTIVATIONS[self.activation](layer(numbers))
        return numbers
