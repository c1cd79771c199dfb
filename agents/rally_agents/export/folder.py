"""Writing an export into a folder that may hold an earlier one, and files of the user's."""

import json
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from rally_env import RallyError
from rally_env.support.files import check_writable, has_keys, parse_json, read_text, write_together
from rally_env.support.outputs import check_outputs


def write_folder(
    folder: Path, files: Mapping[str, bytes], upgraded: Callable[[Any], dict[str, Any]], *keys: str
) -> None:
    """Replace an export's files, all of them or none. No other file is touched.

    Args:
        folder: Where they go.
        files: Each one's content, by its path. The first is a JSON object, which gets the list of `files`.
        upgraded: Brings that object from an earlier export up to date.
        *keys: Those by which it is known to be ours.
    """
    fill_folder(folder, files, claim_folder(folder, list(files), upgraded, *keys))


def fill_folder(folder: Path, files: Mapping[str, bytes], earlier: list[str]) -> None:
    """The second half of `write_folder`, given what `claim_folder` has returned."""
    first, left = next(iter(files)), [name for name in earlier if (folder / name).exists()]
    listing = json.loads(files[first]) | {"files": sorted({*left, *files})}
    files = {**files, first: json.dumps(listing, separators=(",", ":")).encode()}
    write_together({folder / name: content for name, content in files.items()})


def claim_folder(
    folder: Path, names: list[str], upgraded: Callable[[Any], dict[str, Any]], *keys: str
) -> list[str]:
    """Refuse a folder that `write_folder` could not write these files to. Return an earlier export's."""
    if folder.exists() and not folder.is_dir():
        raise RallyError(f"{folder} is a file; this export needs a folder")
    check_outputs(*(folder / name for name in names))
    is_ours = has_keys(folder / names[0], *keys)
    earlier = upgraded(parse_json(read_text(folder / names[0])))["files"] if is_ours else []
    for name in names:
        check_writable(folder / name, is_ours=lambda path: path.relative_to(folder).as_posix() in earlier)
    return earlier
