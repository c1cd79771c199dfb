"""The port of any registered game, for `module/plain/`. It needs nothing from the game's author.

A game's options may be checked and applied by any Python code, which the package cannot run. So the export
lists some tables, each a set of rules with its blank state and its shapes, and the package plays only those.
"""

import contextlib
import dataclasses
import itertools
import math
from pathlib import Path
from typing import Any

import numpy as np

from rally_agents.bots.games.port import Port
from rally_agents.export.javascript.manifest import chosen_rules
from rally_env import InvalidRules, RallyError, Variant
from rally_env.compiler.jit import as_rule
from rally_env.core import defaults
from rally_env.core.engine import FEATURES
from rally_env.core.state import COMMON_FIELDS

MOST_TABLES = 256
_MOST_SAFE = 2**53 - 1
"""JavaScript's numbers lose digits beyond this, so larger ones are written as text."""


def plain_port(variant: Variant) -> Port:
    engine, tables = variant.engine, _tables(variant.observing(FEATURES))
    state, layouts = variant.blank_states(0).dtype, list[dict[str, Any]]()
    fields = defaults.own_fields(variant)
    return Port(
        exports={"resample": (as_rule(engine.resample), state, 0)} if engine.resample else {},
        records={"fields": state[fields]},
        constants={"TABLES": [_describe_table(table, layouts) for table in tables], "LAYOUTS": layouts},
        scripts=Path(__file__).parent / "module" / "plain",
        state=state[[name for name, _ in COMMON_FIELDS]],
        schema=_position_schema(tables, state[fields]),
        tables=tables,
    )


def _tables(chosen: Variant) -> list[Variant]:
    """The chosen rules, with `players` and as many other options as fit varied over all their values."""
    engine, varied = chosen.engine, dict[str, list[Any]](players=chosen.engine.seat_counts)
    schema = engine.options.model_json_schema()
    choices = {name: _values(each, schema) for name, each in schema["properties"].items()}
    for name in sorted(choices.keys() - {"players"}, key=lambda name: (len(choices[name]), name)):
        if 0 < math.prod(map(len, varied.values())) * len(choices[name]) <= MOST_TABLES:
            varied[name] = choices[name]
    given, tables = chosen_rules(chosen), [chosen]
    for values in itertools.product(*varied.values()):
        with contextlib.suppress(InvalidRules, IndexError):  # some options do not go together
            if (table := engine.variant(given | dict(zip(varied, values, strict=True)))) not in tables:
                tables.append(table)
    return tables


def _values(option: dict[str, Any], schema: dict[str, Any]) -> list[Any]:
    """All that an option allows, by its JSON Schema; none if they are too many to list."""
    match option:
        case {"$ref": reference}:
            return _values(schema["$defs"][reference.rpartition("/")[2]], schema)
        case {"enum": values}:
            return values
        case {"type": "boolean"}:
            return [False, True]
        case {"type": "integer"}:
            least = option.get("minimum", option.get("exclusiveMinimum", -math.inf) + 1)
            most = option.get("maximum", option.get("exclusiveMaximum", math.inf) - 1)
            return list(range(int(least), int(most) + 1)) if most - least < MOST_TABLES else []
    return []


def _describe_table(table: Variant, layouts: list[dict[str, Any]]) -> dict[str, Any]:
    """Its entry in `rally.json`. Tables with the same actions and observations share one of the `layouts`."""
    layout = {
        "actions": table.action_names,
        "shapes": {kind: table.observing(kind).layout.shape for kind in table.engine.observations},
        "features": [{**dataclasses.asdict(feature), "name": name} for name, feature in table.layout],
    }
    if layout not in layouts:
        layouts.append(layout)
    return {
        "rules": table.rules,
        "reward_range": table.reward_range,
        "implied": [name for name in table.rules if _is_implied(table, name)],
        "blank_state": table.blank_states(1).tobytes().hex(),
        "layout": layouts.index(layout),
    }


def _is_implied(table: Variant, option: str) -> bool:
    """Whether leaving an option out gives the same table."""
    others = {name: each for name, each in table.rules.items() if name != option}
    with contextlib.suppress(InvalidRules, IndexError):
        return table.engine.variant(others) == table
    return False


def _position_schema(tables: list[Variant], fields: np.dtype[Any]) -> dict[str, Any]:
    def optional(schema: dict[str, Any]) -> dict[str, Any]:
        return {"anyOf": [schema, {"type": "null"}], "default": None}

    options: dict[str, Any] = {name: {"enum": []} for name in tables[0].engine.options.model_fields}
    for name, value in (item for table in tables for item in table.rules.items()):
        options[name]["enum"] += [value] * (value not in options[name]["enum"])
    whole, state = {"type": "integer", "default": 0}, optional({"$ref": "#/$defs/State"})
    return {
        "$defs": {"Options": {"type": "object", "properties": options}, "State": _schema_of(fields)},
        "type": "object",
        "required": ["game"],
        "properties": {
            "game": {"type": "string"},
            "rules": {"$ref": "#/$defs/Options"},
            "seat": optional({"type": "integer"}),
            "to_move": whole,
            "turn": whole,
            "state": state,
            "observation": optional({"type": "array", "items": {"type": "number"}}),
            "legal": {"type": "array", "items": {"type": "string"}, "default": []},
            "guess": state,
        },
    }


def _schema_of(dtype: np.dtype[Any]) -> dict[str, Any]:
    """The JSON values that a field of this type can hold."""
    if dtype.shape:
        item = _schema_of(np.dtype((dtype.base, dtype.shape[1:])))
        return {"type": "array", "items": item, "minItems": dtype.shape[0], "maxItems": dtype.shape[0]}
    if dtype.names:
        fields = {name: _schema_of(dtype[name]) for name in dtype.names}
        return {"type": "object", "properties": fields, "required": dtype.names}
    if dtype.kind == "b":
        return {"type": "boolean"}
    if dtype.name in ("float32", "float64"):
        most = float(np.finfo(dtype).max)
        return {"type": "number", "minimum": -most, "maximum": most}
    if dtype.kind not in "iu":
        raise RallyError(f"a state with a field of type {dtype} cannot be exported to JavaScript")
    least, most = max(np.iinfo(dtype).min, -_MOST_SAFE), min(np.iinfo(dtype).max, _MOST_SAFE)
    number = {"type": "integer", "minimum": least, "maximum": most}
    as_text = {"type": "string", "pattern": "^-?[0-9]{16,20}$"}
    return {"anyOf": [number, as_text]} if dtype.itemsize == 8 else number
