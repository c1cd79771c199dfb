"""A match's games as JSON lines, from which it can go on. docs/formats.md describes a line."""

import hashlib
import json
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field
from pydantic_core import to_json

from rally_agents.arena.matches.auditing import check_line
from rally_agents.arena.matches.line_file import Line, LineFile, LineFormat, at_line
from rally_agents.arena.matches.playing import Fixture, Result
from rally_agents.arena.matches.sealing import key_file
from rally_agents.arena.migrations import LOG
from rally_agents.bots.data_files import DataFiles, first_changed
from rally_env import Game, RallyError, Replay, Variant
from rally_env.core.registry import find_engine
from rally_env.core.replay import Forfeit
from rally_env.support.file_kinds import Kind
from rally_env.support.schema import Model
from rally_env.support.text import printable

GameKey = tuple[int, ...]
"""A game's deal, and then its seating."""


class Entry(Model):
    """One line of a log, which is one game."""

    log_version: Literal[2]
    deal: Annotated[int, Field(ge=0)]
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
    opening: Annotated[int, Field(ge=0)]
    """How many of the first moves were the arena's, and no bot's."""
    match_id: str | None
    """The same in every line of one match."""
    match: dict[str, Any] | None = None
    """All that the results depend on. Only the first line has it."""

    def replay(self) -> Replay:
        game = Game.deal(
            find_engine(self.game).variant(self.rules), int(self.deal_seed, 16), self.deal_number
        )
        for move in self.moves:
            game.play(move)
        return Replay.of(game, self.players, self.forfeit)

    def result(self) -> Result:
        return Result(self.rewards, self.turns, self.cut_off, self.forfeit, self.moves, self.counts)


ENTRIES = LineFormat(Kind.LOG, LOG, Entry)


def lines_for(games: Iterable[tuple[Fixture, Result]], variant: Variant, names: list[str]) -> list[bytes]:
    rules, names = variant.rules, list(map(printable, names))
    entries = (
        {
            "log_version": LOG.version,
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
            "opening": len(fixture.opening),
        }
        for fixture, result in games
    )
    return [to_json(entry) + b"\n" for entry in entries]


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
    entry = ENTRIES.on_line(Path(path), line)
    with at_line(Path(path), line):
        return entry.replay()


def entries_in(path: Path) -> Iterator[tuple[int, Entry]]:
    """Yield each game of a log with its line's number."""
    return ((line.number, ENTRIES.read(path, line)) for line in ENTRIES.lines(path))


class Log(LineFile):
    """A log that one match reads and adds to. Only the places of the earlier lines are kept in memory."""

    def __init__(self, path: Path, resume: bool) -> None:
        self.match: dict[str, Any] | None = None
        self._match_id: str | None = None
        self._files: list[DataFiles] = []
        self._places: defaultdict[int, list[tuple[int, int]]] = defaultdict(list)
        super().__init__(path, ENTRIES, resume)
        self._is_new = self.match is None

    def claim(self, match: dict[str, Any], deals: range, files: list[DataFiles]) -> None:
        """Take the log for a match, or refuse it if its first line describes another."""
        ours = json.loads(json.dumps(match))
        if self.match and (difference := _difference(self.match, ours)):
            raise self.refusal(difference)
        if self.match and (file := first_changed(self.match.get("files"), Path.cwd())):
            raise self.refusal(f"a bot's file {file} has changed since")
        if (last := max(self._places, default=0)) >= deals.stop:
            with at_line(self.path, self._places[last][0][0]):
                raise RallyError("this is the log of another match: it has more games than are asked for")
        if self._is_new:
            self._match_id = "0x" + hashlib.sha256(json.dumps(ours).encode()).hexdigest()[:16]
        self.match, self._files = ours, files

    def refusal(self, cause: str) -> RallyError:
        return RallyError(f"{self.path} is the log of another match: {cause}")

    def check_games(self, fixtures_of: Callable[[int], list[Fixture]], names: list[str]) -> None:
        """Refuse a line that is not a game of this match as it would be logged, or that repeats another."""
        for deal in self._places:
            fixtures, seen = {tuple(each.seating): each for each in fixtures_of(deal)}, dict[GameKey, int]()
            for number, entry in self._entries([deal]):
                with at_line(self.path, number):
                    if (seating := tuple(entry.seating)) not in fixtures:
                        raise RallyError(f"this match has no deal {deal} with the seating {entry.seating}")
                    if (first := seen.setdefault(seating, number)) != number:
                        raise RallyError(f"this game is in the log already, on line {first}")
                    check_line(vars(entry), fixtures[seating], names)

    def known(self, deals: range) -> dict[GameKey, Result]:
        """Return the results of these deals' games that were in the log when it was opened."""
        return {(each.deal, *each.seating): each.result() for _, each in self._entries(deals)}

    def games(self, fixtures_of: Callable[[int], list[Fixture]]) -> Iterator[tuple[Fixture, Result]]:
        """Yield the games that were in the log when it was opened, once `check_games` has passed them."""
        for _, entry in self._entries(self._places):
            yield (
                next(each for each in fixtures_of(entry.deal) if each.seating == entry.seating),
                entry.result(),
            )

    def write(self, lines: list[bytes]) -> None:
        """Add lines from `lines_for`. Each gets the match's id, and the log's first one its description."""
        with self._lock:
            lines = [_with_key(line, "match_id", self._match_id) for line in lines]
            if lines and self._is_new:
                files = {name: digest for each in self._files for name, digest in each.unwritten().items()}
                lines[0] = _with_key(lines[0], "match", {**(self.match or {}), "files": files})
                self._is_new = False
            super().write(lines)

    def _entries(self, deals: Iterable[int]) -> Iterator[tuple[int, Entry]]:
        """Yield the number and the content of each earlier line that belongs to one of these deals."""
        if places := [place for deal in deals for place in self._places.get(deal, ())]:
            with self.path.open("rb") as file:
                for number, offset in places:
                    file.seek(offset)
                    yield number, ENTRIES.read(self.path, Line(number, offset, file.readline()))

    def _note(self, line: Line) -> None:
        """Read the match's description, and note where each deal's lines are."""
        entry = ENTRIES.read(self.path, line)
        with at_line(self.path, line.number):
            if not self.match:
                self.match, self._match_id = entry.match, entry.match_id
            if not self.match or entry.match not in (None, self.match):
                raise RallyError("a log tells of its one match in its first line")
            if entry.match_id != self._match_id:
                raise RallyError("this game is from another match than the one in the first line")
        self._places[entry.deal].append((line.number, line.offset))


def _with_key(line: bytes, key: str, value: Any) -> bytes:
    """Add a key at the end of a line's JSON object, without parsing the line again."""
    added = json.dumps({key: value}, separators=(",", ":")).removeprefix("{")
    return line.removesuffix(b"}\n") + f",{added}\n".encode()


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
