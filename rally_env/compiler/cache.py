"""Compiled kernels on disk.

Numba's own cache notices a change to a kernel's file, but not to the files of its callees. Here a
kernel's file name is a digest of all the code and constants that it reaches, whoever wrote them.
A file that is damaged, or a folder that cannot be written, costs a compile and nothing else.
"""

import contextlib
import functools
import hashlib
import inspect
import os
import pickle
import sys
from collections.abc import Callable, Iterator
from enum import EnumMeta
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numba
import numpy as np
import platformdirs
from numba.core import caching, compiler, serialize

from rally_env.support.errors import RallyError
from rally_env.support.files import write_atomically

_CHECKSUM_BYTES = 32
_COMPILER_FILES = ("jit.py", "intrinsics.py", "linking.py")
_SETTINGS = ("BOUNDSCHECK", "OPT", "DEBUGINFO_DEFAULT")


def cache_folder() -> Path:
    return Path(os.environ.get("RALLY_CACHE_DIR") or platformdirs.user_cache_dir("rally-env"))


class KernelCache(caching.NullCache):
    """What a dispatcher asks before it compiles, and tells afterwards."""

    def __init__(self, name: str, function: Callable[..., Any]) -> None:
        self._name, self._function = name, function

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            stored = self._file(signature, context.codegen()).read_bytes()
        except OSError:
            return None
        checksum, payload = stored[:_CHECKSUM_BYTES], stored[_CHECKSUM_BYTES:]
        if checksum != hashlib.sha256(payload).digest():
            return None
        context.refresh()
        return compiler.CompileResult._rebuild(context, *pickle.loads(payload))

    def save_overload(self, signature: Any, compiled: Any) -> None:
        if not compiled.library.has_dynamic_globals:  # such code holds this process's addresses
            payload = serialize.dumps(compiled._reduce())
            with contextlib.suppress(RallyError):
                write_atomically(
                    self._file(signature, compiled.codegen), hashlib.sha256(payload).digest() + payload
                )

    def _file(self, signature: Any, codegen: Any) -> Path:
        settings = [getattr(numba.config, name) for name in _SETTINGS]
        tools = sys.version, numba.__version__, np.__version__, codegen.magic_tuple(), settings
        digest = hashlib.sha256(f"{tools} {signature}".encode())
        for name in _COMPILER_FILES:
            digest.update(_source(str(Path(__file__).with_name(name))))
        for thing in reached_from(self._function):
            digest.update(_content(thing))
        return cache_folder() / f"{self._name}-{digest.hexdigest()[:20]}.nbc"


def reached_from(function: Callable[..., Any]) -> Iterator[Any]:
    """A function, and all the functions and constants that it names, near and far, in a fixed order."""
    seen: dict[Any, None] = {}
    waiting: list[Any] = [function]
    while waiting:
        thing = waiting.pop()
        thing = thing.py_func if isinstance(thing, numba.core.dispatcher.Dispatcher) else thing
        if not isinstance(thing, FunctionType):
            yield thing
        elif thing not in seen and not thing.__module__.startswith(("numpy.", "numba.")):
            seen[thing] = None
            yield thing
            waiting += _named_by(thing)


def _named_by(function: FunctionType) -> list[Any]:
    names = [name for code in _with_inner_code(function.__code__) for name in code.co_names]
    things = [cell.cell_contents for cell in function.__closure__ or ()] + list(function.__defaults__ or ())
    things += [function.__globals__[name] for name in names if name in function.__globals__]
    modules: list[ModuleType] = []
    for thing in things:  # it grows, by what is named as a module's attribute
        if isinstance(thing, ModuleType) and thing not in modules:
            modules.append(thing)
            things += [vars(thing)[name] for name in names if name in vars(thing)]
    return [thing for thing in things if not isinstance(thing, ModuleType)]


def _with_inner_code(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in filter(inspect.iscode, code.co_consts):
        yield from _with_inner_code(constant)


def _content(thing: Any) -> bytes:
    """The same in every process, for as long as the thing compiles to the same."""
    if isinstance(thing, FunctionType):
        parts = [
            (code.co_code, code.co_names, [each for each in code.co_consts if not inspect.iscode(each)])
            for code in _with_inner_code(thing.__code__)
        ]
        return _source(thing.__code__.co_filename) + repr(parts).encode()
    if isinstance(thing, np.ndarray):
        return f"{thing.dtype} {thing.shape} {thing.tolist()}".encode()
    if isinstance(thing, tuple):
        return b"(%b)" % b",".join(map(_content, thing))
    if isinstance(thing, EnumMeta):
        return repr(dict(thing.__members__)).encode()
    if callable(thing):
        return f"{getattr(thing, '__name__', type(thing))} {getattr(thing, '_fields', '')}".encode()
    is_only_an_address = type(thing).__repr__ is object.__repr__  # and so nothing that can be compiled
    return b"" if is_only_an_address else repr(thing).encode()


@functools.cache
def _source(file: str) -> bytes:
    """Its digest; nothing for code that was typed at a prompt."""
    try:
        return hashlib.sha256(Path(file).read_bytes()).digest()
    except OSError:
        return b""
