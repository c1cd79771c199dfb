"""The parts of our own network, in NumPy. They compute what torch's `Linear`, `GRUCell` and `LSTMCell` do."""

from typing import Literal, NamedTuple

import numpy as np

Memory = Literal["gru", "lstm"]
GATES: dict[Memory, int] = {"gru": 3, "lstm": 4}


class Layer(NamedTuple):
    weight: np.ndarray  # outputs × inputs, as torch has it
    bias: np.ndarray

    def __call__(self, inputs: np.ndarray) -> np.ndarray:
        outputs = inputs @ self.weight.T
        outputs += self.bias
        return outputs


class Cell(NamedTuple):
    """A recurrent cell. A GRU's state is its last output; an LSTM's is that, followed by its cell state."""

    kind: Memory
    from_input: Layer
    from_state: Layer

    @property
    def width(self) -> int:
        return self.from_state.weight.shape[1]

    @property
    def state_size(self) -> int:
        return state_size(self.kind, self.width)

    def __call__(self, inputs: np.ndarray, states: np.ndarray) -> np.ndarray:
        """The next states."""
        fresh, remembered = self.from_input(inputs), self.from_state(states[:, : self.width])
        if self.kind == "gru":
            gates = 2 * self.width
            reset, update = np.hsplit(_sigmoid(fresh[:, :gates] + remembered[:, :gates]), 2)
            candidate = np.tanh(fresh[:, gates:] + reset * remembered[:, gates:])
            return candidate + update * (states - candidate)
        admit, forget, candidate, show = np.hsplit(fresh + remembered, 4)
        cell_state = _sigmoid(forget) * states[:, self.width :] + _sigmoid(admit) * np.tanh(candidate)
        return np.hstack([_sigmoid(show) * np.tanh(cell_state), cell_state])


def state_size(kind: Memory | None, width: int) -> int:
    """How many numbers a cell with so many outputs remembers."""
    return {None: 0, "gru": width, "lstm": 2 * width}[kind]


def _sigmoid(numbers: np.ndarray) -> np.ndarray:
    return (1 + np.tanh(numbers / 2)) / 2
