"""What random games tell of a board of planes: whose pieces are where, and where a move goes."""

import math
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np

from rally_env import Batch, Variant

_GAMES, _MOVES = 128, 128
_LEAST_SAMPLES = 3


def describe_planes(table: Variant) -> dict[str, Any]:
    """The board's `shape`, and these two, in which cells are counted row by row:

    - `owners`: for each observer and channel, the one seat whose moves fill that channel, or None.
    - `targets`: for each seat and action, the cell, column or row that the action always fills.
    """
    fillers = [[set[int]() for _ in range(table.layout.shape[0])] for _ in range(table.players)]
    filled = defaultdict[tuple[int, int], list[np.ndarray]](list)
    for mover, action, fresh in _moves(table):
        for observer, channel in np.argwhere(fresh.any(axis=(2, 3))):
            fillers[observer][channel].add(mover)
        filled[mover, action].append(fresh[mover].any(axis=0))
    targets: list[dict[str, list[int]]] = [{} for _ in range(table.players)]
    for (mover, action), samples in filled.items():
        if len(samples) >= _LEAST_SAMPLES and (cells := _target(np.array(samples))):
            targets[mover][table.action_names[action]] = cells
    owners = [[seats.pop() if len(seats) == 1 else None for seats in channels] for channels in fillers]
    return {"shape": _board_shape(table), "owners": owners, "targets": targets}


def _board_shape(table: Variant) -> tuple[int, int]:
    """Rows and columns. A track is one row, and the layers of a deeper plane lie one below the other."""
    *others, columns = table.layout.plane
    return math.prod(others), columns


def _moves(table: Variant) -> Iterator[tuple[int, int, np.ndarray]]:
    """The mover, the action and what it has set, as observers × planes. A full channel holds no pieces."""
    batch = Batch(table, _GAMES, autoreset=False)

    def pieces() -> np.ndarray:
        are_set = (
            np.stack([batch.observe(np.full(_GAMES, seat)) for seat in range(table.players)], axis=1) != 0
        )
        are_set = are_set.reshape(*are_set.shape[:3], *_board_shape(table))
        return are_set & ~are_set.all(axis=(3, 4), keepdims=True)

    for _ in range(_MOVES):
        before, movers, actions, running = (
            pieces(),
            batch.to_move.copy(),
            batch.random_actions(),
            ~batch.is_over,
        )
        batch.step(actions)
        fresh = pieces() & ~before
        yield from zip(movers[running].tolist(), actions[running].tolist(), fresh[running], strict=True)


def _target(samples: np.ndarray) -> list[int]:
    """`samples` has the cells that an action has filled, each time that it was played."""
    for across in ((), (1,), (2,)):
        if (always := samples.any(axis=across, keepdims=True).all(axis=0)).sum() == 1:
            return np.flatnonzero(np.broadcast_to(always, samples.shape[1:])).tolist()
    return []
