"""Importing a user's own module."""

import importlib
import sys
from pathlib import Path
from types import ModuleType
from typing import Any

from rally_env import RallyError


def import_users(name: str) -> ModuleType:
    """A module by its name, which may lie in the working directory, or by the path of its .py file.

    Its folder stays on the path, behind all that is installed, so that worker processes find it too.
    """
    folder = Path.cwd()
    if name.endswith(".py"):
        file = Path(name).expanduser().resolve(strict=True)
        folder, name = file.parent, file.stem
    if str(folder) not in sys.path:
        sys.path.append(str(folder))
    importlib.invalidate_caches()
    return importlib.import_module(name)


def import_named(name: str, key: str) -> Any:
    """What a config's `key` names as module:name."""
    module, _, attribute = name.rpartition(":")
    try:
        return getattr(import_users(module), attribute)
    except Exception as error:
        raise RallyError(f"{key}: cannot load {name}: {type(error).__name__}: {error}") from error
