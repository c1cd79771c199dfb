"""What the page must be told of a game for which it has no board of its own."""

import dataclasses
from typing import Any

from rally_agents.bots.analysis import pays_for_wins
from rally_agents.export.web_planes import describe_planes
from rally_env import Batch, RallyError, Variant
from rally_env.core import defaults
from rally_env.core.layout import Seats
from rally_env.core.legend import Entry, legend

_GAMES, _MOVES = 16, 256
_MOST_SEATS = 8
"""The page has a colour for each."""


def describe_for_page(tables: list[Variant]) -> dict[str, Any]:
    """`tables` are those of the package, beginning with its default."""
    first, engine = tables[0], tables[0].engine
    if first.players > _MOST_SEATS:
        raise RallyError(f"players: the page seats at most {_MOST_SEATS}, not {first.players}")
    is_explained = engine.explain is not defaults.explain
    layouts = {_layout_key(table): table for table in tables}
    return {
        "title": engine.long_name,
        "rules": engine.explain(first.options).split("\n\n")
        if is_explained
        else ["This game brings no rules in words."],
        "seatCounts": sorted({table.players for table in tables if table.players <= _MOST_SEATS}),
        "options": [
            field for name in first.rules if name != "players" and (field := _form_field(name, tables))
        ],
        "hidesHands": engine.has_secret_moves
        or (not engine.is_open_table and any(map(_hides_anything, tables))),
        "hasSecretMoves": engine.has_secret_moves,
        "rewardUnit": None if first.reward_range.unit == 1 and pays_for_wins(first) else engine.reward_unit,
        "tables": [
            {"rules": table.rules, "layout": list(layouts).index(_layout_key(table))} for table in tables
        ],
        "layouts": list(map(_describe_layout, layouts.values())),
    }


def _layout_key(table: Variant) -> str:
    """Tables with the same key are drawn alike."""
    return repr((table.players, table.action_names, table.layout.plane, _legend(table)))


def _describe_layout(table: Variant) -> dict[str, Any]:
    return {
        "actions": table.action_names,
        "legend": _legend(table),
        "planes": describe_planes(table) if table.layout.plane else None,
    }


def _legend(table: Variant) -> list[dict[str, Any]]:
    def described(entry: Entry) -> dict[str, Any]:
        rows = [dataclasses.asdict(axis) if isinstance(axis, Seats) else axis for axis in entry.rows]
        return {**vars(entry), "rows": rows, "indices": entry.indices.tolist()}

    return list(map(described, legend(table.layout)))


def _form_field(option: str, tables: list[Variant]) -> dict[str, Any] | None:
    """The form offers the switches and whole numbers that differ between the tables."""
    values, label = [table.rules.get(option) for table in tables], option.replace("_", " ").capitalize()
    numbers = [value for value in values if isinstance(value, int)]
    if len(numbers) < len(values) or len(set(numbers)) == 1:
        return None
    if isinstance(numbers[0], bool):
        return {"label": label, "name": option, "type": "checkbox", "checked": numbers[0]}
    return {"label": label, "name": option, "min": min(numbers), "max": max(numbers), "value": numbers[0]}


def _hides_anything(variant: Variant) -> bool:
    """Whether people who share a screen must pass it on. Without a `resample` rule, that is assumed."""
    if variant.engine.resample is None:
        return True
    batch = Batch(variant, _GAMES)
    fields = [name for name in batch._states.dtype.names or () if name != "rng"]
    for _ in range(_MOVES):
        if (batch._states[fields] != batch.determinize()._states[fields]).any():
            return True
        batch.step(batch.random_actions())
    return False
