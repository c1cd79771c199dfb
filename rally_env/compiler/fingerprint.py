"""A digest of everything that decides what a kernel compiles to: its code, its rules and their constants.

It is made from the objects in memory, since a source file may have been edited after it was imported.
Only things of known kinds are digested. Anything else is reported, so that the kernel is not cached.
"""

import dis
import functools
import hashlib
import inspect
import operator
import sys
from collections import ChainMap, defaultdict
from collections.abc import Iterator
from enum import Enum
from types import CodeType, FunctionType, ModuleType
from typing import Any, NamedTuple

import numpy as np
from numba.core import types
from numba.core.typing.templates import builtin_registry

from rally_env.compiler import intrinsics
from rally_env.compiler.linking import RuleOptions, is_rule

_PLAIN = (type(None), type(...), bool, int, float, complex, str, bytes, range, slice)
_LIBRARIES = {"numba", "numpy", *sys.stdlib_module_names} - {"__main__"}
"""Their functions are known by name, because the cache's key holds their versions."""
_CODE_PARTS = ["code", "names", "varnames", "freevars", "exceptiontable", "argcount", "flags"]


class Fingerprint(NamedTuple):
    digest: str
    """It is the same in every process."""
    functions: list[Any]
    """The function and every rule that it calls, directly or not."""
    obstacles: list[str]
    """What the digest does not cover, in words."""


def fingerprint(function: Any) -> Fingerprint:
    """Digest a kernel's function and everything that it uses."""
    digest, functions, obstacles = hashlib.sha256(), [function], []
    for each in functions:  # it grows as callees are found
        contents = _Contents(each)
        functions += [callee for callee in dict.fromkeys(contents.callees) if callee not in functions]
        digest.update(f"{contents.text} {[functions.index(callee) for callee in contents.callees]}".encode())
        obstacles += contents.obstacles
        if _when_translated.get(each, set()) - {contents.summary()}:
            obstacles.append(f"{each.__name__}, whose globals have changed since it was first compiled")
    return Fingerprint(digest.hexdigest(), functions, obstacles)


_when_translated: defaultdict[Any, set[Any]] = defaultdict(set)


def note_translation(rule: Any) -> None:
    """Remember a rule's constants as they are now. Its translation keeps them even if they change later."""
    _when_translated[rule].add(_Contents(rule).summary())


class _Contents:
    """One function's code and constants as text, and the rules that it names."""

    def __init__(self, function: Any) -> None:
        self.callees: list[Any] = []
        self.obstacles: list[str] = []
        self._names = {name for code in _with_inner_code(function.__code__) for name in code.co_names}
        options = RuleOptions.of(function)
        parts = {"its code": function.__code__, "a default": function.__defaults__}
        parts |= {"a keyword default": tuple((function.__kwdefaults__ or {}).items())}
        texts = [repr(options)]
        for name, value in (parts | dict(_outside_values(function))).items():
            try:
                texts.append(f"{name} = {self._text(value)}")
            except _UnknownKind:
                self.obstacles.append(f"{name} in {function.__name__}")
        self.text = "\n".join(texts)
        if is_rule(function) and options.indexing == "checked":  # a user's rule
            self.text += f"\nin {function.__module__}"  # loading a kernel imports its rules' modules
            self.obstacles += [f"an overload of {name}" for name in _overloads_among(self._names)]

    def summary(self) -> tuple[Any, ...]:
        return hash(self.text), *self.callees

    def _text(self, value: Any) -> str:
        if type(value) in _PLAIN or isinstance(value, np.dtype | types.Number | types.Boolean):
            return repr(value)
        if isinstance(value, FunctionType) and is_rule(value):
            self.callees.append(value)
            return "a rule"
        if isinstance(value, np.ndarray | np.generic) and not value.dtype.hasobject:
            return f"{type(value).__name__} {value.dtype!r} {value.shape} {value.strides} {_numbers(value)}"
        if isinstance(value, Enum):
            return f"{self._text(type(value))}.{value.name}"
        if isinstance(value, tuple):
            kind = "" if type(value) is tuple else self._text(type(value))
            return f"{kind}({', '.join(map(self._text, value))})"
        if isinstance(value, frozenset):
            return str(sorted(map(self._text, value)))
        if isinstance(value, CodeType):
            parts = [getattr(value, f"co_{part}") for part in _CODE_PARTS]
            return f"{parts} {[self._text(constant) for constant in value.co_consts]}"
        if _is_from_a_library(value):
            self._names.add(value.__name__)
            return f"{getattr(value, '__module__', '')}.{value.__name__}"
        if isinstance(value, type):
            return f"{value.__name__} {self._text(_class_contents(value))}"
        raise _UnknownKind


