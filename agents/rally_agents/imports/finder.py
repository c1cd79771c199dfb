"""An import hook that keeps the modules of users' folders apart, without putting a folder on `sys.path`.

Python knows a module by its name alone, so `a/reward.py` and `b/reward.py` would be one. Here a file keeps
its own name while that is free, and otherwise gets a suffix. Its `import` statements look in its own folder.
"""

import builtins
import functools
import importlib
import sys
import traceback
import zlib
from collections.abc import Mapping
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from importlib.util import spec_from_file_location
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

locations: dict[str, Path] = {}
"""For each top-level module that this hook provides: its file, or the folder of a namespace package."""
_loaders: dict[str, "_Loader"] = {}
_NEVER_SHADOWED = {*sys.stdlib_module_names, "__main__", "rally_env", "rally_agents"}


def resolve(name: str, folder: Path) -> str:
    """Return the name under which to import what `import name` means in a file of this folder."""
    top, dot, rest = name.partition(".")
    if (local := location_in(folder, top)) is None or is_installed(top):
        return name
    if local.is_dir() and (usual := usual_location(top)) and usual.is_file():
        return name  # as in Python, a folder without __init__.py gives way to a real module
    return name_for(top, local) + dot + rest


def name_for(stem: str, location: Path) -> str:
    """Return a module name that leads to this file and to no other."""
    usual = usual_location(stem) if stem.isidentifier() else None
    if usual == location and stem in sys.modules and stem not in locations:
        return stem  # the program has imported it by itself
    is_free = stem.isidentifier() and stem not in _NEVER_SHADOWED and usual in (None, location)
    if is_free and (stem in locations or stem not in sys.modules):
        if usual and usual.is_dir():
            return stem  # a namespace package on `sys.path` may have parts in other folders
        if locations.setdefault(stem, location) == location:
            return stem
    name = f"{stem.replace('.', '_')}_{zlib.crc32(bytes(location)):08x}"
    locations[name] = location
    return name


def location_in(folder: Path, name: str) -> Path | None:
    return _location(PathFinder.find_spec(name, [str(folder)]))


def usual_location(name: str) -> Path | None:
    """Return where Python would find a top-level module without this hook."""
    if name in sys.modules and name not in locations:
        return _location(getattr(sys.modules[name], "__spec__", None))
    specs = (each.find_spec(name, None) for each in sys.meta_path if not isinstance(each, _Finder))
    return _location(next(filter(None, specs), None))


def is_installed(name: str) -> bool:
    """Whether a top-level module belongs to Python, to this package or to one in site-packages."""
    if name in _NEVER_SHADOWED:
        return True
    return bool((usual := usual_location(name)) and {"site-packages", "dist-packages"} & set(usual.parts))


def forget_if_edited(folder: Path) -> None:
    """Have a folder's modules imported anew if any has been edited since it was imported."""
    if any(loader.is_stale() for loader in list(_loaders.values()) if loader.folder == folder):
        forget(folder)


def forget(folder: Path) -> None:
    """Have a folder's modules imported anew."""
    for name in list(sys.modules):
        if (location := locations.get(name.partition(".")[0])) and _folder_of(location) == folder:
            sys.modules.pop(name, None)
            _loaders.pop(name, None)


def adopt(parents: Mapping[str, Path]) -> None:
    """In a worker process, find modules where the parent did, so that its pickles can be read."""
    locations.update(
        {name: file for name, file in parents.items() if name not in sys.modules and file.exists()}
    )


def _location(spec: ModuleSpec | None) -> Path | None:
    places = [spec.origin] if spec and spec.has_location else spec and spec.submodule_search_locations
    return next((Path(str(place)).resolve() for place in places or ()), None)


def _folder_of(location: Path) -> Path:
    return location.parents[location.name == "__init__.py"]


class _Loader(SourceFileLoader):
    """Runs a file from its source, with an `import` statement that knows the file's folder."""

    def __init__(self, name: str, path: str, folder: Path) -> None:
        super().__init__(name, path)
        self.folder, self._source = folder, b""

    def get_code(self, fullname: str) -> CodeType:
        """Skip the bytecode cache, which misses an edit of the same length within the same second."""
        self._source, _loaders[fullname] = self.get_data(self.path), self
        if any(loader.folder != self.folder for loader in list(_loaders.values())):
            _watch_pickles()
        return self.source_to_code(self._source, self.path)

    def exec_module(self, module: ModuleType) -> None:
        vars(module)["__builtins__"] = vars(builtins) | {"__import__": self._import}
        super().exec_module(module)

    def is_stale(self) -> bool:
        return Path(self.path).is_file() and self.get_data(self.path) != self._source

    def _import(
        self, name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0
    ) -> Any:
        actual = name if level else resolve(name, self.folder)
        module = builtins.__import__(actual, globals, locals, fromlist, level)
        return _Importlib(self.folder) if module is importlib else module


class _Importlib(ModuleType):
    """What a user's file gets for `importlib`. Its `import_module` looks where an `import` statement does."""

    def __init__(self, folder: Path) -> None:
        super().__init__("importlib")
        self._folder = folder

    def __getattr__(self, name: str) -> Any:
        return getattr(importlib, name)

    def import_module(self, name: str, package: str | None = None) -> ModuleType:
        return importlib.import_module(name if name.startswith(".") else resolve(name, self._folder), package)


@functools.cache
def _watch_pickles() -> None:
    """Refuse to unpickle a class from another folder's module, which `pickle` would take by its name."""

    def check(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "pickle.find_class" and (taken := locations.get(top := arguments[0].partition(".")[0])):
            own = (folder := _callers_folder()) and location_in(folder, top)
            if own and own != taken:
                raise ImportError(f"a pickle names {top}, which is both {taken} and {own}: rename one")

    sys.addaudithook(check)


class _Finder:
    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        top = name.partition(".")[0]
        if top not in locations and path is None and (folder := _callers_folder()):
            resolve(name, folder)  # pickle asks by name, and not through an `import` statement
        if (location := locations.get(top)) is None or not location.exists():
            return None
        if name != top:
            spec = PathFinder.find_spec(name, path)
        elif location.is_dir():
            spec = ModuleSpec(name, None, is_package=True)
            spec.submodule_search_locations = [str(location)]
        else:
            spec = spec_from_file_location(name, location)
        if spec and isinstance(spec.loader, SourceFileLoader):
            spec.loader = _Loader(name, spec.loader.path, _folder_of(location))
        return spec


def _callers_folder() -> Path | None:
    """Return the folder of the nearest user's file on the call stack."""
    loaders = (frame.f_globals.get("__loader__") for frame, _ in traceback.walk_stack(sys._getframe()))
    return next((loader.folder for loader in loaders if isinstance(loader, _Loader)), None)


sys.meta_path.insert(0, _Finder())
