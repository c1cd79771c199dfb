"""What is to be played, and the unit of work: a block of deals, for every lineup, in every rotation.

A lineup is a choice of as many bots as there are seats. A report calls it a table.
"""

import copy
import functools
import math
import threading
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
from threadpoolctl import ThreadpoolController

from rally_agents.arena.matches.log import GameKey, lines_for
from rally_agents.arena.matches.openings import Opening, openings_for
from rally_agents.arena.matches.playing import Fixture, Result, play_games
from rally_agents.arena.matches.recording import Recording
from rally_agents.arena.matches.sealing import deal_seed
from rally_agents.arena.matches.transcripts import transcript_lines
from rally_agents.arena.matches.verdicts import judge_game
from rally_agents.bots.base import seat_seed
from rally_agents.bots.judge import Judge
from rally_agents.bots.loading import load_player
from rally_agents.bots.player import Player
from rally_env import RallyError, Replay, Variant
from rally_env.support.checks import check_memory

DEALS_A_BLOCK, MOST_GAMES_A_BLOCK = 128, 4096
"""These do not depend on the number of workers, since a bot's rounding may depend on the size of a batch."""
MAX_BOTS, MAX_TABLES = 256, 50_000
_BYTES_A_GAME = 3000


class Lines(NamedTuple):
    """What some finished games add to the log, and to the file of transcripts."""

    log: list[bytes]
    transcripts: list[bytes]


Write = Callable[[Lines], None]


class Block(NamedTuple):
    deals: range
    seatings: np.ndarray  # deals × games a deal × players: the bot in each seat
    results: list[Result]  # in the same order, without their moves
    replays: list[tuple[str, Replay]]
    lines: list[Lines]  # unless they have been written
    judged: list[np.ndarray]  # what `judge_game` gives for each result, if there is a judge
    plays: list[int]  # a checksum of each result's moves, if the game has no chance


