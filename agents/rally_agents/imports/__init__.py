"""Importing a user's own code, named as a module or by the path of its file."""

import importlib
import symtable
from pathlib import Path
from types import ModuleType
from typing import Any

from rally_agents.imports import finder
from rally_env import RallyError

_imported_on_request: set[str] = set()
"""The modules that `import_users` has imported. Their names work from any folder."""


def import_users(name: str) -> ModuleType:
    """Import a module for its effect, such as registering a game. Later names may refer to it."""
    module = module_named(name)
    _imported_on_request.add(module.__name__)
    return module


def import_named(name: str, key: str) -> Any:
    """Return what a config's `key` names as `module:name` or `path/to/file.py:name`."""
    module, _, attribute = name.rpartition(":")
    try:
        return getattr(module_named(module), attribute)
    except Exception as error:
        raise RallyError(f"{key}: cannot load {name}: {type(error).__name__}: {error}") from error


def module_named(name: str) -> ModuleType:
    """Import a .py file by its path, or a module that is installed or lies in the working directory."""
    importlib.invalidate_caches()
    if name.endswith(".py"):
        file = Path(name).expanduser().resolve(strict=True)
        finder.forget_if_edited(file.parent)
        return importlib.import_module(finder.name_for(file.stem, file))
    top, folder = name.partition(".")[0], Path.cwd()
    finder.forget_if_edited(folder)
    local, usual = finder.location_in(folder, top), finder.usual_location(top)
    if not (local or usual) and top in finder.locations.keys() - _imported_on_request:
        raise ModuleNotFoundError(f"No module named {top!r} is installed or in {folder}")
    if local and local.is_file() and local != usual and top != "__main__" and finder.is_installed(top):
        raise ImportError(
            f"{top} is both an installed module and {local}: give the file's path, or rename it"
        )
    return importlib.import_module(finder.resolve(name, folder))


def module_defines(module: str, attribute: str) -> bool:
    """Tell from a top-level module's source, without running it, whether it defines or imports a name."""
    file = finder.location_in(Path.cwd(), module) or finder.usual_location(module)
    try:
        symbol = symtable.symtable(Path(file or "").read_bytes(), module, "exec").lookup(attribute)  # type: ignore[arg-type]
    except (OSError, SyntaxError, ValueError, KeyError):
        return False
    return symbol.is_assigned() or symbol.is_imported()