class _UnknownKind(Exception):
    pass


def _class_contents(kind: Any) -> tuple[Any, ...]:
    """What compiled code can use of an enum, a named tuple or an exception."""
    if issubclass(kind, Enum):
        return issubclass(kind, int), *((name, member.value) for name, member in kind.__members__.items())
    if issubclass(kind, tuple) and hasattr(kind, "_fields"):
        return kind._fields, tuple(getattr(kind, "_field_defaults", {}).items())
    if issubclass(kind, Exception) and kind.__module__ != "__main__":  # it is stored by its name
        return kind.__module__, kind.__qualname__
    raise _UnknownKind


def _numbers(array: Any) -> str:
    """A digest of an array's values, without the padding between a record's fields."""
    if array.dtype.names:
        return " ".join(_numbers(array[name]) for name in array.dtype.names)
    return hashlib.sha256(array.tobytes()).hexdigest()


def _is_from_a_library(value: Any) -> bool:
    name, module = getattr(value, "__name__", None), str(getattr(value, "__module__", None))
    home = sys.modules.get(module) if module.partition(".")[0] in _LIBRARIES else None
    return isinstance(name, str) and any(
        each and vars(each).get(name) is value for each in (home, np, intrinsics)
    )


def _outside_values(function: Any) -> Iterator[tuple[str, Any]]:
    """The globals and closure variables that a function reads. For `module.name`, that attribute."""
    known = ChainMap(_closure(function), function.__globals__, function.__builtins__)
    for first, *attributes in _dotted_names(function.__code__):
        if first in known:
            name, value = first, known[first]
            while attributes and isinstance(value, ModuleType):
                name, value = f"{name}.{attributes[0]}", getattr(value, attributes.pop(0), None)
            yield name, value


def _closure(function: Any) -> dict[str, Any]:
    cells = (cell.cell_contents for cell in function.__closure__ or ())
    return dict(zip(function.__code__.co_freevars, cells, strict=True))


@functools.cache
def _dotted_names(outer: CodeType) -> list[list[str]]:
    """Each global or closure variable that some code loads, with the attributes that it then takes."""
    names: list[list[str]] = []
    current: list[str] = []
    for step in (step for code in _with_inner_code(outer) for step in dis.get_instructions(code)):
        if step.opname == "LOAD_GLOBAL" or (step.opname == "LOAD_DEREF" and step.argval in outer.co_freevars):
            names.append(current := [step.argval])
        elif step.opname in ("LOAD_ATTR", "LOAD_METHOD") and not step.is_jump_target:
            current.append(step.argval)
        elif step.opname != "EXTENDED_ARG":
            current = []
    return names


def _with_inner_code(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in filter(inspect.iscode, code.co_consts):
        yield from _with_inner_code(constant)


def _overloads_among(names: set[str]) -> Iterator[str]:
    """Those of these functions and methods, and any operators, that code outside Numba has overloaded."""
    for template in (*builtin_registry.functions, *builtin_registry.attributes):
        overload = getattr(template, "_overload_func", None)
        # Numba makes some of its own from strings, and those have no module.
        if overload and overload.__module__ and not overload.__module__.startswith("numba."):
            name = getattr(template, "_attr", None) or getattr(template.key, "__name__", "")
            if name in names or vars(operator).get(name) is template.key:
                yield name
