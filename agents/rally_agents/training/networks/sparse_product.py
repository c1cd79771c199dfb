"""A compiled matrix product that skips the zeros of its left factor."""

import numpy as np

from rally_agents.bots.networks.sparse import TERM, TILE, WIDTH, aligned_empty
from rally_env.compiler.intrinsics import add_scaled, lowest_bit, nonzero_bits, record_at, scratch, unsigned
from rally_env.compiler.jit import kernel, rule

BLOCK = 5 * WIDTH
"""The left factor is taken in squares of this side, so that what they need stays in the processor's cache."""


def sparse_product(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """`left @ right`, for float32 matrices. Either may be a transpose, which is then not copied."""
    result = np.zeros((len(left), right.shape[1]), np.float32)
    tiles = aligned_empty((-(-right.shape[1] // WIDTH), len(right), WIDTH))
    _split_into_tiles(*_as_stored(right), tiles)
    _multiply(*_as_stored(left), tiles, np.empty((BLOCK, BLOCK + 1), TERM), np.empty(BLOCK, np.int64), result)
    return result


def _as_stored(matrix: np.ndarray) -> tuple[np.ndarray, bool]:
    """The matrix or its transpose, whichever has contiguous rows, and whether it is the transpose."""
    return (matrix, False) if matrix.flags.c_contiguous else (np.ascontiguousarray(matrix.T), True)


@kernel("training")
def _split_into_tiles(matrix: np.ndarray, is_transposed: bool, tiles: np.ndarray) -> None:
    """Copy each WIDTH columns into a tile. The last is filled up with zeros."""
    columns = len(matrix) if is_transposed else matrix.shape[1]
    for tile in range(len(tiles)):
        first = tile * WIDTH
        width = min(WIDTH, columns - first)
        for row in range(tiles.shape[1]):
            numbers = tiles[tile, row]
            if is_transposed:
                for index in range(width):
                    numbers[unsigned(index)] = matrix[unsigned(first + index), unsigned(row)]
            else:
                for index in range(width):
                    numbers[unsigned(index)] = matrix[unsigned(row), unsigned(first + index)]
            for index in range(width, WIDTH):
                numbers[unsigned(index)] = 0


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
                _list_by_row(left[first_row : first_row + rows], first, depth, terms, counts)
            for tile in range(len(tiles)):
                for row in range(rows):
                    sums = result[first_row + row, tile * WIDTH :]
                    _add_terms(terms[row, : counts[row]], tiles[tile, first:], sums)


@rule
def _list_by_row(matrix: np.ndarray, first: int, width: int, terms: np.ndarray, counts: np.ndarray) -> None:
    """For each row, list its numbers that are not 0 in `width` columns from the `first`."""
    for row in range(len(matrix)):
        numbers, count = matrix[row, first : first + width], 0
        for start in range(0, width, WIDTH):
            bits = _nonzero_from(numbers, start)
            while bits:
                term, column = terms[unsigned(row), unsigned(count)], unsigned(start + lowest_bit(bits))
                term.input, term.number = column, numbers[column]
                count, bits = count + 1, bits & (bits - 1)
        counts[row] = count


@rule
def _list_by_column(
    matrix: np.ndarray, first: int, width: int, terms: np.ndarray, counts: np.ndarray
) -> None:
    """For each of `width` columns from the `first`, list its numbers that are not 0."""
    for column in range(width):
        counts[column] = 0
    for row in range(len(matrix)):
        numbers = matrix[row, first : first + width]
        for start in range(0, width, WIDTH):
            bits = _nonzero_from(numbers, start)
            while bits:
                index = unsigned(start + lowest_bit(bits))
                term = terms[index, unsigned(counts[index])]
                term.input, term.number = row, numbers[index]
                counts[index] += 1
                bits &= bits - 1


@rule
def _nonzero_from(numbers: np.ndarray, start: int) -> int:
    """A bit for each of the next WIDTH numbers, or for as many as are left: set if it is not 0."""
    if start + WIDTH <= len(numbers):
        return nonzero_bits(record_at(numbers, start, TILE))
    bits = 0
    for index in range(len(numbers) - start):
        bits |= (numbers[unsigned(start + index)] != 0) << index
    return bits


@rule
def _add_terms(terms: np.ndarray, tile: np.ndarray, sums: np.ndarray) -> None:
    """Add each term's number times its row of the tile to the first WIDTH `sums`, or to all if fewer."""
    total, one = scratch(TILE), np.float32(1)
    for index in range(len(terms)):
        term = terms[unsigned(index)]
        add_scaled(total, total, term.number, record_at(tile[term.input], 0, TILE))
    if len(sums) >= WIDTH:
        add_scaled(record_at(sums, 0, TILE), record_at(sums, 0, TILE), one, total)
    else:
        last = scratch(TILE)  # indexing `total` would keep it out of the processor's registers
        add_scaled(last, last, one, total)
        for index in range(len(sums)):
            sums[unsigned(index)] += last.numbers[unsigned(index)]
