"""A compiled forward pass for ReLU networks.

It skips inputs that are 0, as most numbers in an observation and most outputs of a ReLU are.
A row's result depends on no other row.
"""

import math
import threading
from collections.abc import Sequence
from typing import Any

import numpy as np

from rally_env import RallyError
from rally_env.compiler.intrinsics import add_scaled, record_at, scratch, unsigned
from rally_env.compiler.jit import kernel, rule
from rally_env.core.state import record

WIDTH = 64
"""How many outputs are computed together in the processor's registers. Such a group is called a tile."""
ROWS_AT_ONCE = 32
TILE = record([("numbers", "f4", (WIDTH,))])
TERM = record([("input", "u4"), ("number", "f4")])
SHAPE = record([("inputs", "i8"), ("tiles", "i8"), ("start", "i8")])
"""A layer. From `start` in the packed weights, each of its tiles has a row for each input, then its bias."""
_CACHE_LINE = 64


class SparseNetwork:
    def __init__(self, layers: Sequence[tuple[np.ndarray, np.ndarray]]) -> None:
        """Each layer's weight, outputs × inputs, and its bias. All but the last are rectified."""
        packed = [tiled(*layer) for layer in layers]
        starts = np.cumsum([0, *(len(tiles) * tiles.shape[1] for tiles in packed)])
        shapes = [
            (tiles.shape[1] - 1, len(tiles), start) for tiles, start in zip(packed, starts, strict=False)
        ]
        self._shapes = np.array(shapes, SHAPE)
        room = aligned_empty((starts[-1] * WIDTH,))
        self._weights = np.concatenate([tiles.ravel() for tiles in packed], out=room).view(TILE)
        self._inputs, self._outputs = shapes[0][0], len(packed[-1]) * WIDTH
        self._widest = max(self._inputs, *(len(tiles) * WIDTH for tiles in packed))
        self._buffers = threading.local()

    def __call__(self, inputs: np.ndarray) -> np.ndarray:
        """The last layer's outputs, and zeros up to a whole number of tiles."""
        inputs = np.ascontiguousarray(inputs, np.float32)
        if inputs.shape[1:] != (self._inputs,):
            raise RallyError(f"this network takes n × {self._inputs} observations, not {inputs.shape}")
        if not (buffers := vars(self._buffers)):
            buffers["terms"] = np.empty((ROWS_AT_ONCE, self._widest + 1), TERM)
            buffers["hidden"] = aligned_empty((ROWS_AT_ONCE, self._widest))
        outputs = np.empty((len(inputs), self._outputs), np.float32)
        _forward(inputs, self._shapes, self._weights, buffers["terms"], buffers["hidden"], outputs)
        return outputs


def tiled(weight: np.ndarray, bias: np.ndarray) -> np.ndarray:
    """A layer's weights and bias, split into tiles: an array of tiles × (inputs + 1) × WIDTH."""
    rows = np.pad(np.vstack([weight.T, bias]).astype(np.float32), [(0, 0), (0, -len(bias) % WIDTH)])
    return rows.reshape(len(rows), -1, WIDTH).swapaxes(0, 1)


def aligned_empty(shape: tuple[int, ...]) -> np.ndarray:
    """An array of float32 that begins at the start of a cache line."""
    size = math.prod(shape)
    room = np.empty(size + _CACHE_LINE, np.float32)
    start = -room.ctypes.data % _CACHE_LINE // room.itemsize
    return room[start : start + size].reshape(shape)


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
    for first in range(0, len(inputs), ROWS_AT_ONCE):
        rows = min(ROWS_AT_ONCE, len(inputs) - first)
        for layer in range(len(shapes)):
            shape, sums = shapes[layer], outputs[first:] if layer == len(shapes) - 1 else hidden
            for row in range(rows):
                if layer == 0:
                    _list_terms(inputs[first + row], terms[row], False)
                else:
                    _list_terms(hidden[row, : shape.inputs], terms[row], True)
            for tile in range(shape.tiles):
                own_weights = weights[shape.start + tile * (shape.inputs + 1) :][: shape.inputs + 1]
                for row in range(rows):
                    _sum_tile(terms[row], own_weights, record_at(sums[row], tile * WIDTH, TILE))


@rule
def apply_layer(weights: np.ndarray, inputs: np.ndarray, terms: np.ndarray, outputs: np.ndarray) -> None:
    """One row through one `tiled` layer, with no activation."""
    _list_terms(inputs, terms, False)
    for tile in range(len(outputs) // WIDTH):
        own_weights = weights[tile * (len(inputs) + 1) :][: len(inputs) + 1]
        _sum_tile(terms, own_weights, record_at(outputs, tile * WIDTH, TILE))


@rule
def _list_terms(numbers: np.ndarray, terms: np.ndarray, rectify: bool) -> None:
    """List the inputs that are not 0 (with `rectify`, that are positive), and end the list with a 0."""
    count = 0
    for index in range(len(numbers)):
        term, number = terms[unsigned(count)], numbers[index]
        term.input, term.number = index, number
        count += number > 0 if rectify else number != 0
    terms[count].number = 0


@rule
def _sum_tile(terms: np.ndarray, weights: np.ndarray, sums: Any) -> None:
    total, index = scratch(TILE), 0
    while terms[unsigned(index)].number != 0:
        term = terms[unsigned(index)]
        add_scaled(total, total, term.number, weights[term.input])
        index += 1
    add_scaled(sums, total, np.float32(1), weights[-1])
