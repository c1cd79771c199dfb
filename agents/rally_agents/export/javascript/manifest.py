"""`rally.json`: all that the module knows of a game, generated from its record, schemas and rules."""

import contextlib
import dataclasses
from typing import Any

import numpy as np
from pydantic.json_schema import GenerateJsonSchema, NoDefault

from rally_agents.bots.analysis import pays_for_wins
from rally_agents.bots.games.port import Port
from rally_agents.bots.networks.interface import Interface, first_difference
from rally_agents.export.javascript.migrations import MANIFEST_FORMAT
from rally_env import GAMES, InvalidRules, Replay, Variant
from rally_env.compiler.logged import LOG
from rally_env.core import defaults
from rally_env.core.engine import Engine
from rally_env.core.events import EventFormat, names_of
from rally_env.core.state import Status
from rally_env.core.wording import COMMON_REASONS, SECRET_MOVE
from rally_env.support.schema import EachSeat


def describe_game(variant: Variant, port: Port) -> dict[str, Any]:
    engine, blank = variant.engine, variant.blank_states(1)
    records = {"state": port.state, **port.records}
    if events := engine.events:
        logged = events.with_log(blank).dtype
        records |= {"logged": logged[[*(port.state.names or ()), LOG]], "facts": events.facts}
    tables = port.tables or [engine.variant({"players": players}) for players in engine.seat_counts]
    by_players = {table.players: table for table in tables}
    return {
        "format": MANIFEST_FORMAT.tag,
        "version": MANIFEST_FORMAT.version,
        "game": engine.id,
        "names": [engine.id, *[engine.name] * (GAMES[engine.name] == engine.id)],
        "rules": variant.rules,
        "chosen_rules": chosen_rules(variant),
        "actions": variant.action_names,
        "relative_actions": engine.relative and engine.relative.action_names,
        "observations": {
            kind: _describe_observation(variant.observing(kind), port) for kind in engine.observations
        },
        "blank_state": list(blank.tobytes()),
        "records": {name: _layout(each) for name, each in records.items()},
        "status": {status.name: status.value for status in Status},
        "schema": port.schema or engine.positions.model.model_json_schema(schema_generator=_WithAllDefaults),
        "replay_schema": Replay.model_json_schema(schema_generator=_WithAllDefaults),
        "each_seat": [
            name for name, field in engine.options.model_fields.items() if EachSeat in field.metadata
        ],
        "default_rules": {players: each.rules for players, each in by_players.items()},
        "reward_ranges": {players: each.reward_range for players, each in by_players.items()},
        "pays_for_wins": {players: pays_for_wins(each) for players, each in by_players.items()},
        "constants": port.constants,
        "is_open_table": engine.is_open_table,
        "events": events and _describe_events(events),
        "names_actions": engine.narrate is defaults.narrate or engine.has_secret_moves,
        "secret_move": SECRET_MOVE,
        "common_reasons": COMMON_REASONS,
    }


def _describe_events(events: EventFormat) -> dict[str, Any]:
    return {
        "types": {
            number: {"type": name, **dataclasses.asdict(events.types[number])}
            for number, name in events.type_names.items()
        },
        "values": events.values,
        "piece_count": events.piece_count,
        "reasons": names_of(events.reasons),
        "wording": dataclasses.asdict(events.wording),
    }


def _describe_observation(variant: Variant, port: Port) -> dict[str, Any]:
    usual = Interface.checked(variant, None)
    return {"shape": variant.layout.shape, "actions": usual.actions, "fits": fitting_options(usual, port)}


def fitting_options(interface: Interface, port: Port) -> dict[str, list[int]]:
    """For each option that changes an interface's layout or actions, the values that leave them alone."""
    fits = {}
    for name, (least, most) in () if port.tables else _bounds(interface.variant.engine).items():
        values = range(least, most + 1)
        tried = values if name == "players" else (least, most)  # the most players may need other rules too
        if any(_fits(interface, name, value) is False for value in tried):
            fits[name] = [value for value in values if _fits(interface, name, value)]
    return fits


def _fits(interface: Interface, name: str, value: int) -> bool | None:
    """Whether the layout and the actions stay the same if one option changes. None if it is not valid."""
    variant, fields = interface.variant, interface.variant.engine.options.model_fields
    rules = {key: each for key, each in variant.rules.items() if EachSeat not in fields[key].metadata}
    with contextlib.suppress(InvalidRules):
        other = interface.at(variant.engine.variant(rules | {name: value}))
        return first_difference(interface.layout.description, interface.action_names, other) is None
    return None


def _bounds(engine: Engine) -> dict[str, tuple[int, int]]:
    """The least and the greatest value of each option that is a whole number."""
    options = engine.options.model_json_schema()["properties"].items()
    return {
        name: (each["minimum"], each["maximum"]) for name, each in options if each.get("type") == "integer"
    }


def chosen_rules(variant: Variant) -> dict[str, Any]:
    """`players`, and the options that differ from the defaults for so many."""
    usual = variant.engine.variant({"players": variant.players}).rules
    return {
        name: value for name, value in variant.rules.items() if value != usual.get(name) or name == "players"
    }


def _layout(dtype: np.dtype[Any]) -> dict[str, Any]:
    fields = {
        name: {
            "offset": offset,
            "shape": part.shape,
            "type": _layout(part.base) if part.base.names else part.base.name,
        }
        for name, (part, offset, *_) in (dtype.fields or {}).items()
    }
    return {"size": dtype.itemsize, "fields": fields}


class _WithAllDefaults(GenerateJsonSchema):
    """A schema that also has the defaults made by factories, except those that depend on other fields."""

    def get_default_value(self, schema: Any) -> Any:
        if "default_factory" in schema and not schema.get("default_factory_takes_data"):
            return schema["default_factory"]()
        return schema.get("default", NoDefault)

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False
