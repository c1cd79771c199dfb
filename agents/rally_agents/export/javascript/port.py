"""What a game must say to be exported."""

import importlib
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from rally_env import RallyError
from rally_env.compiler.webassembly import Export
from rally_env.core.engine import Engine
from rally_env.core.events import EventFormat
from rally_env.core.registry import BUILT_IN

KEY, NUMBERS, MASK = np.uint64(0), np.zeros(0, np.float32), np.zeros(0, np.int8)
"""Examples of arguments, for an `Export`."""


@dataclass(frozen=True)
class Port:
    """What a game's scripts in `module/<name>/` need. Each game has one, as `PORT` in `<name>.py`."""

    exports: Mapping[str, Export]
    """The rules that the script calls, beside those that every game has."""
    records: Mapping[str, np.dtype[Any]]
    """The records that the script reads and writes, beside the state."""
    constants: Mapping[str, Any]
    greedy: type
    """The bot that the export `greedy` plays."""


def events_of(engine: Engine) -> EventFormat:
    assert engine.events, "each built-in game reports events"
    return engine.events


def port_for(engine: Engine) -> Port:
    if engine.version not in BUILT_IN.get(engine.name, ()):
        raise RallyError(f"{engine.id} cannot be exported to JavaScript; {' and '.join(BUILT_IN)} can")
    return importlib.import_module(f"{__package__}.{engine.name}").PORT
