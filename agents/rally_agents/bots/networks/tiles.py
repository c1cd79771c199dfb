"""The parts of a matrix product that skips zeros, which the bots and the trainer share.

A row of the left factor is listed as its *terms*: the numbers that are not 0. The right factor is split into
*tiles* of WIDTH columns, whose sums fit in the processor's registers.
"""

import math

import numpy as np

from rally_env.compiler.intrinsics import add_scaled, lowest_bit, nonzero_bits, record_at, scratch, unsigned
from rally_env.compiler.jit import rule
from rally_env.core.state import record

WIDTH = 64
TILE_ROW = record([("numbers", "f4", (WIDTH,))])
TERM = record([("input", "u4"), ("number", "f4")])
_CACHE_LINE = 64


def tiles_of(matrix: np.ndarray) -> np.ndarray:
    """Split a matrix into an array of tiles × rows × WIDTH. The last tile is filled up with zeros."""
    tiles = aligned_empty((-(-matrix.shape[1] // WIDTH), len(matrix), WIDTH))
    for number, tile in enumerate(tiles):
        columns = matrix[:, number * WIDTH : (number + 1) * WIDTH]
        tile[:, : columns.shape[1]], tile[:, columns.shape[1] :] = columns, 0
    return tiles


def rows_of(tiles: np.ndarray) -> np.ndarray:
    """View each row of each tile as one TILE_ROW, which is how compiled code reads them."""
    return tiles.view(TILE_ROW)[..., 0]


def aligned_empty(shape: tuple[int, ...]) -> np.ndarray:
    """An array of float32 that begins at the start of a cache line."""
    size = math.prod(shape)
    room = np.empty(size + _CACHE_LINE, np.float32)
    start = -room.ctypes.data % _CACHE_LINE // room.itemsize
    return room[start : start + size].reshape(shape)


@rule
def list_terms(numbers: np.ndarray, terms: np.ndarray) -> int:
    """Write the terms of some numbers, in order, and return how many there are."""
    count = 0
    for start in range(0, len(numbers), WIDTH):
        bits = nonzero_from(numbers, start)
        while bits:
            term, index = terms[unsigned(count)], unsigned(start + lowest_bit(bits))
            term.input, term.number = index, numbers[index]
            count, bits = count + 1, bits & (bits - 1)
    return count


@rule
def nonzero_from(numbers: np.ndarray, start: int) -> int:
    """A bit for each of the next WIDTH numbers, or for as many as are left: set if it is not 0."""
    if start + WIDTH <= len(numbers):
        return nonzero_bits(record_at(numbers, start, TILE_ROW))
    bits = 0
    for index in range(len(numbers) - start):
        bits |= (numbers[unsigned(start + index)] != 0) << index
    return bits


@rule
def sum_terms(terms: np.ndarray, tile: np.ndarray, base: np.void, sums: np.void) -> None:
    """Add up each term's number times its row of the tile, and set `sums` to that plus `base`."""
    total = scratch(TILE_ROW)
    for index in range(len(terms)):
        term = terms[unsigned(index)]
        add_scaled(total, total, term.number, tile[term.input])
    add_scaled(sums, total, np.float32(1), base)
