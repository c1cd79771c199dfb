"""Reading files as people save them, and writing them so that a crash loses nothing."""

import contextlib
import io
import json
import os
import secrets
import shutil
import sys
import tempfile
import zlib
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

import filelock
import safer

from rally_env.support.errors import RallyError
from rally_env.support.file_kinds import HEAD_BYTES, Kind

MAX_TEXT_BYTES = 8 * 2**20
DRAFTS, LOCKS = ".rally-*.tmp", ".rally-*.lock"
"""The names of the temporary files that a writer leaves behind if it is killed."""
_STDOUT, _STDERR = 1, 2
_standard_output: dict[Path, int] = {}
"""The path of an output that has standard output to itself, and the descriptor that still leads there."""


def read_text(path: Path, limit: int = MAX_TEXT_BYTES) -> str:
    """Read a text file in UTF-8, with or without a BOM, or in the UTF-16 that Windows tools write."""
    try:
        with path.open("rb") as file:
            data = file.read(limit + 1)
    except OSError as error:
        raise RallyError(f"cannot read {path}: {error.strerror}") from None
    if len(data) > limit:
        raise RallyError(f"{path} is larger than the limit of {limit // 2**20} MB")
    try:
        return io.TextIOWrapper(io.BytesIO(data), json.detect_encoding(data)).read()
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise RallyError(f"{path}, line {line}: this is not UTF-8 text; save the file as UTF-8") from None


def parse_json(text: str | bytes, error: type[RallyError] = RallyError) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as cause:
        raise error(f"damaged JSON: {cause}") from None


def has_keys(path: Path, *keys: str) -> bool:
    """Whether a file is a JSON object with these keys, which is how we know the ones that we wrote."""
    with contextlib.suppress(RallyError):
        content = path.is_file() and parse_json(read_text(path))
        return isinstance(content, dict) and content.keys() >= set(keys)
    return False


def check_writable(
    path: Path, is_ours: Callable[[Path], bool] | None = None, kind: Kind | None = None
) -> None:
    """Refuse a path that cannot be written. Call it before the work whose result is to go there.

    Args:
        path: The file.
        is_ours: Give it if the user did not choose the name. A file is then replaced only if this accepts it.
        kind: What is to be written. A file that holds games or results of another kind is refused.
    """
    with _naming(path):
        if _is_stream(path):
            return
        if path.is_dir():
            raise RallyError(f"cannot write {path}: it is a folder")
        if is_ours and path.is_file() and not is_ours(path):
            raise RallyError(f"{path} is in the way, and is not ours to replace: move it, or write elsewhere")
        if path.exists() and not os.access(path, os.W_OK):
            raise RallyError(f"cannot write {path}: it is read-only")
        if kind:
            _check_kind(path, kind)
        folder = next(folder for folder in _target(path).parents if folder.exists())
        tempfile.NamedTemporaryFile(dir=folder).close()


def write_atomically(path: Path, content: bytes | str) -> None:
    """Write a file so that, whatever happens, it holds all of the new content or all of the old.

    It does not replace games or results of another kind. A link is followed, and a pipe or a device is
    written through.
    """
    data = _encoded(content)
    with _naming(path):
        if _is_stream(path):
            with _open_to_append(path) as stream:
                _write_all(stream, data)
        else:
            _check_kind(path, Kind.of(data))
            _replace_with(_target(path), data)


def write_together(files: Mapping[Path, bytes | str]) -> None:
    """Replace a set of files that belong together, so that old ones never stand beside new ones.

    After an error or Ctrl-C the old set is whole. If the process is killed, some files may be missing.
    Even then, the first file is there if any is, and the last is there only if all are.
    """
    drafts: dict[Path, Path] = {}
    try:
        for path, content in files.items():
            with _naming(path):
                if _is_stream(path):
                    write_atomically(path, content)
                    continue
                target = _target(path)
                _replace_with(drafts.setdefault(target, _draft_beside(target)), _encoded(content))
                if target.exists():
                    shutil.copymode(target, drafts[target])
        _swap_in(drafts)
    finally:
        for draft in drafts.values():
            _tidy(draft.unlink)


@contextlib.contextmanager
def appending(path: Path) -> Iterator[Callable[[bytes | str], None]]:
    """Open a file that grows by records, such as a game's lines. Gives the function that adds a record.

    A record is added whole or not at all. A new file that gets none is removed again.
    """

    def append(record: bytes | str) -> None:
        with _naming(path), contextlib.ExitStack() as undo:
            if is_file:
                undo.callback(file.truncate, file.seek(0, os.SEEK_END))
            _write_all(file, _encoded(record))
            undo.pop_all()

    with contextlib.ExitStack() as held:
        with _naming(path):
            is_file, target = not _is_stream(path), _target(path)
            if not path.exists():
                target.parent.mkdir(parents=True, exist_ok=True)
                held.callback(_tidy, lambda: None if target.stat().st_size else target.unlink())
            file = held.enter_context(_open_to_append(path))
            # This keeps out a writer that comes by a hard link. On Windows it would keep out readers too.
            if is_file and os.name == "posix":
                if not filelock.lock_descriptor(file.fileno(), blocking=False):
                    raise _busy(path)
                held.callback(filelock.unlock_descriptor, file.fileno())  # a forked bot may keep it open
        yield append


