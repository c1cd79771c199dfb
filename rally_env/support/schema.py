"""The base of everything that is read from a person's input: options, positions and configs."""

import re
from collections.abc import Mapping
from typing import Annotated, Any, Self

import numpy as np
from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Discriminator,
    Field,
    Tag,
    ValidationError,
    ValidationInfo,
    model_validator,
)
from pydantic_core import to_jsonable_python

from rally_env.support.errors import RallyError, did_you_mean

_SPELT_NUMBER = re.compile(r"[+-]?([1-9]\d{0,2}(,\d{3}){1,6}|\d(_?\d){0,24}(\.\d+)?([eE][+-]?\d+)?)")
"""5e6, 5_000_000 or 5,000,000; but not 0,001, whose comma is a decimal point."""
_BOUNDS = {"ge": "minimum", "le": "maximum", "gt": "exclusiveMinimum", "lt": "exclusiveMaximum"}


def _plain_number(value: object) -> object:
    if isinstance(value, bool | np.bool_):
        raise ValueError(f"should be a number, not {value}")
    if isinstance(value, str) and _SPELT_NUMBER.fullmatch(text := value.strip()):
        digits = text.replace(",", "")
        return float(digits) if "e" in digits.lower() or "." in digits else int(digits)
    return value.item() if isinstance(value, np.generic) else value


def _one_for_each_seat(value: Any, info: ValidationInfo) -> object:
    players = info.data.get("players", 2)
    if not isinstance(value, list | tuple | np.ndarray):
        return (value,) * players
    if len(value) != players:
        raise ValueError(f"should be one number, or one for each of the {players} seats, not {len(value)}")
    return tuple(value)


AnyCase = BeforeValidator(lambda name: name.strip().lower() if isinstance(name, str) else name)
EachSeat = BeforeValidator(_one_for_each_seat)
Whole = Annotated[int, BeforeValidator(_plain_number)]
Real = Annotated[float, BeforeValidator(_plain_number)]
Number = Annotated[Real, Tag("<real>")] | Annotated[Whole, Tag("<whole>")]
"""A whole number stays one."""
AsOne, AsList = Tag("<one>"), Tag("<list>")
OneOrList = Discriminator(lambda value: (AsList if isinstance(value, list | tuple) else AsOne).tag)
"""For a union of those two, so that a fault is described for the form that was given."""


def omitted_at(default: Any) -> Any:
    """A field that is written only when it differs from its default.

    An option that a game gains in this way leaves the positions, logs and digests of all other games as they
    were.
    """
    return Field(default, exclude_if=lambda value: value == default, json_schema_extra={"omit_default": True})


class Model(BaseModel):
    """An immutable model that refuses unknown keys, infinities and NaN."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)

    @classmethod
    def read(cls, data: object, error: type[RallyError] = RallyError) -> Self:
        """Validate `data`, or raise `error` with one line that names the field and the cause."""
        try:
            return cls.model_validate(data)
        except ValidationError as failure:
            raise error(describe_fault(failure.errors()[0])) from None

    @classmethod
    def omissible(cls) -> list[str]:
        """The names of the fields that `omitted_at` made."""
        return [name for name, field in cls.model_fields.items() if field.exclude_if]

    def in_full(self) -> dict[str, Any]:
        """Every field with its value, ready for JSON, even one that is usually omitted."""
        omitted = {name: to_jsonable_python(getattr(self, name)) for name in self.omissible()}
        return self.model_dump(mode="json") | omitted

    @classmethod
    def __get_pydantic_json_schema__(cls, core: Any, handler: Any) -> dict[str, Any]:
        schema = handler(core)
        _standardise(handler.resolve_ref_schema(schema).get("properties", {}))
        return schema

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, data: object) -> object:
        if isinstance(data, Mapping):
            fields = cls.model_fields
            for key in data:
                if key not in fields:
                    known = f"; the keys are {', '.join(fields)}"
                    raise ValueError(f"unknown key {key!r}{did_you_mean(key, fields) or known}")
        return data


def _standardise(schema: Any) -> None:
    """Give bounds their JSON Schema names. After a validator, as on a `Whole`, Pydantic leaves its own."""
    if isinstance(schema, dict):
        schema.update(
            {_BOUNDS[key]: schema.pop(key) for key in _BOUNDS if isinstance(schema.get(key), int | float)}
        )
    for part in schema.values() if isinstance(schema, dict) else schema if isinstance(schema, list) else ():
        _standardise(part)


def describe_fault(fault: Mapping[str, Any]) -> str:
    # Steps such as "<hand>" are the tags of unions, not keys of the input.
    steps = [step for step in fault["loc"] if not str(step).startswith("<")]
    field = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in steps).lstrip(".")
    if fault["type"] == "value_error":
        cause = str(fault["ctx"]["error"])
    elif fault["type"] == "missing":
        cause = "is required"
    elif fault["type"] in ("model_type", "model_attributes_type"):
        cause = f"should be an object with keys, not {fault['input']!r:.60}"
    else:
        cause = f"{fault['msg'].removeprefix('Input ')} (got {fault['input']!r:.60})"
    return f"{field}: {cause}" if field else cause


def require(condition: object, complaint: str) -> None:
    if not condition:
        raise ValueError(complaint)


def require_within(field: str, value: float, low: float, high: float) -> None:
    if not low <= value <= high:
        raise ValueError(f"{field}: should be from {low:g} to {high:g} (got {value})")


class PositionModel(Model):
    """The keys that every game's positions have."""

    game: str
    seat: Whole | None = None
    """Whose view this is; None for a whole position."""
    to_move: Whole = 0
    turn: Whole = 0

    @staticmethod
    def with_players_from(pieces: str, data: Mapping[str, Any]) -> dict[str, Any]:
        """`data`, with `players` defaulting to the length of its list of `pieces`."""
        rules = data.get("rules", {})
        if isinstance(rules, Mapping) and isinstance(data.get(pieces), list | tuple):
            rules = {"players": len(data[pieces]), **rules}
        return {**data, "rules": rules}

    def check_seats(self, options: Any, pieces: str, count: int) -> None:
        require(count == options.players, f"{pieces}: there are {count}, for {options.players} players")
        require_within("to_move", self.to_move, 0, count - 1)
        require_within("seat", self.seat or 0, 0, count - 1)
        require_within("turn", self.turn, 0, options.max_rounds * count)
