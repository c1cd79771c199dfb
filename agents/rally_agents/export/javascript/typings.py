"""TypeScript's types for positions, from their JSON Schema."""

import json
from typing import Any


def typings(schema: dict[str, Any], filled_in: dict[str, Any], each_seat: list[str]) -> str:
    """The module takes a `Position`, and gives a `FullPosition`, which has all the keys of `filled_in`."""
    rules = _type(schema["properties"]["rules"])
    models = {**schema["$defs"], "Position": schema}
    lines = [_interface(name, model, each_seat if name == rules else []) for name, model in models.items()]
    always = " | ".join(json.dumps(key) for key in filled_in)
    return "\n".join(
        [
            *lines,
            f"export type Rules = {rules};\n",
            f"export type FullPosition = Position & Required<Pick<Position, {always}>>;\n",
        ]
    )


def _interface(name: str, model: dict[str, Any], each_seat: list[str]) -> str:
    lines = [f"export interface {name} {{"]
    for key, part in model["properties"].items():
        optional, or_one_for_all = (
            "?" * (key not in model.get("required", ())),
            " | number" * (key in each_seat),
        )
        lines.append(f"  {key}{optional}: {_type(part)}{or_one_for_all};")
    return "\n".join([*lines, "}\n"])


def _type(schema: dict[str, Any]) -> str:
    match schema:
        case {"$ref": reference}:
            return reference.rpartition("/")[2]
        case {"enum": names}:
            return " | ".join(map(json.dumps, names))
        case {"anyOf": choices} | {"oneOf": choices}:
            return " | ".join(map(_type, choices))
        case {"prefixItems": members}:
            return f"[{', '.join(map(_type, members))}]"
        case {"items": member}:
            return f"Array<{_type(member)}>"
    return "number" if schema["type"] == "integer" else schema["type"]
