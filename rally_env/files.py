"""Reading files as people save them, and writing them so that a crash loses nothing."""

import codecs
import json
import os
from pathlib import Path
from typing import Any

from rally_env.errors import RallyError

MAX_TEXT_BYTES = 8 * 2**20


def read_text(path: Path) -> str:
    """UTF-8, with or without a BOM, or the UTF-16 that Windows tools write."""
    try:
        with path.open("rb") as file:
            data = file.read(MAX_TEXT_BYTES + 1)
    except OSError as error:
        raise RallyError(f"cannot read {path}: {error.strerror}") from None
    if len(data) > MAX_TEXT_BYTES:
        raise RallyError(f"{path} is larger than the limit of {MAX_TEXT_BYTES // 2**20} MB")
    encoding = "utf-16" if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else "utf-8-sig"
    try:
        return data.decode(encoding).replace("\r\n", "\n").replace("\r", "\n")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise RallyError(f"{path}, line {line}: this is not UTF-8 text; save the file as UTF-8") from None


def parse_json(text: str | bytes, error: type[RallyError] = RallyError) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as cause:
        raise error(f"damaged JSON: {cause}") from None


def check_writable(path: Path) -> None:
    """For work whose result would be lost if this were found out only at its end."""
    folder = next(folder for folder in path.absolute().parents if folder.exists())
    if path.is_dir() or not folder.is_dir() or not os.access(folder, os.W_OK):
        cause = "it is a folder" if path.is_dir() else f"{folder} is no folder that may be written to"
        raise RallyError(f"cannot write {path}: {cause}")


def write_atomically(path: Path, content: bytes | str) -> None:
    """Afterwards `path` holds all of the new content or all of the old."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{os.getpid()}.tmp")
    try:
        with draft.open("wb") as file:
            file.write(content.encode() if isinstance(content, str) else content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    except OSError as error:
        raise RallyError(f"cannot write {path}: {error.strerror}") from None
    finally:
        draft.unlink(missing_ok=True)
