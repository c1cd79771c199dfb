"""How rules become machine code.

A `rule` stays an ordinary Python function, and is compiled into whichever `kernel` calls it.
Only kernels are cached.

A rule's decorator says how it treats indices. Users' rules take theirs from `checked`, the built-in games
from `nonnegative`, and the rest of the package from here.
"""

import contextlib
import functools
import gc
import threading
import weakref
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

import numba
from numba import prange as prange
from numba.core import types as _types
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import CPUDispatcher
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import lower_builtin

from rally_env.compiler import slices
from rally_env.compiler.cache import KernelCache
from rally_env.compiler.complaints import UncompilableRule, complaint, explained
from rally_env.compiler.fingerprint import fingerprint, note_translation
from rally_env.compiler.linking import Indexing, KernelCompiler, RuleOptions, is_rule, translate_rule
from rally_env.compiler.notices import say_compiling

types: Any = _types  # its stubs leave out some that we need
F = TypeVar("F", bound=Callable[..., Any])

# Compiled code never allocates, so it needs no reference counting, which is slow to run and to compile.
# It does not check for division by zero either.
_OPTIONS = {"nopython": True, "_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
_known_rules: weakref.WeakSet[Any] = weakref.WeakSet()


def rule(function: F) -> F:
    """Make a function callable from compiled code, where it is inlined. Its indices are not checked."""
    return register_rule(function, "unchecked", inline=True)


def big_rule(function: F) -> F:
    """Like `rule`, but the function is not inlined, so a long one with many callers compiles sooner."""
    return register_rule(function, "unchecked", inline=False)


def noalias(function: F) -> F:
    """Promise that no two of a rule's arguments share memory.

    The rule then need not read the state again after each number that it writes.
    """
    vars(function)["noalias"] = True
    return function


def gives_number(function: F) -> F:
    """Note that a rule's result is used, so that one that returns nothing is refused by name."""
    vars(function)["gives_number"] = True
    return function


def as_rule(function: F) -> F:
    """The function as a rule. One that is not marked as a rule yet becomes a checked one."""
    function = getattr(function, "py_func", function)
    options = RuleOptions.of(function)
    return function if function in _known_rules else register_rule(function, options.indexing, options.inline)


def register_rule(function: F, indexing: Indexing, inline: bool) -> F:
    """Teach Numba to call a function from compiled code.

    Unlike Numba's `register_jitable`, this passes every integer, enum member and literal as an int64,
    so that a rule is translated once and not once for each width of record field.
    """
    translate = functools.cache(lambda arguments, checks_all: translated(function, arguments))

    def compiled_for(arguments: tuple[Any, ...]) -> Any:
        return translate(arguments, numba.config.BOUNDSCHECK)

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
    return mark_as_rule(function, indexing, inline)


def mark_as_rule(function: F, indexing: Indexing, inline: bool) -> F:
    """Note that Numba has been taught to call a function, and that the cache may follow its code."""
    vars(function).update(indexing=indexing, inline=inline)
    _known_rules.add(function)
    return function


def translated(function: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
    """A rule as LLVM's code, for these types of argument."""
    note_translation(function)
    try:
        compiled = translate_rule(function, _OPTIONS, arguments)
    except Exception as error:
        if isinstance(error, UncompilableRule) or RuleOptions.of(function).indexing != "checked":
            raise
        raise explained(function, error) from None
    if vars(function).get("gives_number") and not isinstance(_result(compiled), types.Number | types.Boolean):
        raise complaint(function, "it must return a number")
    return compiled


def _result(compiled: Any) -> Any:
    """The type that a rule returns. Numba calls it optional unless every path has a `return`."""
    kind = compiled.signature.return_type
    return _widened(kind.type if isinstance(kind, types.Optional) else kind)


def _widened(argument: Any) -> Any:
    argument = types.unliteral(argument)
    is_whole = isinstance(argument, types.IntEnumMember | types.Integer) and argument != types.uint64
    return types.int64 if is_whole else argument


class _Kernel(CPUDispatcher):
    def __init__(self, group: str, function: Callable[..., Any], parallel: bool) -> None:
        self._name = name = f"{group}-{function.__name__}"
        options = {**_OPTIONS, "nogil": True, "parallel": parallel}
        super().__init__(function, targetoptions=options, pipeline_class=KernelCompiler)
        self._cache = KernelCache(name + "-threads" * parallel, function)
        self._compiler.compile = functools.partial(self._compile_anew, self._compiler.compile)

    def _compile_for_args(self, *arguments: Any) -> Any:
        try:
            return super()._compile_for_args(*arguments)
        except UncompilableRule as error:
            raise error.with_traceback(None) from None

    def _compile_anew(self, compile_for: Callable[..., Any], *signature: Any) -> Any:
        say_compiling()
        found = fingerprint(self.py_func)
        # The symbol is made from this name. Two cached kernels that shared one would be taken for each other.
        self.py_func.__qualname__ = f"{self._name}-{found.digest[:16]}"
        for function in filter(is_rule, found.functions):
            as_rule(function)  # a rule that reached a worker process in a pickle is not registered there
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
def compiling(checks_all: bool = False) -> Iterator[None]:
    """Hold the compiler's lock, ignore NUMBA_DISABLE_JIT and pause the garbage collector.

    Run as Python, rules would overflow a record's int8s. The collector would search the compiler's many
    objects again and again. With `checks_all`, every rule checks its indices, whatever its decorator.
    """
    with global_compiler_lock, contextlib.ExitStack() as afterwards:
        afterwards.callback(setattr, numba.config, "DISABLE_JIT", numba.config.DISABLE_JIT)
        afterwards.callback(gc.enable if gc.isenabled() else gc.disable)
        afterwards.callback(setattr, numba.config, "BOUNDSCHECK", numba.config.BOUNDSCHECK)
        numba.config.DISABLE_JIT, numba.config.BOUNDSCHECK = (
            False,
            int(checks_all) or numba.config.BOUNDSCHECK,
        )
        gc.disable()
        yield


for _loop in slices.LOOPS:
    rule(_loop)
