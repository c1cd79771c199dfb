"""Playing the games that are to be collected, and noting each move's probabilities."""

import hashlib
import warnings
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from typing import Any, NamedTuple

import numpy as np

from rally_agents.bots.asking import Actions, Request
from rally_agents.bots.base import seat_seed
from rally_agents.bots.errors import NoLegalAnswer, blamed_on
from rally_agents.bots.kernels import NO_ACTION
from rally_agents.bots.loading import load_player
from rally_agents.bots.naming import name_of
from rally_agents.bots.player import Player
from rally_agents.bots.policies import act_with_probabilities
from rally_agents.bots.runner import Runner
from rally_agents.bots.single import SingleGame
from rally_env import Batch, Game, RallyError, Variant

GAMES_A_BLOCK = 256


class Played(NamedTuple):
    """A finished game."""

    number: int
    """Its place in the collection, from 0."""
    deal: tuple[int, int]
    """The seed and the number that `Game.deal` takes."""
    moves: Actions
    bots: dict[int, str]
    """The name of the bot in each seat whose decisions are wanted."""
    opening: int = 0
    """How many of the first moves were drawn, and not chosen by a bot."""
    probabilities: np.ndarray | None = None
    """Moves × actions, with a row of zeros where the bot gave none."""


class Source(NamedTuple):
    """Games to collect. They are played or read only as `blocks` is iterated."""

    variant: Variant
    names: list[str]
    games: int
    blocks: Iterable[list[Played]]
    has_secret_seed: bool = False
    """Whether the seed of its deals is one that other games may use too, and that no dataset must tell."""


def deal_seed(seed: int) -> int:
    """What a collection deals from. Hashed, so that no match tests a learner on the games it learnt from."""
    return int.from_bytes(hashlib.sha256(f"collection {seed}".encode()).digest()[:8])


def from_bots(
    variant: Variant,
    bots: Sequence[Any],
    games: int,
    seed: int,
    only: str | None,
    block: int,
    with_probabilities: bool,
) -> Source:
    """Games of these bots, `block` at a time if all of them can move in many games at once."""
    names = list(map(name_of, bots))
    check_only(only, names)

    def blocks() -> Iterator[list[Played]]:
        players = [load_player(bot, variant) for bot in bots]
        table = _Table(variant, players, names, deal_seed(seed), only, with_probabilities)
        size = block if all(player.needs.observation for player in players) else 1
        for first in range(0, games, size):
            yield table.play(range(first, min(first + size, games)))

    return Source(variant, names, games, blocks())


def check_only(only: str | None, names: list[str]) -> None:
    if only not in (None, *names):
        raise RallyError(f"only: should be one of {', '.join(names)}, not {only!r}")


def wanted_seats(names: Iterable[str], only: str | None) -> dict[int, str]:
    return {seat: name for seat, name in enumerate(names) if only in (None, name)}


@dataclass(frozen=True)
class _Table:
    variant: Variant
    players: list[Player]
    names: list[str]
    seed: int
    only: str | None
    with_probabilities: bool

    def play(self, numbers: range) -> list[Played]:
        """Games without chance get varied openings. One that a bot forfeits is left out, with a warning."""
        from rally_agents.arena.matches.openings import openings_for  # only now: it is slow to import

        series = openings_for(self.variant, self.seed, for_dataset=True) or [()]
        openings = [series[number % len(series)] for number in numbers]
        runner = self._seated(numbers)
        try:
            moves = list(runner.play_out(openings))
        except NoLegalAnswer as error:
            if len(numbers) > 1:  # the error does not tell which of the games it was
                return [game for number in numbers for game in self.play(range(number, number + 1))]
            warnings.warn(
                f"game {numbers[0] + 1} is left out, since {runner.mover} forfeits: {error}", stacklevel=1
            )
            return []
        seatings = ([self.names[holder] for holder in holders] for holders in runner.holders.tolist())
        return [
            Played(
                number, (self.seed, number), actions, wanted_seats(seating, self.only), len(opening), policy
            )
            for number, seating, opening, (actions, policy) in zip(
                numbers, seatings, openings, moves, strict=True
            )
        ]

    def _seated(self, numbers: range) -> "_Recorder":
        if len(numbers) == 1:
            games: Any = SingleGame(Game.deal(self.variant, self.seed, numbers[0]))
        else:
            seen = self.variant.observing(self.players[0].needs.observation)
            games = Batch.deal(seen, [self.seed] * len(numbers), numbers)
        runner, seats = _Recorder(games, self), range(self.variant.players)
        for slot, number in enumerate(numbers):
            holders = [(seat + number) % len(self.players) for seat in seats]
            runner.seat(slot, holders, [seat_seed(self.seed, number, seat) for seat in seats])
        return runner


class _Recorder(Runner):
    """A runner that keeps the moves, and the probabilities of the bots whose decisions are wanted."""

    def __init__(self, games: Any, table: _Table) -> None:
        super().__init__(games, table.players, getattr(games, "history", tuple))
        self._table, self.mover = table, ""
        self._probabilities = np.zeros(games.masks.shape, np.float32)

    def ask(self, player: Player, request: Request) -> Actions:
        table, slot = self._table, request.slots[0]
        self.mover = table.names[self.holders[slot, self.games.to_move[slot]]]
        with blamed_on(self.mover):
            if not (table.with_probabilities and table.only in (None, self.mover)):
                return player.act(request)
            actions, self._probabilities[request.slots] = act_with_probabilities(player, request)
            return actions

    def play_out(self, openings: Sequence[Sequence[int]]) -> Iterator[tuple[Actions, np.ndarray]]:
        """Play the games from these openings, and then yield each one's moves and their probabilities."""
        steps = [(np.zeros(0, int), np.zeros(0, int), self._probabilities[:0])]
        for actions in self._steps(openings):
            moved = np.flatnonzero(actions != NO_ACTION)
            steps.append((moved, actions[moved], self._probabilities[moved]))
            self._probabilities[moved] = 0
        slots, actions, probabilities = map(np.concatenate, zip(*steps, strict=True))
        ends = np.bincount(slots, minlength=len(self.holders)).cumsum()
        for rows in np.split(slots.argsort(kind="stable"), ends[:-1]):
            yield actions[rows], probabilities[rows]

    def _steps(self, openings: Sequence[Sequence[int]]) -> Iterator[Actions]:
        for actions in np.array(list(zip_longest(*openings, fillvalue=NO_ACTION))):
            self.games.step(actions, actions != NO_ACTION)
            yield actions
        while step := self.step():
            yield step.actions
