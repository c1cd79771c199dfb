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
_SETTINGS = ("game", "rules", "observation", "actions", "opponent", "seat")
"""What is chosen when an environment is made, beside the rule options."""


def position_in(options: object, variant: Variant, *other_keys: str) -> Position | None:
    """The position to start from, if any.

    A key that seems to ask for another game is refused. Wrappers may pass on keys of their own, so any
    other only gets a warning.
    """
    if options is None:
        return None
    if not isinstance(options, Mapping):
        raise RallyError(f"options: should be a dict, not {options!r:.60}")
    known, fixed = ("position", *other_keys), (*_SETTINGS, *variant.engine.options.model_fields)
    for key in (key for key in options if key not in (*known, _PROBE)):
        reads = f"it reads only {' and '.join(known)}"
        if key == "seed":
            raise RallyError("options: the seed is an argument of its own, as in reset(seed=1)")
        if key not in fixed and (hint := did_you_mean(key, known)):
            raise RallyError(f"options: reset has no option {key!r}{hint}")
        if did_you_mean(key, fixed):
            raise RallyError(f"options: reset cannot change {key!r}; {reads}. Make a new environment")
        warnings.warn(f"reset ignores the option {key!r}; {reads}", stacklevel=3)
    return options.get("position")


def numbered_game(variant: Variant, seed: int, number: int, position: Position | None) -> Game:
    """A seed's `number`-th game: a new deal, or the position with its chance drawn anew."""
    if position is None:
        return Game.deal(variant, seed, number)
    return Game.set_up(variant, position, derive(seed, number) if number else seed)
