"""What the page must be told of a game for which it has no board of its own."""

from typing import Any

from rally_env import Batch, RallyError, Variant
from rally_env.core import defaults

_GAMES, _MOVES = 16, 64
_MOST_SEATS = 8
"""The page has a colour for each."""


def describe_for_page(tables: list[Variant]) -> dict[str, Any]:
    """`tables` are those of the package, beginning with its default."""
    first, engine = tables[0], tables[0].engine
    if first.players > _MOST_SEATS:
        raise RallyError(f"players: the page seats at most {_MOST_SEATS}, not {first.players}")
    is_explained = engine.explain is not defaults.explain
    return {
        "title": engine.long_name,
        "rules": engine.explain(first.options).split("\n\n")
        if is_explained
        else ["This game brings no rules in words."],
        "seatCounts": sorted({table.players for table in tables if table.players <= _MOST_SEATS}),
        "options": [
            field for name in first.rules if name != "players" and (field := _form_field(name, tables))
        ],
        "hidesHands": not engine.is_open_table and _hides_anything(first),
    }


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
    for _ in range(_MOVES):
        guesses = batch.determinize()
        if any(batch.game(slot).position() != guesses.game(slot).position() for slot in range(_GAMES)):
            return True
        batch.step(batch.random_actions())
    return False
