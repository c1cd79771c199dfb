"""The registry of games."""

import functools
import importlib
from collections.abc import Mapping
from typing import Any

from rally_env.engine import Engine, Variant
from rally_env.errors import InvalidPosition, InvalidRules, RallyError

GAMES = {"machbox": "machbox_v0", "rabbit": "rabbit_v0"}
"""Each game's name, which is also its folder's, and its id. A game is imported when first used."""


def find_engine(game: object) -> Engine:
    """The engine of a name, such as "machbox", or of an id, such as "machbox_v0"."""
    for name, game_id in GAMES.items():
        if isinstance(game, str) and game.strip().lower() in (name, game_id):
            return importlib.import_module(f"{__name__}.{name}").ENGINE
    raise RallyError(f"unknown game {game!r}; the games are {', '.join(GAMES)}")


def engine_of(position: object) -> Engine:
    if not isinstance(position, Mapping):
        raise InvalidPosition(f"a position is a JSON object, not {position!r:.60}")
    if "game" not in position:
        raise InvalidPosition("game: is required")
    try:
        return find_engine(position["game"])
    except RallyError as error:
        raise InvalidPosition(f"game: {error}") from None


def variant(game: str, /, **rules: Any) -> Variant:
    """A game under the given rule options, which are checked."""
    engine = find_engine(game)
    return bind(engine.id, engine.options.read(rules, InvalidRules))


@functools.lru_cache(maxsize=256)
def bind(game: str, options: Any) -> Variant:
    return Variant(find_engine(game), options)
