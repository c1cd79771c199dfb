"""Where to find the classes and functions that pickled `Game`s and `Batch`es of earlier releases name.

A pickle names each by its module, and `pickle` imports that before any of our code sees the data. What is
inside the objects is migrated by `core/migrations.py`.
"""

import importlib
import sys
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from rally_env import games
from rally_env.core.engine import Variant
from rally_env.core.migrations import MOVED
from rally_env.core.registry import find_engine


class _MovedModules(MetaPathFinder, Loader):
    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        return ModuleSpec(name, self) if name in MOVED else None

    def exec_module(self, module: ModuleType) -> None:
        sys.modules[module.__name__] = importlib.import_module(MOVED[module.__name__])


def _bind(game: str, options: Any) -> Variant:
    """The pickles of 0.1 call this, as `rally_env.games.bind`, to make their `Variant`."""
    return find_engine(game).variant(options)


sys.meta_path.append(_MovedModules())
vars(games)["bind"] = _bind
