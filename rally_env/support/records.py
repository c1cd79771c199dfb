"""NumPy's records as JSON values, and back."""

import contextlib
import re
from typing import Any

import numpy as np

from rally_env.support.errors import InvalidPosition, InvalidRules


def plain(value: Any) -> Any:
    """A field of a record, as numbers, lists and dicts."""
    if not value.dtype.names:
        return value.tolist()
    if value.ndim:
        return [plain(each) for each in value]
    return {name: plain(value[name]) for name in value.dtype.names}


def fill_record(record: Any, names: Any, given: Any, path: str) -> None:
    """Set these fields from a dict, which is checked. An error names the place, beginning with `path`."""
    if not isinstance(given, dict) or set(given) != set(names):
        raise InvalidPosition(f"{path}: should have exactly the keys {', '.join(names)}")
    for name in names:
        _fill(record, name, given[name], f"{path}.{name}")


def set_option(record: Any, name: str, value: Any) -> None:
    """Copy a rule option to its field, which must be able to hold it. One number fills a whole array."""
    with (
        contextlib.suppress(TypeError, ValueError, ArithmeticError),
        np.errstate(over="raise", invalid="raise"),
    ):
        record[name] = value
        if _holds(np.asarray(record[name]), value):
            return
    field = record.dtype[name]
    kind = field.base.name + f" × {' × '.join(map(str, field.shape))}" * bool(field.shape)
    if field.base.kind in "iu":
        kind += f", for whole numbers from {np.iinfo(field.base).min} to {np.iinfo(field.base).max}"
    raise InvalidRules(f"{name}: {value!r:.60} does not fit the state's field of that name, which is {kind}")


def _holds(field: np.ndarray, value: Any) -> bool:
    """Whether a field has the value that was put in it. A float may have lost its last digits."""
    if field.dtype.names:
        rows = zip(field, value, strict=True) if field.ndim else ()
        parts = rows or zip((field[name] for name in field.dtype.names), value, strict=True)
        return all(_holds(np.asarray(part), each) for part, each in parts)
    if np.shape(value) not in ((), field.shape):
        return False
    if field.dtype.kind == "f":
        digits = np.finfo(field.dtype).eps * (np.asarray(value).dtype.kind == "f")
        return np.allclose(field, np.asarray(value, float), rtol=float(digits), atol=0, equal_nan=True)
    return bool(np.all((field.astype(str) if field.dtype.kind == "S" else field) == np.asarray(value)))


def _fill(owner: Any, key: str | int, given: Any, path: str) -> None:
    place = owner[key]
    if isinstance(given, str) and re.fullmatch(r"-?[0-9]{16,20}", given):
        given = int(given)  # JavaScript writes a number as text if it would lose digits otherwise
    if place.ndim:
        if not isinstance(given, list | tuple) or len(given) != len(place):
            raise InvalidPosition(f"{path}: should be a list of {len(place)}")
        for index, each in enumerate(given):
            _fill(place, index, each, f"{path}[{index}]")
    elif place.dtype.names:
        fill_record(place, place.dtype.names, given, path)
    elif _fits(given, place.dtype):
        owner[key] = given
    else:
        raise InvalidPosition(f"{path}: should be a {place.dtype}, not {given!r:.60}")


def _fits(number: Any, kind: np.dtype[Any]) -> bool:
    if not isinstance(number, int | float):
        return False
    if kind.kind == "f":
        return abs(number) <= float(np.finfo(kind).max)
    low, high = (0, 1) if kind.kind == "b" else (np.iinfo(kind).min, np.iinfo(kind).max)
    return low <= number <= high and number == int(number)
