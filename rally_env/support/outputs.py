"""Giving each of a command's outputs one writer, and keeping it from replacing a file that the command reads.

A command or a public call runs inside `sparing_inputs`. It names the files that it will write to
`check_outputs`, and whatever opens a user's file names that to `note_inputs`. Whichever of the two comes
second refuses a clash, so it is found while bots and configs are loaded, before the work begins.
"""

import contextlib
import os
import stat
import sys
from collections.abc import Iterable, Iterator
from contextvars import ContextVar
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from rally_env.support.errors import RallyError
from rally_env.support.file_kinds import Kind
from rally_env.support.files import check_writable, is_standard_output, sole_writer, takes_anything

AnyPath = str | os.PathLike[str]
_IGNORES_CASE = sys.platform in ("win32", "darwin")


class _Files(NamedTuple):
    inputs: set[Path]
    outputs: list[Path]
    locks: tuple[contextlib.ExitStack, ...]
    """What each block holds, the outermost first."""


_current: ContextVar[_Files] = ContextVar("files")


@contextlib.contextmanager
def sparing_inputs() -> Iterator[None]:
    """Keep track of the inputs and outputs of a block, or of a function that this decorates.

    A block inside another shares its inputs, and must keep clear of its outputs too. Its own outputs are
    free for others once it has ended.
    """
    outer = _files()
    with contextlib.ExitStack() as locks:
        files = _Files(outer.inputs, outer.outputs.copy(), (*outer.locks, locks))
        locks.callback(_current.reset, _current.set(files))
        yield


def check_outputs(*paths: AnyPath | None, kind: Kind | None = None) -> list[Path]:
    """Claim outputs until the `sparing_inputs` block ends.

    One is refused if it cannot be written, is an input or another output, or has a writer already.

    Args:
        *paths: Files that are going to be written. None stands for one that was not asked for.
        kind: What they will hold. A file that holds games or results of another kind is refused.

    Returns:
        All the outputs of the command so far.

    Raises:
        RallyError: One of the paths will not do.
    """
    files, new = _files(), [Path(path).absolute() for path in paths if path is not None]
    check_unread(*new)
    for path in new:
        for other in files.outputs:
            check_apart(other, path)
        check_writable(_shortened(path), kind=kind)
        if files.locks:  # standard output is held to the end of the command, which may yet print its summary
            files.locks[0 if is_standard_output(path) else -1].enter_context(sole_writer(_shortened(path)))
        files.outputs.append(path)
    return files.outputs.copy()


def note_inputs(*paths: AnyPath) -> None:
    """Record files that the command reads, and refuse any that is one of its outputs.

    Every Python module that has been imported counts as an input without being named here.
    """
    if files := _current.get(None):
        files.inputs.update(new := {Path(path).absolute() for path in paths})
        _check_unread(files.outputs, new)


def check_unread(*paths: Path) -> None:
    """Refuse to go on if one of these files, which are about to be replaced, is an input."""
    _check_unread(paths, _files().inputs)


def check_apart(one: Path, other: Path) -> None:
    """Refuse two outputs that are one file, or of which one would have to be the other's folder."""
    if takes_anything(one):
        return
    first, second = sorted(map(spelling_of, (one, other)), key=lambda path: len(path.parts))
    if second.is_relative_to(first) or (_identity(one) and _identity(one) == _identity(other)):
        raise RallyError(
            f"two outputs are in each other's way, {_shortened(one)} and {_shortened(other)}: "
            "give each a file of its own"
        )


def spelling_of(path: Path) -> Path:
    """Return the one spelling that all names of a path have in common, even if it does not exist yet."""
    real = os.path.realpath(path)
    return Path(real.casefold() if _IGNORES_CASE else real)


def _files() -> _Files:
    return _current.get(None) or _Files(set(), [], ())


def _check_unread(outputs: Iterable[Path], inputs: Iterable[AnyPath]) -> None:
    existing = {identity: path for path in outputs if (identity := _identity(spelling_of(path)))}
    for file in chain(inputs, _imported_files()) if existing else ():
        if output := existing.get(_identity(file) or ()):
            read, written = _shortened(Path(file)), _shortened(output)
            alias = "" if read == written else f" under the name {written}"
            raise RallyError(f"{read} is an input, and would be replaced{alias}: write elsewhere")


def _imported_files() -> Iterator[str]:
    for module in sys.modules.copy().values():
        with contextlib.suppress(AttributeError):  # asked in this way, a lazy module does not load itself
            if isinstance(file := object.__getattribute__(module, "__dict__").get("__file__"), str):
                yield file


def _identity(path: AnyPath) -> tuple[int, ...] | None:
    """Return what all the links to a file share; None if there is no regular file at the path."""
    with contextlib.suppress(OSError, ValueError):
        facts = os.stat(path)  # noqa: PTH116 (a Path for each of thousands of modules is slow)
        return (facts.st_dev, facts.st_ino) if stat.S_ISREG(facts.st_mode) else None
    return None


def _shortened(path: Path) -> Path:
    return path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path
