"""Values as people type them after `--set KEY=` and `--rule NAME=`: in TOML, JSON or Python, or as text."""

import ast
import contextlib
import json
import re
import tomllib
from collections.abc import Callable
from typing import Any

_READERS: tuple[Callable[[str], Any], ...] = (
    lambda text: tomllib.loads(f"value = {text}")["value"],
    json.loads,
    ast.literal_eval,
)
_BOOLEANS = {"true": True, "false": False}
_THOUSANDS = re.compile(r"\d,00")
"""Python alone would read 1,000 as the two numbers 1 and 0."""
_NOT_QUITE_A_VALUE = re.compile(
    r"""
    yes | no | on | off                 # a boolean
    | (?!e)(?=.*\d) [-+−*/%.,_e\d\s]+  # a number, or a list of them with no brackets
    | [\[({"'“\u2018].* | .*[\]}]            # a list, a table or a quoted text
    """,
    re.VERBOSE | re.IGNORECASE | re.DOTALL,
)


def read_value(text: str, bare_lists: bool = False) -> Any:
    """Return the value that some text spells, or the text itself if it spells none.

    Args:
        text: Such as `false`, `False`, `None`, `1e-3`, `.5`, `[64, 64]`, `(64, 64)`, `"007"` or `relu`.
        bare_lists: Whether `64,64` is a list.

    Returns:
        None, a boolean, a number, a string, or a list or dict of those.
    """
    if text.lower() in _BOOLEANS:
        return _BOOLEANS[text.lower()]
    for read in _READERS[:-1] if _THOUSANDS.search(text) else _READERS:
        with contextlib.suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            # Inside brackets, a `#` cannot hide the rest as a comment. The trip through JSON turns tuples
            # into lists, and refuses dates and sets.
            items = json.loads(json.dumps(read(f"[{text}]")))
            if len(items) == 1 and not text.endswith(","):
                return items[0]
            if bare_lists:
                return items
    return text


def is_mistyped(text: str) -> bool:
    """Whether `read_value` takes it for text, although it looks meant as a boolean, a number or a list."""
    return read_value(text) == text and bool(_NOT_QUITE_A_VALUE.fullmatch(text))
