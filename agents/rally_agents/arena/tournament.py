"""A tournament from start to end."""

import contextlib
import copy
import warnings
from collections.abc import Callable, Mapping, Sequence
from numbers import Real
from pathlib import Path
from typing import Any

import rally_env
from rally_agents.arena.dispatch import Breakdown, play_blocks
from rally_agents.arena.match import Match, check_size
from rally_agents.arena.recording import Recording
from rally_agents.arena.statistics import SequentialTest
from rally_agents.arena.tally import Report, Tally
from rally_agents.bots.loading import bot_for, name_of
from rally_agents.bots.seating import moves_in_batches
from rally_env import RallyError, Variant
from rally_env.chance import checked_seed
from rally_env.checks import checked_count
from rally_env.registry import AnyGame

DEFAULT_GAMES = 1000
MOST_GAMES_UNDECIDED = 100_000


def run_arena(
    game: AnyGame,
    bots: Sequence[Any] | Mapping[str, Any],
    games: int | None = None,
    seed: int = 0,
    *,
    until_decided: bool = False,
    move_time: float | None = None,
    workers: int = 1,
    cluster: str | None = None,
    record: Recording | str | Path | None = None,
    on_progress: Callable[[int, int], None] | None = None,
    **rules: Any,
) -> Report:
    """Play at every table that the bots can make, on the same deals, with the seats rotated.

    Args:
        game: A name, an id or a `Variant`.
        bots: Objects, or whatever `load_bot` takes. A mapping gives them names.
        games: At each table; 1,000 by default.
        seed: Names the deals.
        until_decided: Stop a match of two bots once it is clear which is stronger.
        move_time: The seconds that a bot may take over a move before it forfeits the game.
        workers: Processes to play in.
        cluster: Or the address of a Dask scheduler.
        record: A folder for replays, or a `Recording`.
        on_progress: Gets the games played and planned.
        **rules: The game's options.

    Returns:
        The report, ready for JSON. After Ctrl-C, or with a warning after a failure of the workers, it
        covers the deals finished so far.

    Raises:
        RallyError: An argument will not do, or a bot cannot play at this table.
    """
    variant = rally_env.variant(game, **rules)
    if move_time is not None and not (isinstance(move_time, Real) and 0 < move_time < 1e6):
        raise RallyError(f"move_time must be a number of seconds above 0, not {move_time!r}")
    if until_decided and (len(bots), variant.players) != (2, 2):
        raise RallyError("a match until decided is between two bots, at a table of two")
    if games is None:
        games = MOST_GAMES_UNDECIDED if until_decided else DEFAULT_GAMES
    deals = -(-checked_count("games", games) // variant.players)
    recording = record if isinstance(record, Recording | None) else Recording(record)
    check_size(variant, len(bots), deals)
    if recording:
        recording.check_folder()
    match = Match(variant, *_entrants(variant, bots), checked_seed(seed), move_time, recording)
    tally, test, interrupted, failure = Tally(match), SequentialTest(), False, None
    recorded: list[str] = []
    blocks = play_blocks(
        match, match.blocks(deals, until_decided), checked_count("workers", workers), cluster
    )
    try:
        with contextlib.closing(blocks):
            for block in blocks:
                test.add(tally.add(block)[:, 0])
                recorded += recording.save(block.replays, already=len(recorded)) if recording else []
                if on_progress:
                    on_progress(tally.games, deals * match.games_a_deal)
                if until_decided and test.verdict != "undecided":
                    break
    except (KeyboardInterrupt, Breakdown) as stop:
        if not tally.games:
            raise
        interrupted, failure = True, str(stop) if isinstance(stop, Breakdown) else None
    if failure:
        warnings.warn(f"{failure}. The report covers the {tally.games:,} games before that", stacklevel=2)
    verdict = test.verdict if until_decided else None
    ending = {"verdict": verdict, "interrupted": interrupted, "failure": failure, "replays": recorded}
    return tally.report() | ending


def _entrants(variant: Variant, given: Sequence[Any] | Mapping[str, Any]) -> tuple[list[Any], list[str]]:
    if isinstance(given, str) or len(given) < variant.players:
        raise RallyError(
            f"{variant.players} seats need a list of at least {variant.players} bots; a name may repeat"
        )
    entries = list(given.values() if isinstance(given, Mapping) else given)
    bots: list[Any] = []
    for bot in (bot_for(variant, entry) for entry in entries):
        is_shared = (
            not moves_in_batches(bot) and hasattr(bot, "reset") and any(bot is other for other in bots)
        )
        bots.append(copy.deepcopy(bot) if is_shared else bot)
    return bots, list(map(str, given)) if isinstance(given, Mapping) else list(map(name_of, entries))
