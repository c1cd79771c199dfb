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
    if folder.exists() and not folder.is_dir():
        raise RallyError(f"{folder} is a file; this export needs a folder")
    check_outputs(*(folder / name for name in files))
    first = next(iter(files))
    is_ours = has_keys(folder / first, *keys)
    earlier = upgraded(parse_json(read_text(folder / first)))["files"] if is_ours else []
    for name in files:
        check_writable(folder / name, is_ours=lambda path: path.relative_to(folder).as_posix() in earlier)
    left = [name for name in earlier if (folder / name).exists()]
    listing = json.loads(files[first]) | {"files": sorted({*left, *files})}
    files = {**files, first: json.dumps(listing, separators=(",", ":")).encode()}
    write_together({folder / name: content for name, content in files.items()})
