"""Rules that write to a state's log, and that cost nothing where the state has none."""

from collections.abc import Callable
from typing import Any, TypeVar

from numba.core.typing.templates import AbstractTemplate, infer_global, signature
from numba.extending import lower_builtin

from rally_env.compiler.jit import mark_as_rule, register_rule, types

F = TypeVar("F", bound=Callable[..., None])

LOG = "log"


def log_rule(function: F) -> F:
    """Make a rule that runs only if its first argument, a state, has a field `log`.

    Numba compiles each caller once for each type of record. For a record with no log the call
    is left out, so the code that a `Batch` runs is the same as if the call were not written.
    The rule's indices must be in bounds and not negative.
    """
    register_rule(function, "nonnegative", inline=False)

    def if_logged(state: Any, *arguments: Any) -> None:
        if LOG in state.dtype.names:
            function(state, *arguments)

    class Typing(AbstractTemplate):
        key = if_logged

        def generic(self, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
            if LOG not in arguments[0].fields:
                return signature(types.none, *arguments)
            return self.context.resolve_function_type(function, arguments, keywords)

    @lower_builtin(if_logged, types.VarArg(types.Any))
    def call(context: Any, builder: Any, called: Any, arguments: Any) -> Any:
        if LOG in called.args[0].fields:
            context.get_function(function, called)(builder, arguments)
        return context.get_dummy_value()

    infer_global(if_logged, types.Function(Typing))
    guarded: Any = mark_as_rule(if_logged, "nonnegative", inline=False)
    return guarded
