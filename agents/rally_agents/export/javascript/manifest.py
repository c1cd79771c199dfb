"""`rally.json`: all that the module knows of a game, generated from its record, schemas and rules."""

import contextlib
import dataclasses
from typing import Any

import numpy as np
from pydantic.json_schema import GenerateJsonSchema, NoDefault

from rally_agents.bots.analysis import pays_for_wins
from rally_agents.bots.networks.botfile import first_difference
from rally_agents.export.javascript.port import Port, events_of
from rally_env import GAMES, InvalidRules, Replay, Variant, variant
from rally_env.core.engine import Engine
from rally_env.core.events import EventFormat, names_of
from rally_env.core.state import Status
from rally_env.core.wording import COMMON_REASONS
from rally_env.support.schema import EachSeat

FORMAT_VERSION = 1


def describe_game(table: Variant, port: Port) -> dict[str, Any]:
    engine, blank = table.engine, table.blank_states(1)
    events = events_of(engine)
    records = {"state": blank.dtype, "logged": events.with_log(blank).dtype, "facts": events.facts}
    seats = _bounds(engine)["players"]
    defaults = {players: engine.variant({"players": players}) for players in range(seats[0], seats[1] + 1)}
    return {
        "format": "rally-js",
        "version": FORMAT_VERSION,
        "game": engine.id,
        "names": [engine.id, *[engine.name] * (GAMES[engine.name] == engine.id)],
        "rules": table.rules,
        "chosen_rules": _chosen_rules(table),
        "actions": table.action_names,
        "observations": {kind: describe_observation(table.observing(kind)) for kind in engine.observations},
        "blank_state": list(blank.tobytes()),
        "records": {name: _layout(each) for name, each in {**records, **port.records}.items()},
        "status": {status.name: status.value for status in Status},
        "schema": engine.positions.model.model_json_schema(schema_generator=_WithAllDefaults),
        "replay_schema": Replay.model_json_schema(schema_generator=_WithAllDefaults),
        "each_seat": [
            name for name, field in engine.options.model_fields.items() if EachSeat in field.metadata
        ],
        "default_rules": {players: each.rules for players, each in defaults.items()},
        "worst_rewards": {players: engine.worst_reward(players) for players in defaults},
        "pays_for_wins": {players: pays_for_wins(each) for players, each in defaults.items()},
        "constants": port.constants,
        "is_open_table": engine.is_open_table,
        "events": _describe_events(events),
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
        "common_reasons": COMMON_REASONS,
    }


def describe_observation(table: Variant) -> dict[str, Any]:
    """`fits` has the options on which its layout or the actions depend, and the values that leave them so."""
    fits = {}
    for name, (least, most) in _bounds(table.engine).items():
        if False in (_fits(table, name, least), _fits(table, name, most)) or name == "players":
            fits[name] = [value for value in range(least, most + 1) if _fits(table, name, value)]
    return {"shape": table.layout.shape, "fits": fits}


def _fits(table: Variant, name: str, value: int) -> bool | None:
    """None if there can be no such table."""
    fields = table.engine.options.model_fields
    rules = {key: each for key, each in table.rules.items() if EachSeat not in fields[key].metadata}
    with contextlib.suppress(InvalidRules):
        other = table.engine.variant(rules | {name: value}, table.observation)
        return first_difference(table.layout.description, list(table.action_names), other) is None
    return None


def _bounds(engine: Engine) -> dict[str, tuple[int, int]]:
    """Of each option that is a whole number."""
    options = engine.options.model_json_schema()["properties"].items()
    return {name: (each["minimum"], each["maximum"]) for name, each in options if each["type"] == "integer"}


def _chosen_rules(table: Variant) -> dict[str, Any]:
    usual = variant(table.engine, players=table.players).rules
    return {name: value for name, value in table.rules.items() if value != usual[name] or name == "players"}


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
    """But for those that depend on other fields."""

    def get_default_value(self, schema: Any) -> Any:
        if "default_factory" in schema and not schema.get("default_factory_takes_data"):
            return schema["default_factory"]()
        return schema.get("default", NoDefault)

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False
