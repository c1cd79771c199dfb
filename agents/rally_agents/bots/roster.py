"""The bots that each game has by name. They serve all of its versions."""

import importlib
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from typing import Any

from rally_agents.bots.base import BotError, RandomBot
from rally_env.core.registry import BUILT_IN, AnyGame, find_engine

YARDSTICK = "greedy"
LEVELS = {"ppo": "hard", "easy": "easy", "medium": "medium", "hard": "hard"}

_registered: defaultdict[str, dict[str, Callable[[], Any]]] = defaultdict(dict)


def register_bot(game: AnyGame, name: str, make: Callable[[], Any]) -> None:
    """Give a game a bot that can be named as the built-in ones are.

    Args:
        game: Any version of the game.
        name: A bot called `greedy` becomes the default opponent and the arena's anchor.
        make: Returns a new bot; a class will do.

    Raises:
        BotError: The game has a built-in bot of that name.
    """
    family, name = find_engine(game).name, name.strip().lower()
    if name in built_in_bots(game) and name not in _registered[family]:
        raise BotError(f"{family} has a bot called {name!r} already")
    _registered[family][name] = make


def built_in_bots(game: AnyGame) -> dict[str, Callable[[], Any]]:
    family, bots = find_engine(game).name, dict[str, Callable[[], Any]](random=RandomBot)
    if family in BUILT_IN:
        module = bots_module(game)
        bots |= module.BOTS | {name: partial(module.SHIPPED, level, game) for name, level in LEVELS.items()}
    return bots | _registered[family]


def default_opponent(game: AnyGame) -> str:
    return YARDSTICK if YARDSTICK in built_in_bots(game) else "random"


def bots_module(game: AnyGame) -> Any:
    """Of a built-in game."""
    return importlib.import_module(f"{__package__}.games.{find_engine(game).name}")
