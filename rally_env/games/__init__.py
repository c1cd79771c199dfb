"""The built-in games. Each registers itself as a game from outside would."""

from typing import Any

from rally_env.engine import Variant
from rally_env.registry import GAMES, engine_of, find_engine, variant

__all__ = ["GAMES", "bind", "engine_of", "find_engine", "variant"]


def bind(game: str, options: Any) -> Variant:
    """Pickles from rally-env 0.1 name this."""
    return find_engine(game).variant(options)
