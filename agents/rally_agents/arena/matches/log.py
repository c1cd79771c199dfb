"""A match's games as JSON lines, from which it can go on. docs/formats.md describes a line."""

import codecs
import contextlib
import json
import threading
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field
from pydantic_core import to_json

from rally_agents.arena.matches.playing import Fixture, Result
from rally_agents.arena.matches.sealing import key_file
from rally_agents.bots.base import Outage
from rally_env import Game, RallyError, Replay, Variant
from rally_env.core.registry import find_engine
from rally_env.core.replay import Forfeit
from rally_env.support.files import MAX_TEXT_BYTES, check_writable, parse_json
from rally_env.support.schema import Model
from rally_env.support.stored import StoredFormat
from rally_env.support.text import printable

FORMAT = StoredFormat("log of the arena", "log_version")
GameKey = tuple[int, ...]
"""A game's deal, and then its seating."""
_OPENING = b'{"log_version":'


class Entry(Model):
    """One line."""

    log_version: Literal[1]
    deal: int
    seating: list[int]
    players: list[str]
    rewards: list[float]
    turns: int
    length: int
    cut_off: bool
    forfeit: Forfeit | None
    counts: dict[str, list[int | float]]
    game: str
    rules: dict[str, Any]
    deal_seed: Annotated[str, Field(pattern="^0x[0-9a-f]{1,16}$")]
    deal_number: Annotated[int, Field(ge=0, lt=2**63)]
    moves: list[str]
    match: dict[str, Any] | None = None
    """In the first line: all that the results depend on."""

    def replay(self) -> Replay:
        game = Game.deal(
            find_engine(self.game).variant(self.rules), int(self.deal_seed, 16), self.deal_number
        )
        for move in self.moves:
            game.play(move)
        return Replay.of(game, self.players, self.forfeit)


def lines_for(games: Iterable[tuple[Fixture, Result]], variant: Variant, names: list[str]) -> list[bytes]:
    rules, names = variant.rules, list(map(printable, names))
    entries = (
        {
            "log_version": FORMAT.version,
            "deal": fixture.deal,
            "seating": fixture.seating,
            "players": [names[bot] for bot in fixture.seating],
            "rewards": result.rewards,
            "turns": result.turns,
            "length": len(result.moves),
            "cut_off": result.cut_off,
            "forfeit": result.forfeit,
            "counts": result.counts,
            "game": variant.engine.id,
            "rules": rules,
            "deal_seed": hex(fixture.source[0]),  # as a number, it would be rounded by most readers
            "deal_number": fixture.source[1],
            "moves": result.moves,
        }
        for fixture, result in games
    )
    return [to_json(entry) + b"\n" for entry in entries]


def is_log(path: Path) -> bool:
    return path.is_file() and _OPENING in next(_lines(path), (0, 0, b""))[2][: 2 * len(_OPENING)]


def replay_from_log(path: str | Path, line: int) -> Replay:
    """One game of an arena's log.

    Args:
        path: As `run_arena` wrote it.
        line: Counted from 1.

    Returns:
        The game's replay.

    Raises:
        RallyError: There is no such line, or it is damaged.
    """
    for number, _, text in _lines(Path(path)):
        if number == line:
            with _at_line(Path(path), number):
                return _read(text).replay()
    raise RallyError(f"{path} has no game on line {line}")


