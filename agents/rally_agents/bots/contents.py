"""A digest of what a user's object holds, which is the same in every process."""

import contextlib
import enum
import functools
import inspect
import numbers
import sys
from collections import deque
from collections.abc import Callable, Mapping
from pathlib import PurePath
from types import CellType, CodeType, SimpleNamespace
from typing import Any

import numpy as np
from joblib.hashing import NumpyHasher

from rally_agents.bots.base import BaseBot
from rally_agents.bots.credentials import is_secret_name, redacted
from rally_agents.bots.errors import BotError
from rally_agents.imports.finder import is_installed
from rally_agents.imports.sources import sources_of

_PLAIN = type(None), bool, int, float, str, bytes, tuple, list


class Contents(NumpyHasher):
    """joblib's hasher, told what counts in each kind of object.

    It follows containers, functions and the attributes of the user's own classes, and reads arrays and a
    model's weights. Other objects of installed libraries, such as locks, loggers and random generators, count
    only by their class, since what they hold differs from run to run.

    Args:
        describe_bot: Describes one of this package's bots.
    """

    def __init__(self, describe_bot: Callable[[BaseBot], object]) -> None:
        super().__init__("sha256")
        self._describe_bot = describe_bot
        self._stand_ins: dict[int, tuple[object, list[object]]] = {}

    def digest(self, bot: object) -> str:
        try:
            return self.hash(attributes(bot))
        except RecursionError:
            name = type(bot).__name__
            raise BotError(
                f"{name} holds too deep a chain of objects: leave it out in __getstate__"
            ) from None

    def save(self, value: Any) -> None:
        if isinstance(value, str) and "://" in value:
            value = redacted(value)
        if type(value) not in _PLAIN and not isinstance(value, np.ndarray | np.dtype):
            if id(value) not in self._stand_ins:  # holding the value keeps its id from being used again
                self._stand_ins[id(value)] = value, [self._inside(value)]
            value = self._stand_ins[id(value)][1]
        super().save(value.tolist() if isinstance(value, np.ndarray) and value.dtype.hasobject else value)

    def _inside(self, value: Any) -> object:
        if isinstance(value, str | numbers.Number | PurePath | enum.Enum | range):
            return type(value).__name__, str(value)
        if isinstance(value, type):
            return [_definition(each) for each in value.__mro__ if _is_users(each)] or value.__qualname__
        if isinstance(value, BaseBot):
            return self._describe_bot(value)
        if isinstance(value, Mapping):
            return [item for item in value.items() if not _is_secret(*item)]
        if isinstance(value, set | frozenset):
            return sorted(value, key=repr)
        if isinstance(value, list | tuple | deque):
            return list(value)
        if (parts := _parts_of_callable(value)) is not None:
            return parts
        if _is_users(type(value)) or isinstance(value, SimpleNamespace):
            return attributes(value)
        return type(value).__qualname__, _weights(value)


def attributes(value: object) -> object:
    """Return an object's class and attributes. A class may leave some out in its `__getstate__`."""
    try:
        return type(value), value.__getstate__()
    except Exception:  # a class may refuse to be pickled
        return type(value), getattr(value, "__dict__", None)


def _definition(kind: type) -> object:
    """A class that a function made, or that was typed at a prompt, is not defined by a file's text."""
    sources = sources_of(sys.modules.get(kind.__module__))
    members = {name: each for name, each in vars(kind).items() if name != "__slotnames__"}
    return kind.__qualname__, sources, None if sources and "<locals>" not in kind.__qualname__ else members


def _weights(value: Any) -> object:
    """Read an array, a torch tensor or module, or a Stable-Baselines3 model."""
    if hasattr(type(value), "detach") and hasattr(type(value), "cpu"):
        value = value.detach().cpu().double()
    if hasattr(type(value), "__array__"):
        return np.asarray(value)
    getter = next((name for name in ("state_dict", "get_parameters") if hasattr(type(value), name)), None)
    return getter and getattr(value, getter)()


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
    return isinstance(name, str) and isinstance(value, str) and is_secret_name(name)
