"""The format of a pickled `Game` or `Batch`, which is its attributes."""

from typing import Any

import numpy as np

from rally_env.support.stored import StoredFormat

Attributes = dict[str, Any]
_VERSION = "format_version"


def _with_todays_record(attributes: Attributes) -> Attributes:
    """The records of 0.1 lack some fields, which get the values that they have before a deal."""
    from numpy.lib.recfunctions import assign_fields_by_name  # slow to import

    widened = {}
    for name in attributes.keys() & {"_states", "_start", "_final_states"}:
        widened[name] = attributes["variant"].blank_states(len(attributes[name]))
        assign_fields_by_name(widened[name], attributes[name], zero_unassigned=False)
    return attributes | widened


def _batch_from_1(attributes: Attributes) -> Attributes:
    """A batch of 0.1 kept only the final observations, and later ones left out what had its default."""
    attributes = _with_todays_record(attributes)
    states = attributes["_states"]
    finals, are_over = np.zeros(len(states), states.dtype), states["status"] != 0
    finals[are_over] = states[are_over]
    defaults = {"skip_forced": False, "renumbering": None, "_final_observations_are_stale": False}
    return defaults | {"_final_states": finals} | attributes


GAME = StoredFormat("pickled game", _VERSION, migrations=(_with_todays_record,))
BATCH = StoredFormat("pickled batch", _VERSION, migrations=(_batch_from_1,))


def pickled(stored: StoredFormat, attributes: Attributes) -> Attributes:
    return attributes | {_VERSION: stored.version}


def unpickled(stored: StoredFormat, attributes: Attributes) -> Attributes:
    """Today's attributes, from those of any version. Version 1 does not give its number."""
    attributes = stored.upgraded({_VERSION: 1} | attributes)
    del attributes[_VERSION]
    return attributes


def engine_parts(parts: Attributes) -> Attributes:
    """A pickle holds a user's game whole. Up to 0.3 that had two more parts, which no game needs to go on."""
    return {name: part for name, part in parts.items() if name not in ("mirror", "redeal")}
