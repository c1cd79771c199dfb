"""Writing a Minari dataset in its HDF5 layout. docs/datasets.md describes what it holds.

A kill or a full disk can ruin an HDF5 file that is being added to. So each block of episodes is written whole
to a file of its own, and Minari's main file holds only links to them, which HDF5 follows by itself.
"""

import json
from pathlib import Path

from rally_agents.collecting.episodes import episodes_of
from rally_agents.collecting.hdf5 import as_hdf5, with_links
from rally_agents.collecting.metadata import DATA, METADATA, new_metadata, register_namespace
from rally_agents.collecting.playing import Source
from rally_env import RallyError
from rally_env.support.files import LOCKS, write_atomically
from rally_env.support.outputs import check_outputs


def write_dataset(source: Source, folder: Path) -> int:
    """Write the games' episodes, and return the number of decisions."""
    data, metadata = folder / DATA, new_metadata(source, folder)
    _claim(folder)
    main, unlisted = b"", list[tuple[str, range]]()

    def list_files() -> bytes:
        """Episodes count once the main file and the metadata list them."""
        write_atomically(data / "main_data.hdf5", content := with_links(main, unlisted))
        write_atomically(data / METADATA, json.dumps(metadata))
        register_namespace(folder, metadata["dataset_id"])
        return content

    try:
        for episodes in (part for block in source.blocks for part in episodes_of(source.variant, block)):
            ids = range(metadata["total_episodes"], metadata["total_episodes"] + len(episodes))
            content = as_hdf5(episodes, ids, metadata["rally"]["has_moves"])
            write_atomically(file := data / f"episodes-{ids.start}.hdf5", content)
            unlisted.append((file.name, ids))
            metadata |= {
                "total_episodes": ids.stop,
                "total_steps": metadata["total_steps"] + sum(len(episode.steps) for episode in episodes),
                "dataset_size": metadata["dataset_size"] + len(content) / 1e6,
            }
            # The main file is written anew each time, so a large one waits until that is worth the work.
            if len(unlisted) * len(content) >= len(main):
                main, unlisted = list_files(), []
    finally:
        if not main:  # so that the command can be given again
            for file in (*data.glob("*.hdf5"), data / METADATA):
                file.unlink(missing_ok=True)
        elif unlisted:
            list_files()
    return metadata["total_steps"]


def _claim(folder: Path) -> None:
    if folder.is_file():
        raise RallyError(f"{folder} is a file, and a dataset is a folder: write elsewhere")
    check_outputs(folder / DATA / METADATA)
    if any(path != folder / DATA and not path.match(LOCKS) for path in folder.rglob("*")):
        raise RallyError(f"{folder} is not empty: remove it, or write elsewhere")
