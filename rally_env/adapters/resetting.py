"""The `options` of an environment's `reset`, which are the same in every interface."""

import warnings
from collections.abc import Mapping

from rally_env.core.chance import derive
from rally_env.core.engine import Variant
from rally_env.core.game import Game
from rally_env.core.state import Position
from rally_env.support.errors import RallyError, did_you_mean

_PROBE = "options"
"""A key that PettingZoo's `api_test` passes, and requires to be tolerated."""


def position_in(options: object, *other_keys: str) -> Position | None:
    """The position to start from, if any. Keys that nothing reads get a warning."""
    if options is None:
        return None
    if not isinstance(options, Mapping):
        raise RallyError(f"options: should be a dict, not {options!r:.60}")
    known = ("position", *other_keys)
    for key in options.keys() - {*known, _PROBE}:
        hint = did_you_mean(key, known) or f"; it reads {' and '.join(known)}"
        warnings.warn(f"reset ignores the option {key!r}{hint}", stacklevel=3)
    return options.get("position")


def numbered_game(variant: Variant, seed: int, number: int, position: Position | None) -> Game:
    """A seed's `number`-th game: a new deal, or the position with its chance drawn anew."""
    if position is None:
        return Game.deal(variant, seed, number)
    return Game.set_up(variant, position, derive(seed, number) if number else seed)
