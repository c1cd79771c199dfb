"""What a user's object holds, in a form that is the same in every process."""

import contextlib
import enum
import functools
import inspect
import numbers
import re
import sys
from collections import deque
from collections.abc import Callable, Mapping
from pathlib import PurePath
from types import CellType, CodeType, SimpleNamespace
from typing import Any
from urllib.parse import parse_qsl, urlsplit

import numpy as np

from rally_agents.bots.base import BaseBot
from rally_agents.imports.finder import is_installed
from rally_agents.imports.sources import sources_of

_SECRET = re.compile(r"(key|token|secret|password|passwd|auth|authorization|signature|sig)$", re.IGNORECASE)
_URL = re.compile(r"https?://[^\s\[\]]+")
_MAX_DEPTH = 32


def without_secrets(url: str) -> tuple[object, ...]:
    """Return the parts of a URL that say where it leads. A short password could be guessed from a digest."""
    parts = urlsplit(url)
    query = sorted(pair for pair in parse_qsl(parts.query) if not _SECRET.search(pair[0]))
    return parts.scheme, parts.netloc.rpartition("@")[2].lower(), parts.path.rstrip("/"), query


class Contents:
    """Reduces an object to nested lists of plain values.

    It follows containers, functions and the attributes of the user's own classes, and reads arrays and a
    model's weights. Other objects of installed libraries, such as locks, loggers and random generators, count
    only by their class, since what they hold differs from run to run.

    Args:
        digest: Shortens bytes.
        describe_bot: Describes one of this package's bots.
    """

    def __init__(self, digest: Callable[[bytes], str], describe_bot: Callable[[BaseBot], object]) -> None:
        self._digest, self._describe_bot = digest, describe_bot
        self._seen: dict[int, tuple[object, object]] = {}
        self._depth = 0

    def of(self, value: Any) -> object:
        if isinstance(value, str) and value.isascii() and _URL.fullmatch(value):
            return without_secrets(value)
        if isinstance(value, str | bytes | numbers.Number | PurePath | enum.Enum | range | None):
            return type(value).__name__, str(value)
        if id(value) not in self._seen and self._depth < _MAX_DEPTH:
            self._seen[id(value)] = value, "itself"  # holding the value keeps its id from being used again
            self._depth += 1
            self._seen[id(value)] = value, self._digest(ascii(self._inside(value)).encode())
            self._depth -= 1
        return self._seen.get(id(value), (None, None))[1]

    def attributes(self, value: object) -> object:
        """Describe an object's class and attributes. A class may leave some out in its `__getstate__`."""
        try:
            state = value.__getstate__()
        except Exception:  # a class may refuse to be pickled
            state = getattr(value, "__dict__", None)
        return self.of(type(value)), self.of(state)

    def _inside(self, value: Any) -> object:
        if isinstance(value, type):
            return [self._class(each) for each in value.__mro__ if _is_users(each)] or value.__qualname__
        if isinstance(value, BaseBot):
            return self._describe_bot(value)
        if isinstance(value, Mapping):
            items = (item for item in value.items() if not _is_secret(*item))
            return sorted(ascii((self.of(key), self.of(each))) for key, each in items)
        if isinstance(value, set | frozenset):
            return sorted(ascii(self.of(each)) for each in value)
        if isinstance(value, list | tuple | deque):
            return list(map(self.of, value))
        if (parts := _parts_of_callable(value)) is not None:
            return self.of(parts)
        if _is_users(type(value)) or isinstance(value, SimpleNamespace):
            return self.attributes(value)
        return type(value).__qualname__, self._numbers_in(value)

    def _class(self, kind: type) -> object:
        """A class that a function made, or that was typed at a prompt, is not defined by a file's text."""
        sources = sources_of(sys.modules.get(kind.__module__))
        members = {name: each for name, each in vars(kind).items() if name != "__slotnames__"}
        is_in_file = sources and "<locals>" not in kind.__qualname__
        return kind.__qualname__, sources, None if is_in_file else self.of(members)

    def _numbers_in(self, value: Any) -> object:
        """Read an array, a torch tensor or module, or a Stable-Baselines3 model."""
        if hasattr(type(value), "detach") and hasattr(type(value), "cpu"):
            value = value.detach().cpu().double()
        if hasattr(type(value), "__array__"):
            array = np.asarray(value)
            data = self.of(array.tolist()) if array.dtype.hasobject else self._digest(array.tobytes())
            return array.shape, data
        getter = next((name for name in ("state_dict", "get_parameters") if hasattr(type(value), name)), None)
        return getter and self.of(getattr(value, getter)())


def _parts_of_callable(value: Any) -> object:
    if isinstance(value, functools.partial):
        return value.func, value.args, value.keywords
    if inspect.ismethod(value):
        return value.__func__, value.__self__
    if inspect.isfunction(value) and _is_users(value):
        captured = [cell.cell_contents for cell in value.__closure__ or () if _is_filled(cell)]
        return value.__code__, value.__defaults__, value.__kwdefaults__, captured
    if isinstance(value, CodeType):
        return value.co_code, value.co_consts, value.co_names
    return value.__name__ if inspect.isroutine(value) or isinstance(value, np.ufunc) else None


def _is_filled(cell: CellType) -> bool:
    with contextlib.suppress(ValueError):
        return cell.cell_contents is not cell
    return False


def _is_users(definition: Any) -> bool:
    module = str(definition.__module__).partition(".")[0]
    return module == "__main__" or not is_installed(module)


def _is_secret(name: object, value: object) -> bool:
    return isinstance(name, str) and isinstance(value, str) and bool(_SECRET.search(name))