class Log:
    """Only the places of earlier lines are held, and the file is not touched until there is a game to add."""

    def __init__(self, path: Path, resume: bool) -> None:
        check_writable(path)
        self.path, self._lock = path, threading.Lock()
        self.match: dict[str, Any] | None = None
        self._places: defaultdict[int, list[int]] = defaultdict(list)
        self._torn_at: int | None = None
        self._lead, self._is_closed = b"", False
        self._file: Any = None
        if path.is_file() and path.stat().st_size:
            if not resume:
                raise RallyError(
                    f"{path} is not empty: add --resume to go on with its match, or log elsewhere"
                )
            self._survey()
        self._is_new = self.match is None

    def claim(self, match: dict[str, Any], deals: range) -> None:
        """Take the log for a match, unless it is another's."""
        ours = json.loads(json.dumps(match))
        if difference := self.match and _difference(self.match, ours):
            raise RallyError(f"{self.path} is the log of another match: {difference}")
        if max(self._places, default=0) >= deals.stop:
            raise RallyError(f"{self.path} is the log of another match: it has more games than are asked for")
        self.match = ours

    def known(self, deals: range) -> dict[GameKey, Result]:
        if not (places := [place for deal in deals for place in self._places.get(deal, ())]):
            return {}
        entries = []
        with self.path.open("rb") as file:
            for place in places:
                file.seek(place)
                entries.append(_read(file.readline()))
        return {
            (each.deal, *each.seating): Result(
                each.rewards, each.turns, each.cut_off, each.forfeit, each.moves, each.counts
            )
            for each in entries
        }

    def write(self, lines: list[bytes]) -> None:
        with self._lock:
            if lines and self._is_new:
                first = json.dumps(json.loads(lines[0]) | {"match": self.match}, separators=(",", ":"))
                lines, self._is_new = [f"{first}\n".encode(), *lines[1:]], False
            try:
                if lines and not self._is_closed:  # a thread may end its game after the match has stopped
                    self._file = self._file or self._open()
                    self._file.write(b"".join(lines))
                    self._file.flush()
            except OSError as error:
                raise Outage(f"cannot write {self.path}: {error.strerror}") from None

    def close(self) -> None:
        with self._lock, contextlib.suppress(OSError):  # `write` has told of it
            file, self._file, self._is_closed = self._file, None, True
            if file:
                file.close()

    def _open(self) -> Any:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        file = self.path.open("ab")
        if self._torn_at is not None:
            file.truncate(self._torn_at)
        file.write(self._lead)
        return file

    def _survey(self) -> None:
        for number, place, text in _lines(self.path):
            if _is_torn(text):
                self._torn_at = place
                break
            with _at_line(self.path, number):
                entry = _read(text)
                self.match = self.match or entry.match
                if not self.match or entry.match not in (None, self.match):
                    raise RallyError("a log tells of its one match in its first line")
                if any(len(each) != len(entry.seating) for each in (entry.rewards, *entry.counts.values())):
                    raise RallyError("it should have a reward and counts for each seat")
            self._places[entry.deal].append(place)
            self._lead = b"" if text.endswith(b"\n") else b"\n"


def _lines(path: Path) -> Iterator[tuple[int, int, bytes]]:
    """The number, the place and the bytes of each that is not blank."""
    with path.open("rb") as file:
        place = 0
        for number, text in enumerate(iter(lambda: file.readline(MAX_TEXT_BYTES), b""), start=1):
            if text.strip():
                yield number, place, text
            place += len(text)


def _is_torn(text: bytes) -> bool:
    """Whether it is the start of a line of ours, at the file's end. A power cut may leave zeros after it."""
    start = text.rstrip(b"\0")[: len(_OPENING)]
    if b"\n" in text or b"\r" in text or len(text) == MAX_TEXT_BYTES or not _OPENING.startswith(start):
        return False
    with contextlib.suppress(RallyError):
        return not parse_json(text)
    return True


def _read(text: bytes) -> Entry:
    if text.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise RallyError("a log is added to, so it must be saved as UTF-8")
    return Entry.read(FORMAT.upgraded(parse_json(text)))


@contextlib.contextmanager
def _at_line(path: Path, number: int) -> Iterator[None]:
    try:
        yield
    except RallyError as error:
        raise RallyError(f"{path}, line {number}: {error}") from None


def _difference(logged: Mapping[str, Any], asked: Mapping[str, Any]) -> str | None:
    for key, value in asked.items():
        if (old := logged.get(key)) == value:
            continue
        if key == "fingerprints":
            changed = (
                name for bot, name in enumerate(asked["bots"]) if value[bot] not in (old or ())[bot : bot + 1]
            )
            return f"{next(changed, 'a bot')} has changed since"
        if key == "seal":
            return (
                f"its seed is another. That came from --seed, or from the key in {key_file()} where it began"
            )
        if isinstance(old, dict) and isinstance(value, dict) and (inner := _difference(old, value)):
            return inner
        return f"{key}: it has {json.dumps(old):.200}, and this one has {json.dumps(value):.200}"
    return None
