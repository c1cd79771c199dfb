"""A file of JSON lines that one match at a time adds to, and that may have been cut short by a crash."""

import abc
import contextlib
import os
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

import filelock

from rally_agents.bots.base import Outage
from rally_env import RallyError
from rally_env.support.files import parse_json


class LineFile(abc.ABC):
    """A file that is locked against other matches until it is closed, and unchanged until a line is added."""

    def __init__(self, path: Path, resume: bool) -> None:
        self.path, self._lock = path, threading.RLock()
        self._torn_at: int | None = None
        """Where a last line begins that a crash cut short. It is removed before the next is added."""
        self._lacks_newline = False
        with contextlib.ExitStack() as held:
            self._file = held.enter_context(_appending_alone(path))
            if path.is_file() and path.stat().st_size:
                self._survey(resume)
            self._held = held.pop_all()

    def write(self, lines: list[bytes]) -> None:
        with self._lock:
            if not lines or self._file.closed:  # a thread may end its game after the match has stopped
                return
            try:
                if self._torn_at is not None:
                    self._file.truncate(self._torn_at)
                self._file.write(b"\n" * self._lacks_newline + b"".join(lines))
                self._file.flush()
                self._torn_at, self._lacks_newline = None, False
            except OSError as error:
                raise Outage(f"cannot write {self.path}: {error.strerror}") from None

    def close(self) -> None:
        with self._lock, contextlib.suppress(OSError):  # `write` has reported it
            self._held.close()

    @abc.abstractmethod
    def _survey(self, resume: bool) -> None:
        """Refuse a file that has content already, or else note how it ends."""


def is_torn(text: bytes, opening: bytes) -> bool:
    """Whether a crash cut short this line, which should begin with `opening`. A power cut may leave zeros."""
    start = text.rstrip(b"\0")[: len(opening)]
    if not text or b"\n" in text or b"\r" in text or not opening.startswith(start):
        return False
    with contextlib.suppress(RallyError):
        return not parse_json(text)
    return True


@contextlib.contextmanager
def _appending_alone(path: Path) -> Iterator[BinaryIO]:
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
