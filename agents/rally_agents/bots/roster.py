"""The bots that can be loaded by a plain name, such as `greedy`. All versions of a game share them."""

import importlib
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from typing import Any

from rally_agents.bots.base import RandomBot
from rally_agents.bots.errors import BotError
from rally_agents.bots.games.offer import Offer
from rally_agents.bots.networks.shipped import Level
from rally_agents.bots.search import TreeSearch
from rally_agents.zoo import GameLike, loaded
from rally_env.core.registry import BUILT_IN, AnyGame, find_engine, variant

YARDSTICK = "greedy"
BUILT_IN_PREFIX = "builtin:"
"""Before a name, this says that no file of that name is meant."""
LEVELS = {"ppo": "hard", "easy": "easy", "medium": "medium", "hard": "hard"}

_registered: defaultdict[str, dict[str, Callable[[], Any]]] = defaultdict(dict)


def register_bot(game: GameLike, name: str, make: Callable[[], Any]) -> None:
    """Give a game a bot that can be named as the built-in ones are.

    Args:
        game: Any version of the game.
        name: A bot called `greedy` becomes the default opponent and the arena's anchor. One called `search`
            replaces the tree search that every registered game has.
        make: Returns a new bot; a class will do.

    Raises:
        BotError: The game has a built-in bot of that name.
    """
    game = loaded(game)
    family, name = find_engine(game).name, name.strip().lower()
    is_replaceable = name in _registered[family] or built_in_bots(game).get(name) is TreeSearch
    if name in built_in_bots(game) and not is_replaceable:
        raise BotError(f"{family} has a bot called {name!r} already")
    _registered[family][name] = make


def registered_bots(game: AnyGame) -> dict[str, Callable[[], Any]]:
    """Return what `register_bot` has been given for a game."""
    return dict(_registered[find_engine(game).name])


def built_in_bots(game: AnyGame) -> dict[str, Callable[[], Any]]:
    """Return the function that makes each of a game's named bots, registered ones included."""
    family, bots = find_engine(game).name, dict[str, Callable[[], Any]](random=RandomBot)
    if family in BUILT_IN:
        offer = offer_of(game)
        bots |= offer.bots
        bots |= {name: partial(_level, level, game, offer) for name, level in LEVELS.items()}
    bots.setdefault("search", TreeSearch)
    return bots | _registered[family]


def is_built_in_name(name: str, game: AnyGame | None = None) -> bool:
    """Whether this game, or by default any game, has a bot of this name."""
    known = [built_in_bots(game)] if game else [*map(built_in_bots, BUILT_IN), *_registered.values()]
    return any(name.strip().lower().removeprefix(BUILT_IN_PREFIX) in bots for bots in known)


def is_yardstick(bot: Any, game: AnyGame) -> bool:
    """Whether an object, or a name without its label, is the game's own `greedy`."""
    make = built_in_bots(game).get(YARDSTICK)
    if isinstance(bot, str):
        return make is not None and bot.strip().lower().removeprefix(BUILT_IN_PREFIX) == YARDSTICK
    return type(getattr(bot, "__wrapped__", bot)) is make


def default_opponent(game: AnyGame) -> str:
    return YARDSTICK if YARDSTICK in built_in_bots(game) else "random"


def offer_of(game: AnyGame) -> Offer:
    """What a built-in game offers. Its folder is imported when it is first asked for."""
    return importlib.import_module(f"{__package__}.games.{find_engine(game).name}").OFFER


def _level(level: str, game: AnyGame, offer: Offer) -> Level:
    return Level(level, variant(game), offer.pick)
