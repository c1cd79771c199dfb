"""Bots' games as training data. The games are played or read from a log, and each format has a writer."""

import os
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from rally_agents.bots.credentials import redacted
from rally_agents.bots.external.prompts import Prompter
from rally_agents.collecting.chats import write_chats
from rally_agents.collecting.metadata import require_minari
from rally_agents.collecting.playing import GAMES_A_BLOCK, Played, Source, from_bots
from rally_agents.collecting.reading import Decisions, read_dataset
from rally_agents.zoo import GameLike, load_game, loaded
from rally_env import RallyError
from rally_env.core.chance import checked_seed
from rally_env.support.checks import checked_count
from rally_env.support.outputs import sparing_inputs

__all__ = ["Decisions", "collect", "read_dataset"]

FORMATS = ("minari", "chat")
DEFAULT_GAMES = 1000


@sparing_inputs()
def collect(
    game: GameLike,
    bots: Sequence[Any] = (),
    games: int | None = None,
    out: str | os.PathLike[str] | None = None,
    *,
    format: str = "minari",
    log: str | os.PathLike[str] | None = None,
    seed: int | None = 0,
    only: str | None = None,
    on_progress: Callable[[int, int], None] | None = None,
    **options: Any,
) -> int:
    """Write the decisions that bots make, or made in a logged match. If stopped, it keeps whole games.

    Args:
        game: What `load_game` takes.
        bots: Objects, or whatever `load_bot` takes. They fill the seats in turn, moving on one each game.
        games: How many to play, each on a new deal; 1,000 by default. Of a log, by default all.
        out: The folder of a dataset, or the file of chats. One that has something in it is refused.
        format: "minari", an episode for each seat, which needs the `minari` extra; or "chat", a line of JSON
            with `messages` for each decision. Both leave out moves that had no alternative.
        log: An arena's log, to take the games and their rules from, in place of `bots`.
        seed: Names the deals and the bots' own chance. No seed gives the deals of a match.
        only: The name or label of the bot whose decisions to keep. By default all are kept.
        on_progress: Gets the games done and planned.
        **options: The game's, with the kind of `observation` for a dataset; and for chats `system`,
            `history` and `constrain`, as `Prompter` has them.

    Returns:
        The number of decisions written.

    Raises:
        RallyError: An argument will not do, a bot cannot play under these rules, the log is damaged,
            or there is no decision to write.
    """
    if format not in FORMATS:
        raise RallyError(f"format: should be {' or '.join(FORMATS)}, not {format!r}")
    if out is None:
        raise RallyError("out: is required")
    if isinstance(bots, str) or bool(bots) == (log is not None):
        raise RallyError("bots: should be a list of at least one bot, or else be left out for a log")
    prompter = Prompter.read({key: options.pop(key) for key in Prompter.model_fields if key in options})
    if format != "chat" and prompter != Prompter():
        raise RallyError("system, history and constrain are for the format chat")
    only = only and redacted(only)
    games = None if games is None else checked_count("games", games)
    block = 1 if format == "chat" else GAMES_A_BLOCK  # a game's chats take long enough to be saved alone
    if log is None:
        variant, games = load_game(game, **options), games or DEFAULT_GAMES
        source = from_bots(variant, bots, games, checked_seed(seed), only, block, format == "minari")
    else:
        from rally_agents.collecting.logs import from_log  # only now: the arena is slow to import

        source = from_log(
            Path(log),
            loaded(game),
            options,
            games,
            only,
            block,
        )
    source = source._replace(blocks=_reporting(source, on_progress))
    source.variant.engine.check_repeats(source.variant, "collecting")
    if format == "chat":
        source.variant.engine.check_compiled("a chat")
        written = write_chats(source, Path(out), prompter)
    else:
        require_minari()
        from rally_agents.collecting.storage import write_dataset  # only now: it needs the extra

        written = write_dataset(source, Path(out))
    if not written:
        raise RallyError(
            f"there are no decisions to write to {out}: the games were forfeited, or left no choice"
        )
    return written


def _reporting(source: Source, on_progress: Callable[[int, int], None] | None) -> Iterator[list[Played]]:
    """Pass the blocks on, and report each once it has been written."""
    for block in source.blocks:
        yield block
        if on_progress and block:
            on_progress(block[-1].number + 1, source.games)
