"""Checks of plain arguments."""

import contextlib

import numpy as np
import psutil

from rally_env.support.errors import RallyError

MAX_COUNT = 10**15
_WHOLE = (int, np.integer)


def is_whole(value: object) -> bool:
    return type(value) is int or (isinstance(value, _WHOLE) and not isinstance(value, bool))


def checked_count(name: str, value: int) -> int:
    if not is_whole(value) or value < 1:
        raise RallyError(f"{name} must be a whole number of at least 1, not {value!r}")
    if value > MAX_COUNT:
        raise RallyError(f"{name} may be at most {MAX_COUNT:.0e}")
    return int(value)


def check_memory(what: str, size: int) -> None:
    """Refuse work that needs `size` bytes, if the machine has fewer or the process may not have them."""
    if size < 2**26:
        return
    with contextlib.suppress(MemoryError):
        if size <= psutil.virtual_memory().total:
            np.empty(size, np.uint8)  # only reserved, and given back at once
            return
    raise RallyError(f"{what} would need {size / 2**30:,.1f} GB of memory, which is more than there is")
