"""What is to be played, and the unit of work: a block of deals, at every table, in every rotation."""

import functools
import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
from threadpoolctl import ThreadpoolController

from rally_agents.arena.playing import Fixture, Result, play_in_batch, play_singly
from rally_agents.arena.recording import Recording
from rally_agents.arena.referee import Referee
from rally_agents.bots.base import seat_seed
from rally_agents.bots.loading import bot_for, prepare
from rally_agents.bots.seating import moves_in_batches
from rally_env import Game, RallyError, Replay, Variant
from rally_env.checks import check_memory

DEALS_A_BLOCK, MOST_GAMES_A_BLOCK = 128, 4096
"""Blocks do not depend on the workers, since a bot's rounding may depend on a position's batch."""
MAX_BOTS, MAX_TABLES = 256, 50_000
_BYTES_A_GAME = 1500


class Block(NamedTuple):
    deals: range
    seatings: np.ndarray  # deals × games a deal × players: the bot in each seat
    results: list[Result]  # in the same order
    clocks: np.ndarray  # bots × (seconds, moves)
    replays: list[tuple[str, Replay]]


@dataclass(frozen=True)
class Match:
    variant: Variant
    bots: list[Any]
    names: list[str]
    seed: int
    move_time: float | None = None
    recording: Recording | None = None
    tables: list[tuple[int, ...]] = field(init=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "tables", list(combinations(range(len(self.bots)), self.variant.players)))

    @property
    def games_a_deal(self) -> int:
        return len(self.tables) * self.variant.players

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

    def play(self, deals: range) -> Block:
        self._warm_up()
        referees = [Referee(self.move_time) for _ in self.bots]
        games: list[tuple[Fixture, Result]] = []
        with _thread_pools().limit(limits=1, user_api="blas"):
            for table in self.tables:
                fixtures = self._fixtures(table, deals)
                games += zip(fixtures, self._play_table(fixtures, referees), strict=True)
        games.sort(key=lambda game: game[0].deal)
        seatings = np.reshape([fixture.seating for fixture, _ in games], (len(deals), self.games_a_deal, -1))
        return Block(
            deals,
            seatings,
            [result._replace(actions=[]) for _, result in games],
            np.array([(referee.seconds, referee.moves) for referee in referees]),
            self.recording.choose(games, self.names) if self.recording else [],
        )

    def _warm_up(self) -> None:
        """Compile, and let our own bots prepare, while no clock runs."""
        if self.move_time is not None:
            game = Game.deal(self.variant, 0)
            game.observation(), game.position(0)
        for bot in self.bots:
            prepare(bot_for(self.variant, bot), self.variant)

    def _fixtures(self, table: tuple[int, ...], deals: range) -> list[Fixture]:
        """Each deal has its own order round the table, so that no bot always follows the same one."""
        fixtures = []
        for deal in deals:
            start = Game.deal(self.variant, self.seed, deal)
            seeds = [seat_seed(self.seed, deal, seat) for seat in range(len(table))]
            order = [table[place] for place in np.argsort(seeds)] if len(table) > 2 else list(table)
            fixtures += [
                Fixture(deal, start, order[turn:] + order[:turn], seeds) for turn in range(len(table))
            ]
        return fixtures

    def _play_table(self, fixtures: list[Fixture], referees: list[Referee]) -> list[Result]:
        can_batch = all(moves_in_batches(self.bots[bot]) for bot in fixtures[0].seating)
        if can_batch and len(fixtures) > self.variant.players:
            return play_in_batch(fixtures, self.bots, referees, keep_actions=self.recording is not None)
        return [play_singly(fixture, self.bots, referees) for fixture in fixtures]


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