@contextlib.contextmanager
def sole_writer(path: Path) -> Iterator[None]:
    """Be the only one who writes to a file during the block, or refuse.

    The system frees a lock when its process ends, even by a kill. If the file is standard output, whatever
    is printed meanwhile, by child processes too, goes to standard error.
    """
    with contextlib.ExitStack() as held:
        with _naming(path):
            if _leads_to(path, _STDOUT):
                held.enter_context(_standard_output_as(path.absolute()))
            elif _leads_to(path, _STDERR):
                raise RallyError(
                    f"cannot write {path}: it is standard error, where messages would mix with it"
                )
            elif not _is_stream(path):
                _lock(path, held)
        yield


def is_standard_output(path: Path) -> bool:
    return path.absolute() in _standard_output or _leads_to(path, _STDOUT)


def takes_anything(path: Path) -> bool:
    """Whether a path is a terminal or the null device, which several outputs may share."""
    return path.is_char_device() and path.absolute() not in _standard_output


def _lock(path: Path, held: contextlib.ExitStack) -> None:
    """Lock a file beside the path until `held` closes. Then remove it, and folders made only to hold it."""
    target = _target(path)
    file = target.with_name(LOCKS.replace("*", f"{zlib.crc32(os.fsencode(target.name.casefold())):x}"))
    for folder in reversed(file.parents):
        if not folder.exists():
            held.callback(_tidy, folder.rmdir)
    try:
        held.enter_context(filelock.FileLock(file, blocking=False))
    except filelock.Timeout:
        raise _busy(path) from None
    held.callback(_tidy, file.unlink)


def _busy(path: Path) -> RallyError:
    return RallyError(f"another command is writing to {path}: let it end, or write elsewhere")


def _tidy(remove: Callable[[], None]) -> None:
    with contextlib.suppress(OSError):
        remove()


@contextlib.contextmanager
def _standard_output_as(name: Path) -> Iterator[None]:
    sys.stdout.flush()
    _standard_output[name] = kept = os.dup(_STDOUT)
    os.dup2(_STDERR, _STDOUT)
    try:
        yield
    finally:
        sys.stdout.flush()
        os.dup2(kept, _STDOUT)
        os.close(_standard_output.pop(name))


@contextlib.contextmanager
def _naming(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise RallyError(f"cannot write {path}: {error.strerror or error}") from None


def _check_kind(path: Path, kind: Kind) -> None:
    if path.is_file():
        with path.open("rb") as file:
            held = Kind.of(file.read(HEAD_BYTES))
        if held not in (kind, Kind.OTHER):
            raise RallyError(
                f"{path} is an input or a result of another kind, and is in the way: it holds {held.words}. "
                "Move it, or write elsewhere"
            )


def _encoded(content: bytes | str) -> bytes:
    return content.encode(errors="backslashreplace") if isinstance(content, str) else content


def _target(path: Path) -> Path:
    """Return the path with its links followed. A loop of links raises OSError."""
    with contextlib.suppress(FileNotFoundError):
        path.stat()
    return path.resolve()


def _is_stream(path: Path) -> bool:
    is_special = path.exists() and not (path.is_file() or path.is_dir())
    return is_special or is_standard_output(path)


def _leads_to(path: Path, descriptor: int) -> bool:
    """Whether a path is the file or pipe behind a descriptor, as /dev/stdout is."""
    with contextlib.suppress(OSError):
        return not path.is_char_device() and os.path.samestat(path.stat(), os.fstat(descriptor))
    return False


def _open_to_append(path: Path) -> io.FileIO:
    sys.stdout.flush()
    descriptor = _standard_output.get(path.absolute(), _STDOUT if _leads_to(path, _STDOUT) else None)
    return io.FileIO(descriptor or path, "a", closefd=descriptor is None)


def _write_all(file: io.FileIO, data: bytes) -> None:
    rest = memoryview(data)
    while rest:
        rest = rest[file.write(rest) :]


def _draft_beside(path: Path) -> Path:
    return path.with_name(DRAFTS.replace("*", secrets.token_hex(6)))


def _replace_with(path: Path, data: bytes) -> None:
    with safer.open(path, "wb", temp_file=_draft_beside(path), make_parents=True) as file:
        file.write(data)
        file.flush()
        os.fsync(file.fileno())  # type: ignore[attr-defined]


def _swap_in(drafts: Mapping[Path, Path]) -> None:
    """Move all the old files aside, and then the drafts into their places. A failure undoes every move."""
    aside = {path: _draft_beside(path) for path in reversed([*drafts]) if path.exists()}
    with contextlib.ExitStack() as undo:
        for source, destination in (*aside.items(), *((draft, path) for path, draft in drafts.items())):
            undo.callback(_move_back, source, destination)
            with _naming(source if source in aside else destination):
                source.replace(destination)
        undo.pop_all()
    for old in aside.values():
        _tidy(old.unlink)


def _move_back(source: Path, destination: Path) -> None:
    if not source.exists():
        destination.replace(source)
