"""What is to be played, and the unit of work: a block of deals, at every table, in every rotation."""

import copy
import functools
import math
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
from threadpoolctl import ThreadpoolController

from rally_agents.arena.matches.log import GameKey, lines_for
from rally_agents.arena.matches.playing import Fixture, Result, play_in_batch, play_singly
from rally_agents.arena.matches.recording import Recording
from rally_agents.arena.matches.referee import Referee
from rally_agents.arena.matches.sealing import deal_seed
from rally_agents.bots.base import BaseBot, seat_seed
from rally_agents.bots.loading import bot_for, prepare
from rally_agents.bots.seating import moves_in_batches
from rally_env import Game, RallyError, Replay, Variant
from rally_env.support.checks import check_memory

DEALS_A_BLOCK, MOST_GAMES_A_BLOCK = 128, 4096
"""Blocks do not depend on the workers, since a bot's rounding may depend on a position's batch."""
MAX_BOTS, MAX_TABLES = 256, 50_000
_BYTES_A_GAME = 3000

Write = Callable[[list[bytes]], None]


class Block(NamedTuple):
    deals: range
    seatings: np.ndarray  # deals × games a deal × players: the bot in each seat
    results: list[Result]  # in the same order, without their moves
    replays: list[tuple[str, Replay]]
    lines: list[bytes]  # for the log, unless they have been written


@dataclass(frozen=True)
class Match:
    """In a sealed match, a "deal" is a set of games at every table in every rotation, each dealt anew."""

    variant: Variant
    bots: list[Any]
    names: list[str]
    seed: int
    move_time: float | None = None
    recording: Recording | None = None
    is_sealed: bool = False
    is_logged: bool = False
    tables: list[tuple[int, ...]] = field(init=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "tables", list(combinations(range(len(self.bots)), self.variant.players)))

    @property
    def games_a_deal(self) -> int:
        return len(self.tables) * self.variant.players

    @property
    def at_once(self) -> int | None:
        """The most blocks that may be under way, if some bot sets a limit."""
        return min(filter(None, map(_at_once, self.bots)), default=None)

    def blocks(self, deals: int, may_stop_early: bool = False) -> Iterator[range]:
        """Bots that move one game at a time are slow, and get one deal a block. Quick ones get ever more,
        since most of a small block's time goes on its last few games."""
        size = most = DEALS_A_BLOCK if all(map(moves_in_batches, self.bots)) else 1
        if all(getattr(bot, "is_quick", False) for bot in self.bots) and not (
            may_stop_early or self.move_time
        ):
            most = max(size, min(MOST_GAMES_A_BLOCK // self.games_a_deal, deals // 4))
        first = 0
        while first < deals:
            yield range(first, min(first + size, deals))
            first, size = first + size, min(4 * size, most)

    def numbers(self, deals: range) -> range:
        """What `Fixture.deal` runs through in a block."""
        each = self.games_a_deal if self.is_sealed else 1
        return range(deals.start * each, deals.stop * each)

    def play(
        self,
        deals: range,
        known: Mapping[GameKey, Result] | None = None,
        write: Write | None = None,
        halt: threading.Event | None = None,
    ) -> Block:
        """Those games that are not `known`. Their lines go to `write` as they end, or else into the block."""
        self._warm_up()
        games: list[tuple[Fixture, Result]] = []
        lines: list[bytes] = []
        with one_blas_thread():
            for table in range(len(self.tables)):
                for fixtures in self._groups(self._fixtures(table, deals)):
                    results = [(known or {}).get((each.deal, *each.seating)) for each in fixtures]
                    fresh: list[Any] = self._play_group(fixtures, halt) if None in results else results
                    played = list(zip(fixtures, results, fresh, strict=True))
                    games += [(fixture, old or new) for fixture, old, new in played]
                    if self.is_logged:
                        new_games = ((each, new) for each, old, new in played if not old)
                        (write or lines.extend)(lines_for(new_games, self.variant, self.names))
        games.sort(key=lambda game: game[0].deal)
        seatings = np.reshape([fixture.seating for fixture, _ in games], (len(deals), self.games_a_deal, -1))
        replays = self.recording.choose(games, self.names) if self.recording else []
        return Block(deals, seatings, [result._replace(moves=[]) for _, result in games], replays, lines)

    def _warm_up(self) -> None:
        """Compile, and let our own bots prepare, while no clock runs."""
        if self.move_time is not None:
            game = Game.deal(self.variant, 0)
            game.observation(), game.position(0)
        for bot in self.bots:
            prepare(bot_for(self.variant, bot), self.variant)

    def _fixtures(self, table: int, deals: range) -> list[Fixture]:
        """Each deal has its own order round the table, so that no bot always follows the same one."""
        fixtures, bots, players = [], self.tables[table], self.variant.players
        for deal in deals:
            if self.is_sealed:
                first = deal * self.games_a_deal + table * players
                dealt = [self._deal(first + turn) for turn in range(players)]
            else:
                dealt = [self._deal(deal)] * players
            order = [bots[place] for place in np.argsort(dealt[0][-1])] if players > 2 else list(bots)
            fixtures += [
                Fixture(number, self.variant, source, order[turn:] + order[:turn], seeds)
                for turn, (number, source, seeds) in enumerate(dealt)
            ]
        return fixtures

    def _deal(self, number: int) -> tuple[int, tuple[int, int], list[int]]:
        source = (deal_seed(self.seed, number), 0) if self.is_sealed else (self.seed, number)
        seeds = [seat_seed(self.seed, number, seat) for seat in range(self.variant.players)]
        return number, source, seeds

    def _groups(self, fixtures: list[Fixture]) -> list[list[Fixture]]:
        """A table's games as one batch, or each alone."""
        can_batch = all(moves_in_batches(self.bots[bot]) for bot in fixtures[0].seating)
        return (
            [fixtures]
            if can_batch and len(fixtures) > self.variant.players
            else [[each] for each in fixtures]
        )

    def _play_group(self, fixtures: list[Fixture], halt: threading.Event | None) -> list[Result]:
        def referee_for(bot: Any) -> Referee:
            return Referee(None if _at_once(bot) else self.move_time, halt)

        if len(fixtures) == 1:
            return [play_singly(fixtures[0], self.bots, referee_for)]
        return play_in_batch(fixtures, self.bots, referee_for, self.is_logged or self.recording is not None)


def _at_once(bot: Any) -> int | None:
    return bot.at_once if isinstance(bot, BaseBot) else None


def entrants(variant: Variant, entries: Iterable[Any]) -> list[Any]:
    """A bot that keeps state between moves is copied if it enters twice."""
    bots: list[Any] = []
    for bot in (bot_for(variant, entry) for entry in entries):
        is_shared = (
            not moves_in_batches(bot) and hasattr(bot, "reset") and any(bot is other for other in bots)
        )
        bots.append(copy.deepcopy(bot) if is_shared else bot)
    return bots


def check_size(variant: Variant, bots: int, deals: int) -> None:
    if bots > MAX_BOTS:
        raise RallyError(f"a match may have at most {MAX_BOTS} bots, not {bots:,}")
    if (tables := math.comb(bots, variant.players)) > MAX_TABLES:
        raise RallyError(
            f"{bots} bots make {tables:,} tables of {variant.players}; the limit is {MAX_TABLES:,}"
        )
    games = tables * variant.players * min(deals, DEALS_A_BLOCK)
    check_memory(f"a block of {games:,} games", games * _BYTES_A_GAME)


_thread_pools = functools.cache(ThreadpoolController)


def one_blas_thread() -> Any:
    return _thread_pools().limit(limits=1, user_api="blas")
