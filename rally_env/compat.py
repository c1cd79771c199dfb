"""The names that earlier releases had, forwarded to today's, so that old programs and pickles still work.

Nothing in the package uses an old name. `rally_agents.compat` lists those of the other package.
"""

import importlib.util
import pkgutil
import sys
from collections.abc import Mapping
from functools import partial
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from rally_env import games
from rally_env.core.engine import Variant
from rally_env.core.registry import find_engine


class Forwarder(MetaPathFinder, Loader):
    """Imports a module that has moved as an empty one, which looks each name up in its new place.

    Args:
        modules: The new name of each old module. The modules inside a package move with it.
        names: For a `module:name` that was renamed, or did not move with its module, the new one.
    """

    def __init__(self, modules: Mapping[str, str], names: Mapping[str, str]) -> None:
        self._modules, self._names = modules, names

    def install(self) -> None:
        """Old names also become attributes of the packages that are imported already."""
        sys.meta_path.append(self)
        parents = {old.rpartition(".")[0] for old in self._modules}
        for name in (parents | {old.partition(":")[0] for old in self._names}) & sys.modules.keys():
            self.exec_module(sys.modules[name])

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        new = self._new_module(name)
        return ModuleSpec(name, self, is_package=True) if new and importlib.util.find_spec(new) else None

    def exec_module(self, module: ModuleType) -> None:
        vars(module)["__getattr__"] = partial(self._look_up, module.__name__)

    def _new_module(self, old: str) -> str | None:
        package, _, inner = old.rpartition(".")
        return (
            self._modules.get(old)
            or (package in self._modules and f"{self._modules[package]}.{inner}")
            or None
        )

    def _look_up(self, module: str, name: str) -> Any:
        if f"{module}:{name}" in self._names:
            return pkgutil.resolve_name(self._names[f"{module}:{name}"])
        if f"{module}.{name}" in self._modules:
            return importlib.import_module(f"{module}.{name}")
        if (new := self._new_module(module)) and (name == "__all__" or not name.startswith("__")):
            return getattr(importlib.import_module(new), name)
        raise AttributeError(f"module {module!r} has no attribute {name!r}")


def moved_into(folder: str, modules: str) -> dict[str, str]:
    """The old and new names of some modules, separated by spaces, that now lie in a new subpackage."""
    return {f"{folder.rpartition('.')[0]}.{module}": f"{folder}.{module}" for module in modules.split()}


def bind(game: str, options: Any) -> Variant:
    """Pickles from 0.1 call this to make a `Variant`."""
    return find_engine(game).variant(options)


MODULES = {
    **moved_into("rally_env.adapters", "aec resetting spaces"),
    **moved_into("rally_env.compiler", "cache intrinsics linking webassembly"),
    **moved_into("rally_env.core", "batch chance checker defaults engine game kernels layout"),
    **moved_into("rally_env.core", "registration registry replay state view"),
    **moved_into("rally_env.rendering", "canvas display"),
    **moved_into("rally_env.support", "checks errors extras files ids schema text"),
    "rally_env.compiled": "rally_env.compiler.jit",
}
NAMES = {
    "rally_env.compiled:rule": "rally_env.authoring:rule",
    "rally_env.compiled:big_rule": "rally_env.authoring:big_rule",
    "rally_env.engine:View": "rally_env.core.view:View",
    "rally_env.games:bind": "rally_env.compat:bind",
    "rally_env.games:GAMES": "rally_env:GAMES",
    "rally_env.games:variant": "rally_env:variant",
    "rally_env.games:engine_of": "rally_env.core.registry:engine_of",
    "rally_env.games:find_engine": "rally_env.core.registry:find_engine",
}

vars(games)["__all__"] = [old.partition(":")[2] for old in NAMES if old.startswith("rally_env.games:")]
Forwarder(MODULES, NAMES).install()