@dataclass
class Match:
    """The bots and settings of a match. If it is sealed, each game of a "deal" is dealt anew.

    In a game with no chance, the games of a deal share an opening, even if the match is sealed.
    """

    variant: Variant
    bots: list[Player]
    names: list[str]
    seed: int
    move_time: float | None = None
    recording: Recording | None = None
    is_sealed: bool = False
    is_logged: bool = False
    yardsticks: Sequence[int] = ()
    """The entrants that are the game's own `greedy`, at which the ratings have their zero."""
    is_transcribed: bool = False
    judge: Judge | None = None
    varies_openings: bool = True
    sequel: tuple[int, int] | None = None
    """In a sealed match that goes on after its seed was told: the number of games until then, and the
    secret for the rest."""

    def __post_init__(self) -> None:
        self.lineups = list(combinations(range(len(self.bots)), self.variant.players))
        openings = openings_for(self.variant, self.seed)
        self.openings: Sequence[Opening] = openings if self.varies_openings or not openings else [()]
        """Those that the deals take in turn; none if the game has chance."""

    @property
    def games_a_deal(self) -> int:
        return len(self.lineups) * self.variant.players

    @property
    def at_once(self) -> int | None:
        """The most blocks that may be under way, if some bot sets a limit."""
        return min((bot.at_once for bot in self.bots if bot.at_once), default=None)

    def blocks(self, deals: int, may_stop_early: bool = False) -> Iterator[range]:
        """Bots that move one game at a time are slow, and get one deal a block. Quick ones get ever more,
        since most of a small block's time goes on its last few games."""
        size = most = DEALS_A_BLOCK if all(bot.needs.observation for bot in self.bots) else 1
        if all(bot.is_quick for bot in self.bots) and not (may_stop_early or self.move_time):
            games = self.variant.engine.fewer(MOST_GAMES_A_BLOCK)
            most = max(size, min(games // self.games_a_deal, deals // 4))
        first = 0
        while first < deals:
            yield range(first, min(first + size, deals))
            first, size = first + size, min(4 * size, most)

    def numbers(self, deals: range) -> range:
        """The values of `Fixture.deal` in a block of deals."""
        each = self.games_a_deal if self.is_sealed else 1
        return range(deals.start * each, deals.stop * each)

    def play(
        self,
        deals: range,
        known: Mapping[GameKey, Result] | None = None,
        write: Write | None = None,
        halt: threading.Event | None = None,
    ) -> Block:
        """Play a block's games that are not `known`. Log lines go to `write` if given, and else into the
        block."""
        for bot in self.bots:
            bot.prepare()
        keep_moves = any((self.is_logged, self.is_transcribed, self.recording, self.judge, self.openings))
        games: list[tuple[Fixture, Result]] = []
        lines: list[Lines] = []
        with one_blas_thread():
            for lineup in range(len(self.lineups)):
                for fixtures in self._groups(self._fixtures(lineup, deals)):
                    results = [(known or {}).get((each.deal, *each.seating)) for each in fixtures]
                    fresh: list[Any] = results
                    if None in results:
                        fresh = play_games(fixtures, self.bots, self.move_time, halt, keep_moves)
                    played = list(zip(fixtures, results, fresh, strict=True))
                    games += [(fixture, old or new) for fixture, old, new in played]
                    if self.is_logged or self.is_transcribed:
                        (write or lines.append)(
                            self._lines([(each, new) for each, old, new in played if not old])
                        )
            games.sort(key=lambda game: game[0].deal)
            judged = [judge_game(self.judge, *game) for game in games] if self.judge else []
        seatings = np.reshape([fixture.seating for fixture, _ in games], (len(deals), self.games_a_deal, -1))
        replays = self.recording.choose(games, self.names) if self.recording else []
        plays = [zlib.crc32(str(each.moves).encode()) for _, each in games] if self.openings else []
        endings = [each._replace(moves=[]) if each.moves else each for _, each in games]
        return Block(deals, seatings, endings, replays, lines, judged, plays)

    def fixtures(self, number: int) -> list[Fixture]:
        """Return the games whose `Fixture.deal` is this number."""
        deal, place = divmod(number, self.games_a_deal if self.is_sealed else 1)
        lineups = [place // self.variant.players] if self.is_sealed else range(len(self.lineups))
        games = (game for lineup in lineups for game in self._fixtures(lineup, range(deal, deal + 1)))
        return [game for game in games if game.deal == number]

    def _lines(self, games: list[tuple[Fixture, Result]]) -> Lines:
        """The lines of the games that have just ended. A language model has played only one of them."""
        log = lines_for(games, self.variant, self.names) if self.is_logged else []
        chats = (line for game in games for line in transcript_lines(*game, self.bots, self.names))
        return Lines(log, list(chats) if self.is_transcribed else [])

    def _fixtures(self, lineup: int, deals: range) -> list[Fixture]:
        """A lineup's games. Each deal has its own order of seats, so that no bot always follows the same
        one."""
        fixtures, bots, players = [], self.lineups[lineup], self.variant.players
        for deal in deals:
            if self.is_sealed:
                first = deal * self.games_a_deal + lineup * players
                dealt = [self._deal(first + turn) for turn in range(players)]
            else:
                dealt = [self._deal(deal)] * players
            order = [bots[place] for place in np.argsort(dealt[0][-1])] if players > 2 else list(bots)
            opening = self.openings[deal % len(self.openings)] if self.openings else ()
            fixtures += [
                Fixture(number, self.variant, source, order[turn:] + order[:turn], seeds, opening)
                for turn, (number, source, seeds) in enumerate(dealt)
            ]
        return fixtures

    def _deal(self, number: int) -> tuple[int, tuple[int, int], list[int]]:
        seed = self.sequel[1] if self.sequel and number >= self.sequel[0] else self.seed
        source = (deal_seed(seed, number), 0) if self.is_sealed else (seed, number)
        seeds = [seat_seed(seed, number, seat) for seat in range(self.variant.players)]
        return number, source, seeds

    def _groups(self, fixtures: list[Fixture]) -> list[list[Fixture]]:
        """Group a lineup's games into one batch if its bots allow that, and else leave each alone."""
        can_batch = all(self.bots[bot].needs.observation for bot in fixtures[0].seating)
        is_batch = can_batch and len(fixtures) > self.variant.players
        return [fixtures] if is_batch else [[each] for each in fixtures]


def entrants(variant: Variant, entries: Iterable[Any]) -> list[Player]:
    """Load the bots. One that remembers a single game at a time is copied if it enters twice."""
    players: list[Player] = []
    for player in (load_player(entry, variant) for entry in entries):
        is_shared = player.needs.memory and any(player.bot is other.bot for other in players)
        players.append(copy.deepcopy(player) if is_shared and not player.needs.observation else player)
    return players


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
