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
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from rally_env.support.errors import RallyError

MAX_TEXT_BYTES = 8 * 2**20
DRAFTS = ".rally-*.tmp"
"""What a write that was killed half-way leaves beside its file."""
_PAUSES = (0.05, 0.2, 1.0, 3.0)


def read_text(path: Path, limit: int = MAX_TEXT_BYTES) -> str:
    """UTF-8, with or without a BOM, or the UTF-16 that Windows tools write."""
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
    """For work whose result would be lost if this were found out only at its end.

    Give `is_ours` if the user did not choose the file's name: then no other file may be in its place.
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
    """Afterwards `path` holds all of the new content or all of the old.

    A link is followed, and a pipe or a device is written through.
    """
    data = content.encode(errors="backslashreplace") if isinstance(content, str) else content
    with _writing(path):
        if not _is_stream(path):
            _write_by_draft(_target(path), data)
            return
        sys.stdout.flush()
        descriptor = _own_output(path)
        with open(descriptor or path, "wb", closefd=descriptor is None) as stream:
            stream.write(data)


@contextlib.contextmanager
def _writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise RallyError(f"cannot write {path}: {error.strerror}") from None


def _target(path: Path) -> Path:
    """Where a path leads. A loop of links raises OSError."""
    with contextlib.suppress(FileNotFoundError):
        path.stat()
    return path.resolve()


def _is_stream(path: Path) -> bool:
    return path.exists() and (not path.is_file() or _own_output(path) is not None)


def _own_output(path: Path) -> int | None:
    """The descriptor of standard output or error, if that is where the path leads, as /dev/stdout does."""
    with contextlib.suppress(OSError):
        return next((each for each in (1, 2) if os.path.samestat(path.stat(), os.fstat(each))), None)
    return None


def _write_by_draft(path: Path, data: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(DRAFTS.replace("*", secrets.token_hex(6)))
    try:
        with draft.open("xb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        with contextlib.suppress(OSError):
            shutil.copymode(path, draft)
        _replace(draft, path)
    finally:
        draft.unlink(missing_ok=True)


def _replace(draft: Path, path: Path) -> Path:
    """Windows refuses for as long as a reader has the file open."""
    for pause in _PAUSES:
        with contextlib.suppress(PermissionError):
            return draft.replace(path)
        time.sleep(pause)
    return draft.replace(path)
