"""Writing a Minari dataset in its HDF5 layout. docs/datasets.md describes what it holds.

A kill or a full disk can ruin an HDF5 file that is being added to. So each block of episodes is written whole
to a file of its own, and Minari's main file holds only links to them, which HDF5 follows by itself.
"""

import contextlib
import json
from pathlib import Path
from typing import Any

from rally_agents.collecting.episodes import Episodes, episodes_of
from rally_agents.collecting.metadata import DATA, METADATA, new_metadata, register_namespace
from rally_agents.collecting.playing import Source
from rally_env import RallyError
from rally_env.support.extras import require_extra
from rally_env.support.files import LOCKS, write_atomically
from rally_env.support.outputs import check_outputs

_MAIN_FILE = "main_data.hdf5"


def require_minari() -> None:
    require_extra("minari", "minari", "h5py", "pyarrow", "PIL")


def write_dataset(source: Source, folder: Path) -> int:
    """Write the games' episodes, and return the number of decisions."""
    require_minari()
    metadata = new_metadata(source, folder)
    _claim(folder)
    with contextlib.closing(_Writer(folder / DATA, metadata)) as writer:
        for block in source.blocks:
            for episodes in episodes_of(source.variant, block):
                writer.add(episodes)
    if not metadata["total_steps"]:
        raise RallyError(
            f"there are no decisions to write to {folder}: the games were forfeited, or left no choice"
        )
    register_namespace(folder, metadata["dataset_id"])
    return metadata["total_steps"]


def _claim(folder: Path) -> None:
    if folder.is_file():
        raise RallyError(f"{folder} is a file, and a dataset is a folder: write elsewhere")
    check_outputs(folder / DATA / METADATA)
    if any(path != folder / DATA and not path.match(LOCKS) for path in folder.rglob("*")):
        raise RallyError(f"{folder} is not empty: remove it, or write elsewhere")


class _Writer:
    """Episodes count once the main file and the metadata list them."""

    def __init__(self, data: Path, metadata: dict[str, Any]) -> None:
        self._data, self._metadata, self._main = data, metadata, b""
        self._unlisted: list[tuple[str, range]] = []
        """The files that the main one does not link to yet, with their episodes' ids."""

    def add(self, episodes: Episodes) -> None:
        from rally_agents.collecting.hdf5 import as_hdf5

        metadata, first = self._metadata, self._metadata["total_episodes"]
        ids, file = range(first, first + len(episodes.spans)), self._data / f"episodes-{first}.hdf5"
        write_atomically(file, content := as_hdf5(episodes, ids, metadata["rally"]["has_moves"]))
        self._unlisted.append((file.name, ids))
        metadata |= {
            "total_episodes": ids.stop,
            "total_steps": metadata["total_steps"] + len(episodes.actions) - len(ids),
            "dataset_size": metadata["dataset_size"] + len(content) / 1e6,
        }
        # The main file is written anew each time, so a large one waits until that is worth the work.
        if len(self._unlisted) * len(content) >= len(self._main):
            self._list()

    def close(self) -> None:
        try:
            if self._unlisted:
                self._list()
        finally:
            if not (self._data / METADATA).exists():
                for file in self._data.glob("*.hdf5"):
                    file.unlink()

    def _list(self) -> None:
        from rally_agents.collecting.hdf5 import with_links

        write_atomically(self._data / _MAIN_FILE, main := with_links(self._main, self._unlisted))
        write_atomically(self._data / METADATA, json.dumps(self._metadata))
        self._main, self._unlisted = main, []
