"""The files that a user's class or a command names, such as its weights."""

import contextlib
import hashlib
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from rally_agents.bots.credentials import is_secret_name
from rally_agents.bots.external.remote import CommandBot
from rally_agents.bots.external.user_bot import origin_of
from rally_env.support.file_kinds import HEAD_BYTES, Kind

_QUOTED = re.compile(r"""(?<=["'`])[^"'`\n\0]{1,255}(?=["'`])""")
_SCRIPTS = {".py", ".js", ".mjs", ".cjs", ".ts", ".sh", ".rb"}
_WEIGHTS = {".safetensors", ".onnx", ".zip", ".pt", ".pth", ".ckpt", ".npy", ".npz", ".pkl", ".bin", ".h5"}
_RESULTS = Kind.LOG, Kind.TRANSCRIPTS, Kind.LADDER, Kind.REPLAY, Kind.HTML


class DataFiles:
    """A bot's files as they are now: those in its command or quoted in its code, or a named folder's."""

    def __init__(self, bot: Any) -> None:
        self._folder = Path.cwd()
        self._found = {file: (file.stat().st_mtime_ns, _digest(file)) for file in _files_of(bot)}

    def unwritten(self) -> dict[str, str]:
        """Return each file's name and digest. One that has been written since is the bot's output."""
        return {
            (file.relative_to(self._folder) if file.is_relative_to(self._folder) else file).as_posix(): digest
            for file, (written, digest) in self._found.items()
            if file.is_file() and file.stat().st_mtime_ns == written
        }


def first_changed(files: Any, folder: Path) -> str | None:
    """Return the name of the first of these files, from `unwritten`, that has changed or is gone."""
    for name, digest in files.items() if isinstance(files, dict) else ():
        if not _is_data(folder / name) or _digest(folder / name) != digest:
            return name
    return None


def _files_of(bot: Any) -> Iterator[Path]:
    if isinstance(bot, CommandBot):
        named = [file for word in bot.words for file in _files_at(word, [bot.folder])]
        code = {file: [file.read_text("latin-1")] for file in named if file.suffix in _SCRIPTS}
    elif (origin := origin_of(bot)) and origin.file:
        named, code = [Path(origin.file)], {Path(origin.file): origin.sources}
    else:
        return
    yield from named
    for script, texts in code.items():
        for name in dict.fromkeys(_QUOTED.findall("\n".join(texts))):
            yield from _files_at(name, [Path.cwd(), script.parent])


def _files_at(name: str, folders: list[Path]) -> Iterator[Path]:
    for folder in folders:
        with contextlib.suppress(OSError, ValueError, RuntimeError):  # most text is no path
            path = folder / Path(name).expanduser()
            if path.is_dir() and not any(each.is_relative_to(path.resolve()) for each in folders):
                yield from (
                    file for file in sorted(path.iterdir()) if file.suffix in _WEIGHTS and _is_data(file)
                )
            elif _is_data(path):
                yield path


def _is_data(file: Path) -> bool:
    """A file of keys does not count, since a short one could be guessed from its digest."""
    if file.name.startswith(".") or is_secret_name(file.stem) or is_secret_name(file.name):
        return False
    if not (file.is_file() and file.stat().st_size):
        return False
    with file.open("rb") as content:
        return Kind.of(content.read(HEAD_BYTES)) not in _RESULTS


def _digest(file: Path) -> str:
    with file.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest()[:16]
