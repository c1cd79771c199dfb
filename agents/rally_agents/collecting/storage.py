"""Writing a Minari dataset in its Arrow layout. docs/datasets.md describes what it holds.

Minari's own writers take some milliseconds an episode, and a kill can leave their files unreadable. Here an
episode's files are written first, and count only once the dataset's metadata have been replaced.
"""

import json
import os
import re
import shutil
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np

from rally_agents.collecting.episodes import Episodes, episodes_of
from rally_agents.collecting.playing import Source
from rally_env import Game, RallyError, Variant, __version__
from rally_env.adapters.spaces import observation_box
from rally_env.support.extras import require_extra
from rally_env.support.files import check_writable, write_atomically
from rally_env.support.stored import StoredFormat

FORMAT = StoredFormat("dataset of rally collect", "format_version")
DATA, METADATA, OUR_KEY = "data", "metadata.json", "rally"
_SMALL_BYTES = 2**14
"""Compressing an episode that is smaller than this takes longer than writing it, and saves little."""


def require_minari() -> None:
    require_extra("minari", "minari", "pyarrow", "PIL")


def write_dataset(source: Source, folder: Path) -> int:
    """Write the games' episodes, and return the number of decisions."""
    require_minari()
    data, metadata = folder / DATA, _metadata(source, folder)
    _claim(folder)
    try:
        write_atomically(data / METADATA, json.dumps(metadata))
        for block in source.blocks:
            for episodes in episodes_of(source.variant, block):
                size = _write_episodes(episodes, data, metadata["total_episodes"])
                metadata["total_episodes"] += len(episodes.spans)
                metadata["total_steps"] += len(episodes.actions) - len(episodes.spans)
                metadata["dataset_size"] += size / 1e6
            write_atomically(data / METADATA, json.dumps(metadata))
    except Exception:
        if not metadata["total_episodes"]:  # so that the command can be given again, once it is put right
            shutil.rmtree(data)
        raise
    return metadata["total_steps"]


def _claim(folder: Path) -> None:
    if folder.is_file():
        raise RallyError(f"{folder} is a file, and a dataset is a folder: write elsewhere")
    if folder.is_dir() and any(folder.iterdir()):
        raise RallyError(f"{folder} is not empty: remove it, or write elsewhere")
    check_writable(folder / DATA / METADATA)
    (folder / DATA).mkdir(parents=True)


def _metadata(source: Source, folder: Path) -> dict[str, Any]:
    """No seed is kept, and no rule that the seats cannot see, since either would tell what was hidden."""
    import minari
    from minari.serialization import serialize_space

    variant, name = source.variant, re.sub(r"[^-\w]", "_", folder.resolve().name)
    rules = Game.deal(variant, 0).position(0)["rules"]
    has_hidden_rules = not variant.engine.variant(rules).has_rules_of(variant)
    return {
        "dataset_id": name if re.fullmatch(r".+-v\d+", name) else f"{name}-v0",
        "minari_version": minari.__version__,
        "data_format": "arrow",
        "total_episodes": 0,
        "total_steps": 0,
        "dataset_size": 0.0,
        "observation_space": serialize_space(observation_box(variant)),
        "action_space": serialize_space(gymnasium.spaces.Discrete(len(variant.action_names))),
        "algorithm_name": ", ".join(dict.fromkeys(source.names)),
        "description": f"Games of {variant.engine.id}, with an episode for each seat.",
        **({} if has_hidden_rules else {"env_spec": _env_spec(variant)}),
        OUR_KEY: {
            "format_version": FORMAT.version,
            "rally-env": __version__,
            "game": variant.engine.id,
            "rules": rules,
            "observation": variant.observation,
            "layout": variant.layout.description,
            "actions": variant.action_names,
        },
    }


def _env_spec(variant: Variant) -> str:
    """The Gymnasium environment that Minari's `recover_environment` makes."""
    usual = gymnasium.spec(f"rally/{variant.engine.name.capitalize()}-v{variant.engine.version}")
    options = usual.kwargs | variant.rules | {"observation": variant.observation}
    return gymnasium.envs.registration.EnvSpec(usual.id, usual.entry_point, kwargs=options).to_json()


def _write_episodes(episodes: Episodes, data: Path, first_id: int) -> int:
    """Give each episode a folder, as Minari's `ArrowStorage` does. Returns the bytes written."""
    import pyarrow as pa

    packed, unpacked = (
        pa.ipc.IpcWriteOptions(compression=kind, use_threads=False) for kind in ("zstd", None)
    )
    masks, size = {"action_mask": episodes.masks}, 0
    plain, full = _table(episodes, masks), _table(episodes, masks | {"probabilities": episodes.probabilities})
    starts, lengths = np.transpose([(rows.start, len(rows)) for rows in episodes.spans])
    has_probabilities = np.add.reduceat(episodes.probabilities.any(axis=1), starts) == lengths - 1
    is_large = lengths * full.nbytes / len(full) > _SMALL_BYTES
    for place, (rows, label) in enumerate(zip(episodes.spans, episodes.labels, strict=True)):
        table, buffer = full if has_probabilities[place] else plain, pa.BufferOutputStream()
        with pa.ipc.new_file(buffer, table.schema, options=packed if is_large[place] else unpacked) as writer:
            writer.write_batch(table.slice(rows.start, len(rows)))
        about = {"id": first_id + place, "total_steps": len(rows) - 1, **label}
        files = {"part-0.arrow": buffer.getvalue(), METADATA: json.dumps(about).encode()}
        size += _write_folder(f"{data}/{first_id + place}", files)
    return size


def _write_folder(folder: str, files: dict[str, bytes]) -> int:
    """This takes plain strings, since making a `Path` costs about as much as writing a small file."""
    os.mkdir(folder)  # noqa: PTH102
    for name, content in files.items():
        with open(f"{folder}/{name}", "wb") as file:  # noqa: PTH123
            file.write(content)
    return sum(map(len, files.values()))


def _table(episodes: Episodes, infos: dict[str, np.ndarray]) -> Any:
    import pyarrow as pa

    def lists(rows: np.ndarray) -> Any:
        return pa.FixedSizeListArray.from_arrays(rows.reshape(-1), int(np.prod(rows.shape[1:])))

    columns = {
        name: getattr(episodes, name) for name in ("actions", "rewards", "terminations", "truncations")
    }
    infos_column = pa.StructArray.from_arrays(list(map(lists, infos.values())), names=list(infos))
    return pa.record_batch({"observations": lists(episodes.observations), **columns, "infos": infos_column})
