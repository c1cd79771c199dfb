"""What the state of every game has in common."""

import math
from enum import IntEnum
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from rally_env.compiler.jit import rule

State: TypeAlias = Any
"""One NumPy record, whose fields are attributes both in Python and in compiled code."""

Observation: TypeAlias = NDArray[np.float32]
Mask: TypeAlias = NDArray[np.int8]
Position: TypeAlias = dict[str, Any]


class Status(IntEnum):
    RUNNING = 0
    FINISHED = 1
    CUT_OFF = 2


MOST_MOVES = 100_000
"""A game that goes on for longer is taken to have no end."""
MOST_SEATS = 127
"""As many as the `players` field can count."""

_WORD = 8  # bytes

COMMON_FIELDS = [
    ("rng", "u8"),  # the game's own random stream
    ("turn", "i4"),  # turns so far, missed ones included
    ("max_turns", "i4"),  # the game is cut off when `turn` gets here
    ("players", "i1"),
    ("to_move", "i1"),
    ("status", "i1"),  # a Status
]


def record(fields: list[Any]) -> np.dtype[Any]:
    """A record type whose fields are attributes, both in Python and in compiled code.

    NumPy does not align one record inside another, so put it after a field as wide as its own widest.

    Args:
        fields: As NumPy writes them, such as `[("cards", "i1", (2,))]`.

    Returns:
        The record's dtype.
    """
    return np.dtype((np.record, np.dtype(fields, align=True)))


def state_record(fields: list[Any]) -> np.dtype[Any]:
    """The record type that holds a game.

    Args:
        fields: The game's own, as for `record`. They follow those that every game has.

    Returns:
        The record's dtype.
    """
    return record([*COMMON_FIELDS, *fields])


def widened(states: np.ndarray, name: str, kind: np.dtype[Any]) -> np.ndarray:
    """A copy of some states, with one more field of zeros after their own."""
    fields: Any = {name: part[:2] for name, part in (states.dtype.fields or {}).items()}
    start = math.ceil(states.itemsize / _WORD) * _WORD
    formats, offsets = zip(*fields.values(), (kind, start), strict=True)
    layout: Any = {"names": [*fields, name], "formats": formats, "offsets": offsets}
    wider = np.zeros(len(states), (np.record, np.dtype(layout, align=True)))
    wider[:, None].view(np.uint8)[:, : states.itemsize] = states[:, None].view(np.uint8)
    return wider


@rule
def seat_after(state: State, seat: int, places: int) -> int:
    """Count on in turn order.

    Args:
        state: The game.
        seat: Where to count from.
        places: How far, from 0 to the number of players.

    Returns:
        The seat that is that many places later.
    """
    return seat + places - state.players * (seat + places >= state.players)


def is_cut_off(position: Position) -> bool:
    return position["turn"] == position["rules"]["max_rounds"] * position["rules"]["players"]


def counts_in(states: np.ndarray, players: int) -> dict[str, NDArray[np.int64]]:
    """For each thing that a game counts, an array of games × players."""
    names = states.dtype["counts"].base.names if "counts" in (states.dtype.names or ()) else None
    return {name: states["counts"][name][:, :players].astype(np.int64) for name in names or ()}
