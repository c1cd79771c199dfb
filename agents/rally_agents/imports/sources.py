"""The source text that makes up a user's module."""

import ast
import contextlib
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType

from rally_agents.imports.finder import is_installed


def sources_of(module: ModuleType | None) -> list[str]:
    """Return the text of a module's file, and of the files in its folder that it imports, directly or not.

    The `import` statements are read and not run, so the answer does not depend on what has run so far.
    """
    file = Path(getattr(module, "__file__", None) or "")
    if module is None or not file.is_file():
        return []
    files = [file := file.resolve()]
    if module.__name__ == "__main__" or not is_installed(module.__name__.partition(".")[0]):
        depth = module.__name__.count(".") + (file.name == "__init__.py")
        folder = file.parents[min(depth, len(file.parents) - 1)]
        for each in files:  # the list grows as it is read
            files += [found for found in dict.fromkeys(_imported_by(each, folder)) if found not in files]
    return [each.read_text("latin-1") for each in files]


def _imported_by(file: Path, folder: Path) -> Iterator[Path]:
    for level, name in _imports_in(file):
        place, parts = file.parents[level - 1] if level else folder, list(filter(None, name.split(".")))
        if level or not is_installed(parts[0]):
            for part in parts:
                place /= part
                yield from filter(Path.is_file, (place / "__init__.py", place.with_suffix(".py")))


def _imports_in(file: Path) -> Iterator[tuple[int, str]]:
    """Yield the number of leading dots, and the dotted name, of everything that a file imports."""
    with contextlib.suppress(
        SyntaxError, ValueError
    ):  # a compiled extension, or a broken file that is not used
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.Import):
                yield from ((0, alias.name) for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                yield from ((node.level, f"{node.module or ''}.{alias.name}") for alias in node.names)
