"""A file of JSON lines that a match adds to, and whose last line a crash may have cut short."""

import abc
import contextlib
import os
import threading
from pathlib import Path

from rally_agents.bots.base import Outage
from rally_env import RallyError
from rally_env.support.files import appending, parse_json


class LineFile(abc.ABC):
    """It is unchanged until a line is added. `check_outputs` keeps other writers away."""

    def __init__(self, path: Path, resume: bool) -> None:
        self.path, self._lock = path, threading.RLock()
        self._torn_at: int | None = None
        """Where a last line begins that a crash cut short. It is removed before the next is added."""
        self._lacks_newline, self._is_closed = False, False
        if path.is_file() and path.stat().st_size:
            self._survey(resume)
        self._held = contextlib.ExitStack()
        self._append = self._held.enter_context(appending(path))

    def write(self, lines: list[bytes]) -> None:
        with self._lock:
            if not lines or self._is_closed:  # a thread may end its game after the match has stopped
                return
            if self._torn_at is not None:
                os.truncate(self.path, self._torn_at)
            try:
                self._append(b"\n" * self._lacks_newline + b"".join(lines))
            except RallyError as error:
                raise Outage(str(error)) from None
            self._torn_at, self._lacks_newline = None, False

    def close(self) -> None:
        with self._lock:
            self._is_closed = True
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
