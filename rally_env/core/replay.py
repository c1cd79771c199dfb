"""A game on file, to be played again exactly. docs/formats.md describes the JSON."""

import io
import os
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field

from rally_env.core.engine import Variant
from rally_env.core.game import Game, from_position
from rally_env.core.payoffs import forfeit_rewards
from rally_env.support.errors import IllegalAction, InvalidPosition, InvalidReplay
from rally_env.support.extras import require_extra
from rally_env.support.files import check_writable, has_keys, parse_json, read_text, write_atomically
from rally_env.support.schema import Model, Whole
from rally_env.support.stored import StoredFormat
from rally_env.support.text import printable

FORMAT = StoredFormat("replay", "version", "rally-replay")
GIF_FRAMES = 600
"""A longer game's GIF leaves moves out evenly."""


class Forfeit(Model):
    seat: Annotated[Whole, Field(ge=0)]
    cause: Literal["error", "time", "illegal"]
    detail: str = ""

    def rewards(self, variant: Variant) -> list[float]:
        """Each seat's reward. The seat that forfeits gets no more than the game's least."""
        return forfeit_rewards(variant, self.seat)


class Replay(Model):
    format: Literal["rally-replay"] = "rally-replay"
    version: Literal[1] = 1
    players: list[str] = Field(default_factory=list)
    start: dict[str, Any]
    chance: Annotated[str, Field(pattern="^[0-9a-fA-F]{16}$")]
    """The game's random stream at the start."""
    moves: list[str]
    checks: Annotated[str, Field(pattern="^([0-9a-fA-F]{2})*$")] | None = None
    """A byte for each move, which tells if it or its outcome has been changed."""
    forfeit: Forfeit | None = Field(default=None, exclude_if=lambda forfeit: forfeit is None)
    """Who gave the game up after the last move, and why."""

    @classmethod
    def of(cls, game: Game, players: Sequence[str] = (), forfeit: Forfeit | None = None) -> Self:
        """Record a game so far.

        Args:
            game: It may be unfinished.
            players: A name for each seat.
            forfeit: What ended a game that is unfinished.

        Returns:
            The replay.
        """
        again, checks = game.rewound(), ""
        start, chance = again.position(), f"{again._states['rng'][0]:016x}"
        for move in game.moves:
            again.play(move)
            checks += _check(again, move.strip().lower())
        return cls(
            players=list(map(printable, players)),
            start=start,
            chance=chance,
            moves=game.moves,
            checks=checks,
            forfeit=forfeit,
        )

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Read a file, and play it through to check it.

        Args:
            path: A file that `save` wrote.

        Returns:
            The replay.

        Raises:
            InvalidReplay: It is damaged, or a move has been changed.
        """
        text = read_text(Path(path))
        try:
            replay = cls.read(FORMAT.upgraded(parse_json(text, InvalidReplay), InvalidReplay), InvalidReplay)
            replay.game()
        except InvalidReplay as error:
            raise InvalidReplay(f"{path}: {error}") from None
        return replay

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write it as JSON, whole or not at all.

        Args:
            path: Any file that is there is replaced.

        Raises:
            RallyError: The file cannot be written.
        """
        write_atomically(Path(path), self.model_dump_json() + "\n")

    def games(self) -> Iterator[Game]:
        """One game, yielded at the start and after each move; `copy` it to keep a moment."""
        game = self._set_up()
        yield game
        for index, move in enumerate(self.moves):
            try:
                game.play(move := move.strip().lower())
            except IllegalAction as error:
                raise InvalidReplay(f"move {index + 1}: {error}") from None
            if self.checks is not None and self.checks[2 * index : 2 * index + 2].lower() != _check(
                game, move
            ):
                raise InvalidReplay(
                    f"move {index + 1}: {move!r}, or what came of it, is not what was recorded"
                )
            yield game
        if self.checks is not None and len(self.checks) > 2 * len(self.moves):
            raise InvalidReplay(
                f"move {len(self.moves) + 1}: is missing; {len(self.checks) // 2} were recorded"
            )
        if self.forfeit and (game.is_over or self.forfeit.seat >= game.players):
            raise InvalidReplay("forfeit: should name a seat, in a game that the moves do not finish")

    def game(self) -> Game:
        """The game after the last move."""
        *_, game = self.games()
        return game

    def rewards(self) -> list[float]:
        """Each seat's reward, taking a forfeit into account."""
        game = self.game()
        return self.forfeit.rewards(game.variant) if self.forfeit else game.rewards

    def who(self, seat: int) -> str:
        """A seat in words.

        Args:
            seat: Its number.

        Returns:
            Such as "seat 1 (greedy)".
        """
        return f"seat {seat}" + (f" ({printable(self.players[seat])})" if seat < len(self.players) else "")

    def narrate(self) -> Iterator[str]:
        """Each move in words, under a heading for each turn."""
        game, turn = self.game().rewound(), None
        for move in self.moves:
            if game.turn != turn:
                turn = game.turn
                yield f"Round {turn // game.players + 1}, {self.who(game.to_move)}:"
            yield "  " + game.play(move.strip().lower()).in_review().words
        if forfeit := self.forfeit:
            yield f"A forfeit by {self.who(forfeit.seat)}; {forfeit.cause}: {printable(forfeit.detail)}"

    def save_gif(self, path: str | os.PathLike[str], seconds_a_move: float = 0.4) -> None:
        """Draw it as an animation. This needs the `render` extra.

        Args:
            path: Any file that is there is replaced, unless it holds a replay.
            seconds_a_move: How long each picture stays.

        Raises:
            RallyError: The file cannot be written.
        """
        require_extra("render", "pygame", "PIL")
        from PIL import Image

        check_writable(Path(path), is_ours=lambda file: not has_keys(file, "start", "chance", "moves"))
        stride = len(self.moves) // GIF_FRAMES + 1
        first, *rest = (
            Image.fromarray(game.picture()).quantize(dither=Image.Dither.NONE)
            for number, game in enumerate(self.games())
            if number % stride == 0 or number == len(self.moves)
        )
        pauses = [round(seconds_a_move * 1000)] * len(rest) + [3000]
        first.save(
            gif := io.BytesIO(),
            "GIF",
            save_all=True,
            append_images=rest,
            duration=pauses if rest else 3000,
            loop=0,
        )
        write_atomically(Path(path), gif.getvalue())

    def _set_up(self) -> Game:
        try:
            game = from_position(self.start, seed=0)
        except InvalidPosition as error:
            raise InvalidReplay(f"start: {error}") from None
        game._states["rng"] = int(self.chance, 16)
        return Game(game.variant, game._states)


def _check(game: Game, move: str) -> str:
    """A one-byte checksum of a move and its outcome. It uses no floats, so every machine agrees on it."""
    facts = f"{move} {game.turn} {game.is_over} {game._states['rng'][0]} {game.legal_actions()}"
    return f"{zlib.crc32(facts.encode()) & 0xFF:02x}"
