"""A game's port to JavaScript: its own scripts, and the compiled rules that they call."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from rally_env import Variant
from rally_env.compiler.webassembly import Export
from rally_env.core.engine import FEATURES

KEY, NUMBERS, MASK = np.uint64(0), np.zeros(0, np.float32), np.zeros(0, np.int8)
"""Examples of arguments, for an `Export`."""


def export_name(verb: str, kind: str) -> str:
    """The name of the rule that writes a kind of observation, such as `observe` or `observe_raw`."""
    return verb if kind == FEATURES else f"{verb}_{kind}"


@dataclass(frozen=True)
class Port:
    """A game's scripts and what they need. A built-in game has its own, as `PORT` in its `javascript.py`."""

    scripts: Path
    """The folder that becomes the package's `rules/`."""
    exports: Mapping[str, Export]
    """The rules that the scripts call, beside those that every game has."""
    records: Mapping[str, np.dtype[Any]]
    """The records that the scripts read and write, beside the state."""
    constants: Mapping[str, Any]
    state: np.dtype[Any]
    """The state, with those of its fields that the scripts know by name."""
    board: Path | None = None
    """The folder of the page's scripts for this game. Without one, the page draws the observation."""
    greedy: type | None = None
    """The bot that the export `greedy` plays."""
    schema: dict[str, Any] | None = None
    """The JSON Schema of positions, if it is not that of the game's own model."""
    tables: Sequence[Variant] = ()
    """If there are any, the package plays only under these rules."""
