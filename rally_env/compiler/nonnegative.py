"""The decorators for the fastest rules, which promise that every index is in bounds and not negative.

The built-in games use these. `NUMBA_BOUNDSCHECK=1` turns a broken promise into an IndexError.
"""

from rally_env.compiler.jit import F, register_rule


def rule(function: F) -> F:
    """Make a function callable from compiled code, where it is inlined."""
    return register_rule(function, "nonnegative", inline=True)


def big_rule(function: F) -> F:
    """Like `rule`, but the function is not inlined, so a long one with many callers compiles sooner."""
    return register_rule(function, "nonnegative", inline=False)
