"""Compiled kernels on disk.

Numba's own cache notices a change to a kernel's file, but not to the files of its callees. Here a
kernel's file is named by the kernel's fingerprint, and a kernel that uses something that a fingerprint
cannot cover is not cached. A damaged file, or a folder that cannot be written, only costs a compile.
"""

import functools
import hashlib
import logging
import os
import pickle
import sys
from collections.abc import Callable
from importlib import resources
from pathlib import Path
from typing import Any

import llvmlite
import numba
import numpy as np
import platformdirs
from numba.core import caching, compiler, serialize

from rally_env.compiler.fingerprint import fingerprint
from rally_env.compiler.notices import say_not_saved
from rally_env.support.errors import RallyError
from rally_env.support.files import write_atomically

_CHECKSUM_BYTES = 32
_SETTINGS = ("BOUNDSCHECK", "OPT", "DEBUGINFO_DEFAULT", "LOOP_VECTORIZE", "SLP_VECTORIZE")
_COMPILER = sorted(
    hashlib.sha256(file.read_bytes()).hexdigest()
    for file in resources.files("rally_env.compiler").iterdir()
    if file.name.startswith(("intrinsics.", "jit.", "linking.", "slices."))
)
"""Digests of the files that shape the machine code. They are read on import, before anyone can edit them."""


def cache_folder() -> Path:
    return Path(os.environ.get("RALLY_CACHE_DIR") or platformdirs.user_cache_dir("rally-env"))


class KernelCache(caching.NullCache):
    """Numba calls `load_overload` before it compiles a kernel, and `save_overload` afterwards."""

    def __init__(self, name: str, function: Callable[..., Any]) -> None:
        self._name, self._function = name, function

    def load_overload(self, signature: Any, context: Any) -> Any:
        if (file := self._file(signature, context.codegen())) is None:
            return None
        try:
            stored = file.read_bytes()
        except OSError:
            return None
        checksum, payload = stored[:_CHECKSUM_BYTES], stored[_CHECKSUM_BYTES:]
        if checksum != hashlib.sha256(payload).digest():
            return None
        context.refresh()
        try:
            return compiler.CompileResult._rebuild(context, *pickle.loads(payload))
        except ImportError:  # a rule came in a pickle, from a module that this process cannot import
            return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        file = self._file(signature, compiled.codegen)
        if file and not compiled.library.has_dynamic_globals:  # such code holds this process's addresses
            payload = serialize.dumps(compiled._reduce())
            try:
                write_atomically(file, hashlib.sha256(payload).digest() + payload)
            except RallyError as error:
                say_not_saved(str(error))

    def _file(self, signature: Any, codegen: Any) -> Path | None:
        """Where this kernel is cached, or None if it must not be."""
        found = fingerprint(self._function)
        if found.obstacles:
            _say_why_not_cached(found.obstacles[0])
            return None
        tools = sys.version, numba.__version__, llvmlite.__version__, np.__version__, _COMPILER
        settings = codegen.magic_tuple(), [getattr(numba.config, name) for name in _SETTINGS]
        arguments = [(kind, getattr(kind, "fields", None)) for kind in signature]
        digest = hashlib.sha256(f"{tools} {settings} {arguments} {found.digest}".encode())
        return cache_folder() / f"{self._name}-{digest.hexdigest()[:20]}.nbc"


@functools.cache
def _say_why_not_cached(obstacle: str) -> None:
    logging.getLogger("rally_env").warning(
        "rally-env: some rules are not cached, because the cache cannot follow changes to %s. "
        "It follows constants, and functions that are marked @rule.",
        obstacle,
    )
