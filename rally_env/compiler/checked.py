"""The decorators for users' rules, in which an index out of bounds raises IndexError."""

from rally_env.compiler.jit import F, register_rule


def rule(function: F) -> F:
    """Make a function callable from compiled code, where it is inlined.

    Args:
        function: It may use what Numba's nopython mode allows, but may not make arrays or lists.
            An index out of bounds raises IndexError.

    Returns:
        The same function, which Python can still call.
    """
    return register_rule(function, "checked", inline=True)


def big_rule(function: F) -> F:
    """Like `rule`, but the function is not inlined, so a long one with many callers compiles sooner.

    Args:
        function: As for `rule`.

    Returns:
        The same function.
    """
    return register_rule(function, "checked", inline=False)
