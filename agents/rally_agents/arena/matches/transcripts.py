"""What a match's language models were asked and what they replied. docs/formats.md describes the file."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from rally_agents.arena.matches.line_file import LineFormat
from rally_agents.arena.matches.playing import Fixture, Result
from rally_agents.bots.external.language_model import LanguageModel
from rally_agents.bots.player import Player
from rally_env import RallyError, Replay
from rally_env.core.replay import FORMAT as REPLAY_FORMAT
from rally_env.support.file_kinds import Kind
from rally_env.support.schema import Model
from rally_env.support.stored import StoredFormat
from rally_env.support.text import printable


def _upgraded_replay(data: object) -> object:
    return data if isinstance(data, Replay) else REPLAY_FORMAT.upgraded(data)


class Message(Model):
    role: str
    content: str


class Exchange(Model):
    """One request and its reply."""

    move: int
    """The number of the move that was asked for, from 1."""
    seat: int
    messages: Annotated[list[Message], Field(min_length=1)]
    reply: str
    reasoning: str
    finish_reason: str | None
    tokens: dict[str, int]
    action: str | None
    error: str | None


class Transcript(Model):
    """One line: a game and all its exchanges."""

    transcript_version: Literal[1] = 1
    deal: int
    seating: list[int]
    replay: Annotated[Replay, BeforeValidator(_upgraded_replay)]
    exchanges: list[Exchange]

    def narrate(self) -> Iterator[str]:
        """The game in words, with each move's exchanges before it. A system message is shown once."""
        by_move, systems, number = defaultdict[int, list[Exchange]](list), set[str](), 0
        for exchange in self.exchanges:
            by_move[exchange.move].append(exchange)
        lines = list(self.replay.narrate())
        for index, line in enumerate(lines, start=1):
            is_move, is_forfeit = line.startswith(" "), self.replay.forfeit and index == len(lines)
            if is_move or is_forfeit:
                for exchange in by_move[number := number + 1]:
                    yield from _shown(exchange, systems)
            yield line


TRANSCRIPTS = LineFormat(
    Kind.TRANSCRIPTS, StoredFormat("file of transcripts", "transcript_version"), Transcript
)


def start_transcribing(players: Iterable[Player]) -> None:
    """Have the language models among a match's players keep each game's exchanges."""
    models = [player.bot for player in players if isinstance(player.bot, LanguageModel)]
    if not models:
        raise RallyError("transcripts are those of llm: players, and this match has none")
    for model in models:
        model.transcript = []


def transcript_lines(
    fixture: Fixture, result: Result, players: list[Player], names: list[str]
) -> list[bytes]:
    """The line of the game that these players have just played; none if it had no language model."""
    bots = {seat: players[bot].bot for seat, bot in enumerate(fixture.seating)}
    decisions = {
        seat: iter(bot.transcript or ()) for seat, bot in bots.items() if isinstance(bot, LanguageModel)
    }
    if not decisions:
        return []
    for seat in decisions:
        bots[seat].transcript = []  # a rival's forfeit may end the next game before this bot is reset
    game, exchanges = fixture.start(), []
    for number, move in enumerate([*result.moves, None], start=1):
        is_asked = number > len(fixture.opening) and len(game.legal_actions()) > 1
        if is_asked and (seat := game.to_move) in decisions:
            exchanges += [Exchange(move=number, seat=seat, **each) for each in next(decisions[seat], ())]
        if move is not None:
            game.play(move)
    replay = Replay.of(game, [names[bot] for bot in fixture.seating], result.forfeit)
    transcript = Transcript(deal=fixture.deal, seating=fixture.seating, replay=replay, exchanges=exchanges)
    return [transcript.model_dump_json().encode() + b"\n"]


def transcript_of(path: Path, replay: Replay) -> Transcript:
    """The transcript of a game. If a resumed match played it again, the later one is that of the log."""
    games = (TRANSCRIPTS.read(path, line) for line in TRANSCRIPTS.lines(path))
    found = {(each.deal, *each.seating): each for each in games if each.replay == replay}
    if len(found) > 1:
        raise RallyError(f"{path} has several games just like this one: replay that file itself, with --line")
    if not found:
        raise RallyError(f"{path} has no transcript of this game")
    return found.popitem()[1]


def _shown(exchange: Exchange, systems: set[str]) -> Iterator[str]:
    """An exchange as indented lines. A system message is left out if it is in `systems`, and else added."""
    system = "".join(each.content for each in exchange.messages if each.role == "system")
    parts = {
        "system": "" if system in systems else system,
        "prompt": exchange.messages[-1].content,
        "reasoning": exchange.reasoning,
        "reply": exchange.reply,
        "finish": exchange.finish_reason or "",
        "read": exchange.action or f"no move, since {exchange.error}",
    }
    systems.add(system)
    for label, text in parts.items():
        for index, line in enumerate(text.splitlines()):
            yield f"    {'' if index else label:>9} | {printable(line)}".rstrip()
