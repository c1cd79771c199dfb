"""Importing this registers every game with OpenSpiel, as in `rally_machbox`. It needs the `openspiel` extra.

That includes games that are registered later. A game's parameters are its rule options, with `version` and
`observation`. Chance moves only at the start, where it draws the seed that no player sees. All later luck
follows from that seed.
"""

import warnings

from rally_env.core.registry import for_each_version
from rally_env.support.errors import InvalidGame
from rally_env.support.extras import require_extra

require_extra("openspiel", "pyspiel")

from rally_env.adapters.openspiel import Observer, RallyGame, RallyState, register, state_from  # noqa: E402

__all__ = ["Observer", "RallyGame", "RallyState", "state_from"]


def _register(name: str, version: int) -> None:
    """Each game's class becomes an attribute of this module, such as `Machbox`, because pickles name it."""
    try:
        game = register(name, __name__)
    except InvalidGame as error:
        warnings.warn(f"OpenSpiel does not get {name}: {error}", stacklevel=1)
    else:
        globals()[game.__name__] = game


for_each_version(_register)
