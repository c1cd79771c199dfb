"""Why a user's rule does not compile, in its author's words: where, and what to write instead."""

import linecache
import re
import traceback
from collections.abc import Callable
from typing import Any

from numba.core import types

from rally_env.support.errors import InvalidGame, did_you_mean

_USE_A_LOOP = (
    "Write a `for` loop instead, with a tuple for constants and a field of the state for working space. "
    "A field or a slice of one has `sum`, `min`, `max`, `argmin`, `argmax`, `any` and `all`"
)
_ADVICE = {
    r"Untyped global name '(\w+)'.*<class 'function'>": "`{0}` is not a rule. Write `@rule` above its `def`",
    r"Untyped global name '(\w+)'.*builtin_function": "`{0}` cannot be called in a rule. " + _USE_A_LOOP,
    r"Untyped global name '(\w+)'|global variable '(\w+)'": (
        "a rule cannot read `{0}`. Make it a number, a tuple or a NumPy array, or a field of the state"
    ),
    r"name '(\w+)' is not defined": "`{0}` is not defined",
    r"Cannot unify (.{1,40}?) and (.{1,40}?) for '(\w+)": (
        "`{2}` is given both {0} and {1}. Give a variable one type"
    ),
    r"Cannot unify (.{1,40}?) and (.{1,40}?) for": "it may give either {0} or {1}. Make those one type",
    r"Unknown attribute '(\w+)' of type (?:nested)?array": "an array has no `{0}` in a rule. " + _USE_A_LOOP,
    r"Can't unify return type": "it returns values of different types. Return a number everywhere",
    r"(?s)built-in function [gs]etitem>.*?>>> [gs]etitem\((?:nested)?array\(.*?\), (?:Tuple\(\w+, )?float": (
        "an index must be a whole number. Write `//` for `/`, or `int(…)`"
    ),
    r"Cannot cast .* to nestedarray": "that field is an array. To fill it, write `[:]` after its name",
    r"IMPORT_NAME": "a rule cannot import. Move that to the top of the file",
    r"Signature mismatch": "it is called with other arguments than it takes. Give all of them, by position",
    r">>> (?:zeros|ones|empty|full|array|arange)\(|"
    r"NRT|allocation|reflected|[Ll]ist|[Dd]ict|\bset\(|yield|generator|unicode_type": (
        "a rule cannot make an array or use a list or a string. " + _USE_A_LOOP
    ),
    r">>> (?:\w+_)?(\w+)(\(.{0,80}\))": "a rule has no `{0}` for {1}. " + _USE_A_LOOP,
}
"""For what Numba says, what we say. The first that matches is taken."""
_COLOURS = re.compile(r"\x1b\[\d+m")


class UncompilableRule(InvalidGame):
    """Its message says all that the author needs, so the compiler's traceback is left out."""


def complaint(function: Callable[..., Any], cause: str, line: int | None = None) -> UncompilableRule:
    file, line = function.__code__.co_filename, line or function.__code__.co_firstlineno
    source = linecache.getline(file, line, function.__globals__).strip()
    where = f"{file}, line {line}, in {function.__name__}"
    return UncompilableRule(f"{where}: {f'`{source}`' if source else 'this'} cannot be compiled: {cause}")


def explained(function: Callable[..., Any], error: Exception) -> UncompilableRule:
    """The complaint for an error that Numba has raised on translating this function.

    Many of its errors name no place. The parts of Numba that were at work know it, as their `loc`.
    """
    parts = [frame.f_locals.get("self") for frame, _ in traceback.walk_tb(error.__traceback__)]
    said, file = _COLOURS.sub("", str(error)), function.__code__.co_filename
    places = (getattr(part, "loc", None) for part in (error, *reversed(parts)))
    lines = [place.line for place in places if place and place.filename == file]
    lines += map(int, re.findall(rf"{re.escape(file)} \((\d+)\)", said))
    if isinstance(error, KeyError) and isinstance(parts[-1], types.Record):
        cause = f"there is no field {error}{did_you_mean(error.args[0], parts[-1].fields)}"
    else:
        cause = _cause(re.sub(r"Record\(.*?;\d+;(?:True|False)\)", "record", said))
    return complaint(function, cause, *lines[:1])


def _cause(said: str) -> str:
    findings = re.sub(r"(?m)^File \".*(\n.*){0,3}|^During: .*", "", said)  # those lines quote the source
    for pattern, advice in _ADVICE.items():
        if found := re.search(pattern, findings):
            return advice.format(*filter(None, found.groups()))
    first = next((line for line in findings.splitlines() if line and not line.startswith("Failed in")), "")
    return f"Numba says {first!r:.200}. A rule can use numbers, tuples, fields, `math` and other rules"
