"""A compiled forward pass for ReLU networks.

It skips inputs that are 0, as most numbers in an observation and most outputs of a ReLU are.
A row's result depends on no other row.
"""

import threading
from collections.abc import Sequence

import numpy as np

from rally_agents.bots.networks.tiles import (
    TERM,
    TILE_ROW,
    WIDTH,
    aligned_empty,
    list_terms,
    rows_of,
    sum_terms,
    tiles_of,
)
from rally_env import RallyError
from rally_env.compiler.intrinsics import record_at, scratch, unsigned
from rally_env.compiler.jit import kernel, rule
from rally_env.core.state import record

ROWS_AT_ONCE = 32
COUNTS = record([("terms", "i8", (ROWS_AT_ONCE,))])
SHAPE = record([("inputs", "i8"), ("tiles", "i8"), ("start", "i8")])
"""A layer. From `start` in the packed weights, each of its tiles has a row for each input, then its bias."""


class SparseNetwork:
    def __init__(self, layers: Sequence[tuple[np.ndarray, np.ndarray]]) -> None:
        """Each layer's weight, outputs × inputs, and its bias. All but the last are rectified."""
        packed = [tiled(*layer) for layer in layers]
        starts = np.cumsum([0, *(len(tiles) * tiles.shape[1] for tiles in packed)])
        shapes = [
            (tiles.shape[1] - 1, len(tiles), start) for tiles, start in zip(packed, starts, strict=False)
        ]
        self._shapes = np.array(shapes, SHAPE)
        room = aligned_empty((starts[-1], WIDTH))
        self._weights = rows_of(np.concatenate([tiles.reshape(-1, WIDTH) for tiles in packed], out=room))
        self._inputs, self._outputs = shapes[0][0], len(packed[-1]) * WIDTH
        self._widest = max(self._inputs, *(len(tiles) * WIDTH for tiles in packed))
        self._buffers = threading.local()

    def __call__(self, inputs: np.ndarray) -> np.ndarray:
        """The last layer's outputs, and zeros up to a whole number of tiles."""
        inputs = np.ascontiguousarray(inputs, np.float32)
        if inputs.shape[1:] != (self._inputs,):
            raise RallyError(f"this network takes n × {self._inputs} observations, not {inputs.shape}")
        if not (buffers := vars(self._buffers)):
            buffers["terms"] = np.empty((ROWS_AT_ONCE, self._widest), TERM)
            buffers["hidden"] = aligned_empty((ROWS_AT_ONCE, self._widest))
        outputs = np.empty((len(inputs), self._outputs), np.float32)
        _forward(inputs, self._shapes, self._weights, buffers["terms"], buffers["hidden"], outputs)
        return outputs


def tiled(weight: np.ndarray, bias: np.ndarray) -> np.ndarray:
    """A layer's weights and bias, split into tiles: an array of tiles × (inputs + 1) × WIDTH."""
    return tiles_of(np.vstack([weight.T, bias]))


@kernel("bots")
def _forward(
    inputs: np.ndarray,
    shapes: np.ndarray,
    weights: np.ndarray,
    terms: np.ndarray,
    hidden: np.ndarray,
    outputs: np.ndarray,
) -> None:
    """Run the network on several rows at a time, so that a tile's weights stay in the processor's cache."""
    counts = scratch(COUNTS).terms
    for first in range(0, len(inputs), ROWS_AT_ONCE):
        rows = min(ROWS_AT_ONCE, len(inputs) - first)
        for layer in range(len(shapes)):
            shape, sums = shapes[layer], outputs[first:] if layer == len(shapes) - 1 else hidden
            for row in range(rows):
                numbers = inputs[first + row] if layer == 0 else _rectified(hidden[row, : shape.inputs])
                counts[row] = list_terms(numbers, terms[row])
            for tile in range(shape.tiles):
                own = weights[shape.start + tile * (shape.inputs + 1) :][: shape.inputs + 1]
                for row in range(rows):
                    its_sums = record_at(sums[row], tile * WIDTH, TILE_ROW)
                    sum_terms(terms[row, : counts[row]], own, own[-1], its_sums)


@rule
def apply_layer(weights: np.ndarray, inputs: np.ndarray, terms: np.ndarray, outputs: np.ndarray) -> None:
    """One row through one `tiled` layer, with no activation."""
    count = list_terms(inputs, terms)
    for tile in range(len(outputs) // WIDTH):
        own = weights[tile * (len(inputs) + 1) :][: len(inputs) + 1]
        sum_terms(terms[:count], own, own[-1], record_at(outputs, tile * WIDTH, TILE_ROW))


@rule
def _rectified(numbers: np.ndarray) -> np.ndarray:
    """Apply ReLU in place."""
    for index in range(len(numbers)):
        number = numbers[unsigned(index)]
        numbers[unsigned(index)] = number if number > 0 else np.float32(0)
    return numbers
