"""TypeScript's types for positions, from their JSON Schema, and for events, from their records."""

import json
from typing import Any

from rally_env.core.events import EventFormat

_HEADER = 'import type { SeatView, SpectatorView, WholePosition } from "./rules/types.js";\n'
_FULL_POSITION = """/** Any position that a game gives. A `Position`, which calls take, may omit more. */
export type FullPosition = WholePosition | SeatView | SpectatorView;
"""


def typings(schema: dict[str, Any], each_seat: list[str], events: EventFormat | None) -> str:
    """The text of `positions.d.ts`. The options in `each_seat` may be given as one number for all seats."""
    rules = _type(schema["properties"]["rules"])
    models = {**schema["$defs"], "Position": schema}
    lines = [_interface(name, model, each_seat if name == rules else []) for name, model in models.items()]
    options = [name for name, each in models[rules]["properties"].items() if not each.get("omit_default")]
    return "\n".join(
        [
            _HEADER,
            *lines,
            f"export type Rules = {rules};\n",
            _interface("FullRules", models[rules] | {"required": options}, []),
            _FULL_POSITION,
            _event_union(events) if events else "export type GameEvent = never;\n",
        ]
    )


def _event_union(events: EventFormat) -> str:
    members = []
    for number, name in events.type_names.items():
        kind = events.types[number]
        fields = [f"{key}: {_field_type(events, key)}" for key in kind.fields]
        secrets = [f"{key}: {_field_type(events, key)} | null" for key in kind.secrets]
        members.append("; ".join([f'type: "{name}"', *fields, *secrets]))
    return "export type GameEvent =" + "".join(f"\n  | {{ {member} }}" for member in members) + ";\n"


def _field_type(events: EventFormat, field: str) -> str:
    if meanings := list(events.values.get(field, {}).values()):
        return "number | null" if None in meanings else _type({"enum": meanings})
    text = "boolean" if events.event[field].kind == "b" else "number"
    for length in reversed(events.event[field].shape):
        text = f"[{', '.join([text] * length)}]"
    return text


def _interface(name: str, model: dict[str, Any], each_seat: list[str]) -> str:
    lines = [f"export interface {name} {{"]
    for key, part in model["properties"].items():
        optional = "?" * (key not in model.get("required", ()))
        or_one_for_all = " | number" * (key in each_seat)
        lines.append(f"  {key}{optional}: {_type(part)}{or_one_for_all};")
    return "\n".join([*lines, "}\n"])


def _type(schema: dict[str, Any]) -> str:
    match schema:
        case {"$ref": reference}:
            return reference.rpartition("/")[2]
        case {"enum": names}:
            return " | ".join(map(json.dumps, names)) or "null"
        case {"anyOf": choices} | {"oneOf": choices}:
            return " | ".join(map(_type, choices))
        case {"prefixItems": members}:
            return f"[{', '.join(map(_type, members))}]"
        case {"items": member}:
            return f"Array<{_type(member)}>"
        case {"properties": fields}:
            return f"{{ {'; '.join(f'{name}: {_type(each)}' for name, each in fields.items())} }}"
    return "number" if schema["type"] == "integer" else schema["type"]
