"""Reading files as people save them, and writing them so that a crash loses nothing."""

import codecs
import os
from pathlib import Path

from rally_env import RallyError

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
    finally:
        draft.unlink(missing_ok=True)
