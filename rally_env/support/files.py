"""Reading files as people save them, and writing them so that a crash loses nothing."""

import contextlib
import io
import json
import os
import secrets
import shutil
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

from rally_env.support.errors import RallyError

MAX_TEXT_BYTES = 8 * 2**20
DRAFTS = ".rally-*.tmp"
"""The names of the temporary files that a write leaves behind if it is killed half-way."""
_PAUSES = (0.05, 0.2, 1.0, 3.0)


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


def check_writable(path: Path, is_ours: Callable[[Path], bool] | None = None) -> None:
    """Refuse a path that cannot be written. Call it before the work whose result is to go there.

    Give `is_ours` if the user did not choose the name. A file is then replaced only if `is_ours` accepts it.
    """
    with _writing(path):
        if path.is_dir():
            raise RallyError(f"cannot write {path}: it is a folder")
        if is_ours and path.is_file() and not is_ours(path):
            raise RallyError(f"{path} is in the way, and is not ours to replace: move it, or write elsewhere")
        if path.exists() and not os.access(path, os.W_OK):
            raise RallyError(f"cannot write {path}: it is read-only")
        if not _is_stream(path):
            folder = next(folder for folder in _target(path).parents if folder.exists())
            tempfile.NamedTemporaryFile(dir=folder).close()


def write_atomically(path: Path, content: bytes | str) -> None:
    """Write a file so that, whatever happens, it holds all of the new content or all of the old.

    A link is followed, and a pipe or a device is written through.
    """
    write_together({path: content})


def write_together(files: Mapping[Path, bytes | str]) -> None:
    """Replace a set of files that belong together, so that old ones never stand beside new ones.

    After an error or Ctrl-C the old set is whole. If the process is killed, some files may be missing.
    Even then, the first file is there if any is, and the last is there only if all are.
    """
    drafts: dict[Path, Path] = {}
    try:
        for path, content in files.items():
            data = content.encode(errors="backslashreplace") if isinstance(content, str) else content
            with _writing(path):
                if _is_stream(path):
                    _write_through(path, data)
                else:
                    target = _target(path)
                    _write_draft(drafts.setdefault(target, _draft_beside(target)), target, data)
        _swap_in(drafts)
    finally:
        for draft in drafts.values():
            with contextlib.suppress(OSError):
                draft.unlink()


@contextlib.contextmanager
def _writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise RallyError(f"cannot write {path}: {error.strerror}") from None


def _target(path: Path) -> Path:
    """Return the path with its links followed. A loop of links raises OSError."""
    with contextlib.suppress(FileNotFoundError):
        path.stat()
    return path.resolve()


def _is_stream(path: Path) -> bool:
    return path.exists() and (not path.is_file() or _own_output(path) is not None)


def _own_output(path: Path) -> int | None:
    """Return the descriptor of standard output or error if the path leads there, as /dev/stdout does."""
    with contextlib.suppress(OSError):
        return next((each for each in (1, 2) if os.path.samestat(path.stat(), os.fstat(each))), None)
    return None


def _write_through(path: Path, data: bytes) -> None:
    sys.stdout.flush()
    descriptor = _own_output(path)
    with open(descriptor or path, "wb", closefd=descriptor is None) as stream:
        stream.write(data)


def _draft_beside(path: Path) -> Path:
    return path.with_name(DRAFTS.replace("*", secrets.token_hex(6)))


def _write_draft(draft: Path, target: Path, data: bytes) -> None:
    draft.parent.mkdir(parents=True, exist_ok=True)
    with draft.open("xb") as file:
        file.write(data)
        file.flush()
        os.fsync(file.fileno())
    with contextlib.suppress(OSError):
        shutil.copymode(target, draft)


def _swap_in(drafts: Mapping[Path, Path]) -> None:
    """Move all the old files aside, and then the drafts into their places. A failure undoes every move."""
    is_set = len(drafts) > 1  # a single file is replaced in one step
    aside = {path: _draft_beside(path) for path in reversed([*drafts]) if is_set and path.exists()}
    with contextlib.ExitStack() as undo:
        for source, destination in (*aside.items(), *((draft, path) for path, draft in drafts.items())):
            if is_set:
                undo.callback(_move_back, source, destination)
            with _writing(source if source in aside else destination):
                _replace(source, destination)
        undo.pop_all()
    for old in aside.values():
        with contextlib.suppress(OSError):
            old.unlink()


def _move_back(source: Path, destination: Path) -> None:
    if not source.exists():
        _replace(destination, source)


def _replace(draft: Path, path: Path) -> Path:
    """Rename a file, with a few more tries because Windows refuses while a reader has it open."""
    for pause in _PAUSES:
        with contextlib.suppress(PermissionError):
            return draft.replace(path)
        time.sleep(pause)
    return draft.replace(path)
