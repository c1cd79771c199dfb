"""Checks of counts that a caller gives, and of the memory that they would take."""

import contextlib
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

import numpy as np
import psutil

from rally_env.support.errors import RallyError

MAX_COUNT = 10**15
_WHOLE = (int, np.integer)
_OWN_CGROUPS, _CGROUP_MOUNT = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")
_CAP_FILES = {"": "memory.max", "memory": "memory.limit_in_bytes"}
"""The file that holds a cgroup's cap on memory, by the name of the controller: none in v2, and one in v1."""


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
        if size <= memory_limit():
            np.empty(size, np.uint8)  # only reserved, and given back at once
            return
    raise RallyError(f"{what} would need {size / 2**30:,.1f} GB of memory, which is more than there is")


def memory_limit() -> int:
    """Return the bytes of memory in the machine, or the cap of our container or batch job if that is less."""
    caps = [psutil.virtual_memory().total]
    for file in _cap_files():
        with contextlib.suppress(OSError, ValueError):  # a group with no cap has no file, or says "max"
            caps.append(int(file.read_text()))
    return min(caps)


def _cap_files() -> Iterator[Path]:
    """Yield the files that may cap this process's Linux cgroup, or any group that contains it."""
    with contextlib.suppress(OSError, ValueError):
        for line in _OWN_CGROUPS.read_text().splitlines():
            _, controller, name = line.split(":", 2)
            if controller in _CAP_FILES:
                group = PurePosixPath(name.lstrip("/"))
                for each in (group, *group.parents):
                    yield _CGROUP_MOUNT / controller / each / _CAP_FILES[controller]
