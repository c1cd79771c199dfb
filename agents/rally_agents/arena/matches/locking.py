"""Opening a file that only one writer at a time may add to."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

import filelock

from rally_env import RallyError


@contextlib.contextmanager
def appending_alone(path: Path) -> Iterator[BinaryIO]:
    """Open a file for appending, or refuse if another writer has it open in this way, under any name.

    The system frees the lock when its process ends, however that happens. A file that this makes, and that
    gets no content, is removed again. A pipe or a device is not locked.
    """
    is_new, target = not path.exists(), path.resolve()
    if is_new:
        target.parent.mkdir(parents=True, exist_ok=True)
    with contextlib.ExitStack() as held:
        file = held.enter_context(path.open("ab"))
        if (is_new or path.is_file()) and not _lock(file, target, held):
            raise RallyError(f"another match is writing to {path}: let it end, or log elsewhere")
        try:
            yield file
        finally:
            with contextlib.suppress(OSError):
                if is_new and not target.stat().st_size:
                    target.unlink()


def _lock(file: BinaryIO, path: Path, held: contextlib.ExitStack) -> bool:
    """Take the lock until `held` closes. Return False if another writer has it."""
    if os.name == "nt":  # a lock on the file itself would shut out its readers too
        with contextlib.suppress(filelock.Timeout):
            return bool(held.enter_context(filelock.FileLock(f"{path}.lock", timeout=0)))
        return False
    try:
        is_locked = filelock.lock_descriptor(file.fileno(), blocking=False)
    except OSError:  # some network file systems have no locks
        return True
    if is_locked:
        held.callback(filelock.unlock_descriptor, file.fileno())  # a forked bot may keep the file open
    return is_locked and os.fstat(file.fileno()).st_nlink > 0  # the last writer may have just removed it
