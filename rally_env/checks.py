"""Checks of plain arguments."""

import numpy as np

from rally_env.errors import RallyError

_WHOLE = (int, np.integer)


def is_whole(value: object) -> bool:
    return isinstance(value, _WHOLE) and not isinstance(value, bool)


def checked_count(name: str, value: int) -> int:
    if not is_whole(value) or value < 1:
        raise RallyError(f"{name} must be a whole number of at least 1, not {value!r}")
    return int(value)
