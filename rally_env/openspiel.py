"""Importing this registers `rally_machbox` and `rally_rabbit` with OpenSpiel. It needs the `openspiel` extra.

A game's parameters are its rule options, with `version` and `observation`. Chance moves only at the start,
where it draws the seed that no player sees. All later luck follows from that seed.
"""

from rally_env.core.registry import BUILT_IN
from rally_env.support.extras import require_extra

require_extra("openspiel", "pyspiel")

from rally_env.adapters.openspiel import Observer, RallyGame, RallyState, register, state_from  # noqa: E402

__all__ = ["Observer", "RallyGame", "RallyState", "state_from"]

# Each game's class is an attribute of this module, such as `Machbox`, because pickles name it.
globals().update({name.capitalize(): register(name, __name__) for name in BUILT_IN})
