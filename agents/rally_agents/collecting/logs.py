"""Taking the games that are to be collected from an arena's log."""

import warnings
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

import rally_env
from rally_agents.arena.matches.auditing import check_line
from rally_agents.arena.matches.log import Entry, at_line, entries_in
from rally_agents.arena.matches.playing import Fixture
from rally_agents.arena.matches.sealing import GUESSABLE
from rally_agents.collecting.playing import Played, Source, check_only, wanted_seats
from rally_env import RallyError, Variant
from rally_env.core.registry import AnyGame, find_engine
from rally_env.support.ids import split_id
from rally_env.support.outputs import note_inputs


def from_log(
    path: Path, game: AnyGame, options: dict[str, Any], games: int | None, only: str | None, block: int
) -> Source:
    """The log's first `games` games. Those that were forfeited are left out, with a warning."""
    note_inputs(path)
    if not path.is_file():
        raise RallyError(f"there is no log {path}")
    first, names, count, forfeits, has_one_seed = None, dict[str, None](), 0, 0, True
    for _, entry in islice(entries_in(path), games):
        first, count, forfeits = first or entry, count + 1, forfeits + bool(entry.forfeit)
        names |= dict.fromkeys(entry.players)
        has_one_seed &= entry.deal_seed == first.deal_seed
    if first is None:
        raise RallyError(f"{path} holds no games")
    variant = _variant(path, first, game, options)
    check_only(only, list(names))
    if forfeits:
        warnings.warn(f"{forfeits:,} of {count:,} games were forfeited, and are left out", stacklevel=1)
    played = _played(path, variant, count, only)
    blocks = iter(lambda: list(islice(played, block)), [])
    return Source(variant, list(names), count, blocks, has_one_seed and int(first.deal_seed, 16) >= GUESSABLE)


def _variant(path: Path, entry: Entry, game: AnyGame, options: dict[str, Any]) -> Variant:
    """The log's own rules. What the caller says of the game and its rules must agree with them."""
    logged = find_engine(entry.game).variant(entry.rules)
    is_bare_name = split_id(game) == (logged.engine.name, None)
    if not is_bare_name and find_engine(game).id != logged.engine.id:
        raise RallyError(f"{path} is a log of {logged.engine.id}, not {find_engine(game).id}")
    asked = rally_env.variant(game if isinstance(game, Variant) else logged, **options)
    if changed := [
        key for key in logged.rules | asked.rules if logged.rules.get(key) != asked.rules.get(key)
    ]:
        raise RallyError(f"a log keeps its own rules, but {path} has another {' and '.join(changed)}")
    return asked


def _played(path: Path, variant: Variant, count: int, only: str | None) -> Iterator[Played]:
    """Each line is checked by playing its moves, which must lead to the result that it gives."""
    for number, (line, entry) in enumerate(islice(entries_in(path), count)):
        deal, bots = (int(entry.deal_seed, 16), entry.deal_number), wanted_seats(entry.players, only)
        if entry.forfeit or not bots:
            continue
        with at_line(path, line):
            if len(entry.players) != variant.players:
                raise RallyError(f"players: should be {variant.players} names")
            if unknown := set(entry.moves).difference(variant.action_indices):
                raise RallyError(f"moves: {min(unknown)!r:.60} is not one of the game's numbered actions")
            check_line(
                vars(entry),
                Fixture(entry.deal, variant, deal, list(range(variant.players)), []),
                entry.players,
            )
        moves = np.array([variant.action_indices[move] for move in entry.moves], int)
        yield Played(number, deal, moves, bots, entry.opening)
