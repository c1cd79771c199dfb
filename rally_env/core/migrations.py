"""The format of a pickled `Game` or `Batch`, which is its attributes."""

import io
import pickle
from types import SimpleNamespace
from typing import Any

import numpy as np

from rally_env.core.rewards import range_from
from rally_env.support.stored import StoredFormat

Attributes = dict[str, Any]
_VERSION = "format_version"
_FOLDERS = {
    "core": "batch chance defaults engine game kernels layout registration registry replay state view",
    "compiler": "intrinsics",
    "support": "errors schema",
}
MOVED = {
    f"rally_env.{module}": f"rally_env.{folder}.{module}"
    for folder, modules in _FOLDERS.items()
    for module in modules.split()
}
"""The modules that the pickles of 0.1 and 0.2 name, and where their contents are now."""


def _with_todays_record(attributes: Attributes) -> Attributes:
    """Older records lack some fields, or the ends of some arrays. Those get their values before a deal."""
    widened = {}
    for name in attributes.keys() & {"_states", "_start", "_final_states"}:
        widened[name] = attributes["variant"].blank_states(len(attributes[name]))
        _copy_into(widened[name], attributes[name])
    return attributes | widened


def _copy_into(new: np.ndarray, old: np.ndarray) -> None:
    if not old.dtype.names:
        new[tuple(map(slice, old.shape))] = old
    for field in {*(old.dtype.names or ())} & {*(new.dtype.names or ())}:
        _copy_into(new[field], old[field])


def _batch_from_1(attributes: Attributes) -> Attributes:
    """A batch of 0.1 kept only the final observations, and later ones left out what had its default."""
    attributes = _with_todays_record(attributes)
    states = attributes["_states"]
    finals, are_over = np.zeros(len(states), states.dtype), states["status"] != 0
    finals[are_over] = states[are_over]
    defaults = {"skip_forced": False, "renumbering": None, "_final_observations_are_stale": False}
    return defaults | {"_final_states": finals} | attributes


GAME = StoredFormat("pickled game", _VERSION, migrations=(_with_todays_record, _with_todays_record))
BATCH = StoredFormat("pickled batch", _VERSION, migrations=(_batch_from_1, _with_todays_record))


def pickled(stored: StoredFormat, attributes: Attributes) -> Attributes:
    return attributes | {_VERSION: stored.version}


def unpickled(stored: StoredFormat, attributes: Attributes) -> Attributes:
    """Today's attributes, from those of any version. Version 1 does not give its number."""
    attributes = stored.upgraded({_VERSION: 1} | attributes)
    del attributes[_VERSION]
    return attributes


class _PartsUnpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        module = MOVED.get(module, module)
        if module == "rally_env.core.engine" and name in ("Mirror", "View"):
            return SimpleNamespace if name == "Mirror" else super().find_class("rally_env.core.view", name)
        return super().find_class(module, name)


def engine_parts(packed: bytes) -> Attributes:
    """The parts of a user's game, which a pickle holds whole.

    Up to 0.3 it had a `mirror`, a `redeal`, and a `relative` whose rules read the features. No game needs
    those to go on. It had a `worst_reward` in place of a `reward_range`.
    """
    parts = _PartsUnpickler(io.BytesIO(packed)).load()
    if hasattr(parts.get("relative"), "most_features"):
        del parts["relative"], parts["observations"]["relative"]
    if "worst_reward" in parts:
        parts["reward_range"] = range_from(parts.pop("worst_reward"))
    return {name: part for name, part in parts.items() if name not in ("mirror", "redeal")}


def set_game(state: Any, game: Any) -> None:
    """OpenSpiel unpickles a state by setting its attributes. In 0.2, `game` was called `table`."""
    state.game = game
