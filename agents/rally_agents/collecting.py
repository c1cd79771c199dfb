"""Bots' games as training data. `collect` plays the games, and a function for each format writes them."""

import json
import os
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import rally_env
from rally_agents.bots.base import NoLegalAnswer, blamed_on, seat_seed
from rally_agents.bots.external.prompts import Prompter
from rally_agents.bots.loading import load_player
from rally_agents.bots.naming import name_of
from rally_agents.bots.player import Player
from rally_agents.bots.runner import Runner
from rally_agents.bots.single import History, SingleGame
from rally_env import Game, RallyError, Variant
from rally_env.core.chance import checked_seed
from rally_env.core.registry import AnyGame
from rally_env.support.checks import checked_count
from rally_env.support.outputs import check_outputs, sparing_inputs

FORMATS = ("chat",)


class Played(NamedTuple):
    """A finished game, and the seats whose decisions are wanted."""

    game: Game
    seats: list[int]


@sparing_inputs()
def collect(
    game: AnyGame,
    bots: Sequence[Any],
    games: int,
    out: str | os.PathLike[str],
    *,
    format: str,
    seed: int | None = 0,
    only: str | None = None,
    on_progress: Callable[[int, int], None] | None = None,
    **options: Any,
) -> int:
    """Play games and write the bots' decisions. A collection that is stopped keeps its finished games.

    Args:
        game: A name, an id or a `Variant`.
        bots: Objects, or whatever `load_bot` takes. They fill the seats in turn, moving on one each game.
        games: How many to play. Each is a new deal.
        out: The file to write. One that has something in it is refused.
        format: "chat", a line of JSON with `messages` for each decision that had an alternative.
        seed: Names the deals and the bots' own chance.
        only: The name or label of the bot whose decisions to keep. By default all are kept.
        on_progress: Gets the games played and planned.
        **options: The game's; and for chats `system`, `history` and `constrain`, as `Prompter` has them.

    Returns:
        The number of decisions written.

    Raises:
        RallyError: An argument will not do, or a bot cannot play under these rules.
    """
    if format not in FORMATS:
        raise RallyError(f"format: should be {' or '.join(FORMATS)}, not {format!r}")
    prompter = Prompter.read({key: options.pop(key) for key in Prompter.model_fields if key in options})
    variant, games = rally_env.variant(game, **options), checked_count("games", games)
    if isinstance(bots, str) or not bots:
        raise RallyError("bots: should be a list of at least one bot")
    names = list(map(name_of, bots))
    if only not in (None, *names):
        raise RallyError(f"only: should be one of {', '.join(names)}, not {only!r}")
    players = [load_player(bot, variant) for bot in bots]
    played = _play(variant, players, names, only, games, checked_seed(seed), on_progress)
    return _write_chats(played, Path(out), prompter)


def _play(
    variant: Variant,
    players: list[Player],
    names: list[str],
    only: str | None,
    games: int,
    seed: int,
    on_progress: Callable[[int, int], None] | None,
) -> Iterator[Played]:
    """A game in which a bot gives no legal move is left out, with a warning."""
    seats = range(variant.players)
    for number in range(games):
        game, holders = Game.deal(variant, seed, number), [(seat + number) % len(players) for seat in seats]
        single = SingleGame(game)
        runner = Runner(single, players, single.history)
        runner.seat(0, holders, [seat_seed(seed, number, seat) for seat in seats])
        try:
            while not game.is_over:
                with blamed_on(mover := names[holders[game.to_move]]):
                    runner.step()
        except NoLegalAnswer as error:
            warnings.warn(f"game {number + 1} is left out, since {mover} forfeits: {error}", stacklevel=4)
        else:
            yield Played(game, [seat for seat in seats if only in (None, names[holders[seat]])])
        if on_progress:
            on_progress(number + 1, games)


def _write_chats(games: Iterable[Played], path: Path, prompter: Prompter) -> int:
    check_outputs(path)
    if path.is_file() and path.stat().st_size:
        raise RallyError(f"{path} is not empty: remove it, or write elsewhere")
    path.parent.mkdir(parents=True, exist_ok=True)
    written = 0
    with path.open("ab") as file:
        for played in games:
            lines = [json.dumps({"messages": chat}) + "\n" for chat in _chats(played, prompter)]
            file.write("".join(lines).encode())
            file.flush()
            written += len(lines)
    return written


def _chats(played: Played, prompter: Prompter) -> Iterator[list[dict[str, str]]]:
    """What an `llm:` player would have been asked at each decision, with the bot's move as the reply."""
    game, history = played.game.rewound(), History(played.game)
    for move in played.game.moves:
        if game.to_move in played.seats and len(game.legal_actions()) > 1:
            sentences = history.sentences(game) if prompter.history else ()
            question = prompter.messages(game.position(game.to_move), sentences)
            yield [*question, {"role": "assistant", "content": prompter.reply(move)}]
        game.play(move)
