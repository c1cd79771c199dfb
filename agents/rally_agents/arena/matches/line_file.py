"""Files of JSON lines, which a match adds to, and whose last line a crash may have cut short."""

import codecs
import contextlib
import os
import threading
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, NamedTuple, TypeVar

from rally_agents.bots.base import Outage
from rally_env import RallyError
from rally_env.support.file_kinds import HEAD_BYTES, Kind
from rally_env.support.files import appending, parse_json
from rally_env.support.schema import Model
from rally_env.support.stored import StoredFormat

M = TypeVar("M", bound=Model)
_LONGEST_LINE = 2**28


class Line(NamedTuple):
    number: int
    offset: int
    text: bytes


@dataclass(frozen=True)
class LineFormat(Generic[M]):
    """A kind of file in which each line is one game, and begins with its version."""

    kind: Kind
    stored: StoredFormat
    model: type[M]

    def is_in(self, path: Path) -> bool:
        if not path.is_file():
            return False
        with path.open("rb") as file:
            return Kind.of(file.read(HEAD_BYTES)) is self.kind

    def lines(self, path: Path) -> Iterator[Line]:
        """Yield each line that is not blank. A last one that a crash cut short is passed over."""
        with path.open("rb") as file:
            offset = 0
            for number, text in enumerate(iter(lambda: file.readline(_LONGEST_LINE), b""), start=1):
                if text.strip() and not self._is_torn(text):
                    yield Line(number, offset, text)
                offset += len(text)

    def read(self, path: Path, line: Line) -> M:
        with at_line(path, line.number):
            if line.text.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
                raise RallyError("this file is added to, so it must be saved as UTF-8")
            return self.model.read(self.stored.upgraded(parse_json(line.text)))

    def on_line(self, path: Path, number: int) -> M:
        """Return the game on a line, counted from 1."""
        if line := next((line for line in self.lines(path) if line.number == number), None):
            return self.read(path, line)
        raise RallyError(f"{path} has no game on line {number}")

    def _is_torn(self, text: bytes) -> bool:
        """A torn line begins as ours do, but is not whole. A power cut may leave zeros."""
        opening = f'{{"{self.stored.version_key}":'.encode()
        if b"\n" in text or b"\r" in text or not opening.startswith(text.rstrip(b"\0")[: len(opening)]):
            return False
        with contextlib.suppress(RallyError):
            return not parse_json(text)
        return len(text) < _LONGEST_LINE


class LineFile(contextlib.ExitStack):
    """It is unchanged until a line is added. `check_outputs` keeps other writers away."""

    def __init__(self, path: Path, form: LineFormat, resume: bool) -> None:
        super().__init__()
        self.path, self._lock, self._is_closed = path, threading.RLock(), False
        self._last: Line | None = None
        """The last whole line so far, until one is added. What a crash left after it is then removed."""
        if path.is_file() and path.stat().st_size:
            if not resume:
                raise RallyError(f"{path} is not empty: if it is this match's, add --resume; else move it")
            self._last = Line(0, 0, b"")
            for line in form.lines(path):
                self._note(line)
                self._last = line
        self._append = self.enter_context(appending(path))
        self.callback(self._stop)

    def write(self, lines: list[bytes]) -> None:
        with self._lock:
            if not lines or self._is_closed:  # a thread may end its game after the match has stopped
                return
            if last := self._last:
                os.truncate(self.path, last.offset + len(last.text))
                lines = [b"\n", *lines] if last.text and not last.text.endswith(b"\n") else lines
            try:
                self._append(b"".join(lines))
            except RallyError as error:
                raise Outage(str(error)) from None
            self._last = None

    def _note(self, line: Line) -> None:
        """A subclass may take note of each line that the file has when it is opened."""

    def _stop(self) -> None:
        with self._lock:
            self._is_closed = True


@contextlib.contextmanager
def at_line(path: Path, number: int) -> Iterator[None]:
    try:
        yield
    except RallyError as error:
        raise RallyError(f"{path}, line {number}: {error}") from None
