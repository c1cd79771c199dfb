"""A compiled matrix product that skips the zeros of its left factor."""

import numpy as np

from rally_agents.bots.networks.tiles import (
    TERM,
    TILE_ROW,
    WIDTH,
    list_terms,
    nonzero_from,
    rows_of,
    sum_terms,
    tiles_of,
)
from rally_env.compiler.intrinsics import lowest_bit, record_at, unsigned
from rally_env.compiler.jit import kernel, rule

BLOCK = 5 * WIDTH
"""The left factor is taken in squares of this side, so that what they need stays in the processor's cache."""


def sparse_product(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """`left @ right`, for float32 matrices. If `left` is a transpose, it is not copied."""
    tiles, is_transposed = rows_of(tiles_of(right)), not left.flags.c_contiguous
    stored = np.ascontiguousarray(left.T) if is_transposed else left
    result = np.zeros((len(left), len(tiles) * WIDTH), np.float32)
    _multiply(
        stored, is_transposed, tiles, np.empty((BLOCK, BLOCK + 1), TERM), np.empty(BLOCK, np.int64), result
    )
    return np.ascontiguousarray(result[:, : right.shape[1]])


@kernel("training")
def _multiply(
    left: np.ndarray,
    is_transposed: bool,
    tiles: np.ndarray,
    terms: np.ndarray,
    counts: np.ndarray,
    result: np.ndarray,
) -> None:
    """Add the product to `result`. `terms` and `counts` are room for one block's numbers, row by row."""
    for first_row in range(0, len(result), BLOCK):
        rows = min(BLOCK, len(result) - first_row)
        for first in range(0, tiles.shape[1], BLOCK):
            depth = min(BLOCK, tiles.shape[1] - first)
            if is_transposed:
                _list_by_column(left[first : first + depth], first_row, rows, terms, counts)
            else:
                for row in range(rows):
                    counts[row] = list_terms(left[first_row + row, first : first + depth], terms[row])
            for tile in range(len(tiles)):
                for row in range(rows):
                    sums = record_at(result[first_row + row], tile * WIDTH, TILE_ROW)
                    sum_terms(terms[row, : counts[row]], tiles[tile, first:], sums, sums)


@rule
def _list_by_column(
    matrix: np.ndarray, first: int, width: int, terms: np.ndarray, counts: np.ndarray
) -> None:
    """List the terms of each of `width` columns from the `first`."""
    for column in range(width):
        counts[column] = 0
    for row in range(len(matrix)):
        numbers = matrix[row, first : first + width]
        for start in range(0, width, WIDTH):
            bits = nonzero_from(numbers, start)
            while bits:
                index = unsigned(start + lowest_bit(bits))
                term = terms[index, unsigned(counts[index])]
                term.input, term.number = row, numbers[index]
                counts[index] += 1
                bits &= bits - 1
