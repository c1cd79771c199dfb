"""How rules become machine code.

A `rule` stays an ordinary Python function, and is compiled into whichever `kernel` calls it.
Only kernels are cached.
"""

import contextlib
import functools
import gc
import sys
import threading
import weakref
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

import numba
from numba.core import types as _types
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import CPUDispatcher
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import lower_builtin

from rally_env.compiler.cache import KernelCache, reached_from
from rally_env.compiler.linking import KernelCompiler, translate_rule

types: Any = _types  # its stubs leave out some that we need
F = TypeVar("F", bound=Callable[..., Any])

# Compiled code never allocates, so it can do without reference counting, which is slow to run
# and slower to compile. Nor does it divide by zero.
_OPTIONS = {"nopython": True, "_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
_OUR_PACKAGES = ("rally_env", "rally_agents")
_known_rules: weakref.WeakSet[Any] = weakref.WeakSet()


def rule(function: F) -> F:
    """Make a function callable from compiled code, where it is inlined.

    It may use what Numba's nopython mode allows, but may not make arrays or lists. In a rule from
    outside this package, an index out of bounds raises IndexError.
    """
    return _register(function, inline=True)


def big_rule(function: F) -> F:
    """A rule that stays a call: a copy in each caller would only make compiling slow."""
    return _register(function, inline=False)


def noalias(function: F) -> F:
    """Promise that no two of a rule's arguments share memory, so that it need not read the state again
    after each number that it writes."""
    vars(function)["noalias"] = True
    return function


def as_rule(function: F) -> F:
    """The function as a rule, whether or not it is one yet."""
    function = getattr(function, "py_func", function)
    return function if function in _known_rules else _register(function, getattr(function, "inline", False))


def _register(function: F, inline: bool) -> F:
    """Unlike Numba's `register_jitable`, this passes every integer, enum member and literal as an
    int64, so that a rule is compiled once and not once for each width of record field.
    """
    compiled_for = functools.cache(functools.partial(translated, function))

    class Typing(AbstractTemplate):
        key = function

        def generic(self, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
            return compiled_for(tuple(map(_widened, arguments))).signature

    @lower_builtin(function, types.VarArg(types.Any))
    def call(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        compiled = compiled_for(signature.args)
        context.add_linking_libs(compiled.library.with_callees())
        return context.call_internal(builder, compiled.fndesc, signature, arguments)

    infer_global(function, types.Function(Typing))
    vars(function)["inline"] = inline
    _known_rules.add(function)
    return function


def translated(function: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
    """A rule as LLVM's code, for these types of argument."""
    options = {**_OPTIONS, "no_cpython_wrapper": True, "forceinline": vars(function)["inline"]}
    if function.__module__.partition(".")[0] not in _OUR_PACKAGES:
        options["boundscheck"] = True  # no reader of ours has vetted the positions that it will meet
    return translate_rule(function, options, arguments)


def _widened(argument: Any) -> Any:
    argument = types.unliteral(argument)
    is_whole = isinstance(argument, types.IntEnumMember | types.Integer) and argument != types.uint64
    return types.int64 if is_whole else argument


class _Kernel(CPUDispatcher):
    def __init__(self, group: str, function: Callable[..., Any], parallel: bool) -> None:
        name = f"{group}-{function.__name__}"
        function.__qualname__ = name  # for its symbol, which no other game's may share
        options = {**_OPTIONS, "nogil": True, "parallel": parallel}
        super().__init__(function, targetoptions=options, pipeline_class=KernelCompiler)
        self._cache = KernelCache(name + "-threads" * parallel, function)
        self._compiler.compile = functools.partial(self._compile_anew, self._compiler.compile)

    def _compile_anew(self, compile_for: Callable[..., Any], *signature: Any) -> Any:
        _give_notice()
        for thing in reached_from(self.py_func):
            if hasattr(thing, "inline"):  # a rule that reached a worker process by value is not known there
                as_rule(thing)
        with compiling():
            return compile_for(*signature)


def kernel(group: str, parallel: bool = False) -> Callable[[F], F]:
    """Compile a function on its first call from Python, and cache it under the name of its `group`."""

    def decorate(function: F) -> F:
        compiled: Any = _Kernel(group, function, parallel)
        return compiled

    return decorate


class ThreadedKernel:
    """A kernel whose `prange` loop can be shared among threads. One thread needs no thread pool."""

    _pool_lock = threading.Lock()  # Numba's fallback pool aborts if entered twice

    def __init__(self, group: str, function: Callable[..., None]) -> None:
        self.serial = kernel(group)(function)
        self._parallel = kernel(group, parallel=True)(function)

    def __call__(self, threads: int, *arguments: Any) -> None:
        if threads == 1:
            self.serial(*arguments)
            return
        with self._pool_lock:
            numba.set_num_threads(min(threads, numba.config.NUMBA_NUM_THREADS))
            self._parallel(*arguments)


@contextlib.contextmanager
def compiling() -> Iterator[None]:
    """NUMBA_DISABLE_JIT is for the user's own code: as Python, rules would overflow a record's int8s.
    The garbage collector waits, since it would search the compiler's many objects again and again."""
    with global_compiler_lock, contextlib.ExitStack() as afterwards:
        afterwards.callback(setattr, numba.config, "DISABLE_JIT", numba.config.DISABLE_JIT)
        afterwards.callback(gc.enable if gc.isenabled() else gc.disable)
        numba.config.DISABLE_JIT = False
        gc.disable()
        yield


@functools.cache
def _give_notice() -> None:
    """Tell a person at a terminal, once, why the first step is slow."""
    if sys.stderr is not None and sys.stderr.isatty():
        print("rally-env: compiling the rules; later runs will start at once.", file=sys.stderr)
