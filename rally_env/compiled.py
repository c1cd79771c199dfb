"""How rules become machine code.

A `rule` stays an ordinary Python function, and is compiled into whichever `kernel` calls it.
Only kernels are cached. Numba notices a change to a kernel's own file but not to the files of
its callees, so the cache lives in a folder named after a digest of all the package's sources.
"""

import functools
import hashlib
import os
import sys
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import numba
import platformdirs
from numba.core import event
from numba.core import types as _types
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import lower_builtin

types: Any = _types  # its stubs leave out some that we need
F = TypeVar("F", bound=Callable[..., Any])

# Compiled code never allocates, so it can do without reference counting, which is slow to run
# and slower to compile. Nor does it divide by zero.
_OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}


def rule(function: F) -> F:
    """Make a function callable from compiled code, where it is inlined. It does not check its input."""
    return _register(function, inline=True)


def big_rule(function: F) -> F:
    """A rule that stays a call: a copy in each caller would only make compiling slow."""
    return _register(function, inline=False)


def _register(function: F, inline: bool) -> F:
    """Unlike Numba's `register_jitable`, this passes every integer, enum member and literal as an
    int64, so that a rule is compiled once and not once for each width of record field.
    """
    dispatcher = numba.njit(no_cpython_wrapper=True, forceinline=inline, **_OPTIONS)(function)

    class Typing(AbstractTemplate):
        key = function

        def generic(self, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
            widened = tuple(map(_widened, arguments))
            dispatcher.compile(widened)
            return dispatcher.overloads[widened].signature

    @lower_builtin(function, types.VarArg(types.Any))
    def call(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        compiled = dispatcher.overloads[signature.args]
        context.add_linking_libs([compiled.library])
        return context.call_internal(builder, compiled.fndesc, signature, arguments)

    infer_global(function, types.Function(Typing))
    return function


def _widened(argument: Any) -> Any:
    argument = types.unliteral(argument)
    is_whole = isinstance(argument, types.IntEnumMember | types.Integer) and argument != types.uint64
    return types.int64 if is_whole else argument


def kernel(group: str, parallel: bool = False) -> Callable[[F], F]:
    """Compile a function on its first call from Python, and cache it with the others of `group`."""

    def decorate(function: F) -> F:
        dispatcher = numba.njit(nogil=True, parallel=parallel, **_OPTIONS)(function)
        usual_folder, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(cache_folder() / group)
        try:
            # Without a folder of ours, Numba would fall back on one that is not keyed on the sources.
            if _can_write(Path(numba.config.CACHE_DIR)):
                dispatcher.enable_caching()
        finally:
            numba.config.CACHE_DIR = usual_folder
        return dispatcher

    return decorate


class ThreadedKernel:
    """A kernel whose `prange` loop can be shared among threads. One thread needs no thread pool."""

    _pool_lock = threading.Lock()  # Numba's fallback pool aborts if entered twice

    def __init__(self, group: str, function: Callable[..., None]) -> None:
        self.serial = kernel(group)(function)
        self._parallel = kernel(f"{group}-threads", parallel=True)(function)

    def __call__(self, threads: int, *arguments: Any) -> None:
        if threads == 1:
            self.serial(*arguments)
            return
        with self._pool_lock:
            numba.set_num_threads(min(threads, numba.config.NUMBA_NUM_THREADS))
            self._parallel(*arguments)


@functools.cache
def cache_folder() -> Path:
    """Where the kernels compiled from exactly these sources are kept."""
    digest = hashlib.sha256(f"{numba.__version__} {numba.config.BOUNDSCHECK}".encode())
    for source in sorted(Path(__file__).parent.rglob("*.py")):
        digest.update(source.read_bytes())
    root = os.environ.get("RALLY_CACHE_DIR") or platformdirs.user_cache_dir("rally-env")
    return Path(root) / digest.hexdigest()[:16]


def _can_write(folder: Path) -> bool:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError:
        return False
    return os.access(folder, os.W_OK)


class _CompileNotice(event.Listener):
    """Tells a person at a terminal, once, why the first step is slow."""

    given = False

    def on_start(self, compilation: event.Event) -> None:
        if self.given or not compilation.data["dispatcher"].py_func.__module__.startswith("rally_env"):
            return
        self.given = True
        if sys.stderr is not None and sys.stderr.isatty():
            print("rally-env: compiling the rules; later runs will start at once.", file=sys.stderr)

    def on_end(self, compilation: event.Event) -> None:
        pass


event.register("numba:compile", _CompileNotice())
