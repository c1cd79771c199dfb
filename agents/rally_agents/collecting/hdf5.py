"""Episodes as Minari's `HDF5Storage` has them. h5py's low-level calls write them several times as fast."""

import functools
import io
import json
from collections.abc import Iterable
from typing import Any

import h5py
import numpy as np
from h5py import h5a, h5d, h5g, h5p, h5s, h5t

from rally_agents.collecting.episodes import Episodes
from rally_agents.collecting.metadata import RECORD, Record

_SMALL_BYTES = 2**14
"""Compressing an array that is smaller than this takes longer than writing it, and saves little."""


def as_hdf5(episodes: Episodes, ids: range, with_moves: bool) -> bytes:
    """A file with a group for each episode."""
    with h5py.File.in_memory(libver=("v108", "v108")) as file:
        for number, span, (game, seat) in zip(ids, episodes.spans, episodes.owners, strict=True):
            rows, steps = slice(span.start, span.stop), slice(span.start, span.stop - 1)
            group = h5g.create(file.id, _name(number))
            labels = {
                "id": number,
                "total_steps": len(span) - 1,
                "game": game.number,
                "seat": seat,
                "bot": game.bots[seat],
            }
            if with_moves:
                record = Record(*game.deal, game.moves.tolist(), game.opening, seat)
                labels[f"options/{RECORD}"] = json.dumps(record._asdict(), separators=(",", ":"))
            for name, value in labels.items():
                _add_attribute(group, name, value)
            _add_array(group, "observations", episodes.observations[rows])
            for name in ("actions", "rewards", "terminations", "truncations"):
                _add_array(group, name, getattr(episodes, name)[steps])
            _add_array(infos := h5g.create(group, b"infos"), "action_mask", episodes.masks[rows])
            if episodes.probabilities[steps].any(axis=1).all():
                _add_array(infos, "probabilities", episodes.probabilities[rows])
        file.flush()
        return file.id.get_file_image()


def with_links(main: bytes, files: Iterable[tuple[str, range]]) -> bytes:
    """The main file, which may be empty, with links to the episodes of these files beside it."""
    with h5py.File(content := io.BytesIO(main), "r+" if main else "w", track_order=True) as opened:
        for file, ids in files:
            for name in map(_name, ids):
                opened.id.links.create_external(name, file.encode(), name)
    return content.getvalue()


def _name(episode: int) -> bytes:
    return b"episode_%d" % episode


def _add_attribute(group: Any, name: str, value: Any) -> None:
    array = np.array(value, h5py.string_dtype() if isinstance(value, str) else np.int64)
    h5a.create(group, name.encode(), _type(array.dtype), _space(())).write(array)


def _add_array(group: Any, name: str, array: np.ndarray) -> None:
    settings, kind = None, _type(array.dtype)
    if array.nbytes > _SMALL_BYTES:
        settings = h5p.create(h5p.DATASET_CREATE)
        settings.set_chunk(array.shape)
        settings.set_deflate(1)
    h5d.create(group, name.encode(), kind, _space(array.shape), settings).write(h5s.ALL, h5s.ALL, array, kind)


@functools.cache
def _type(dtype: np.dtype) -> Any:
    return h5t.py_create(dtype, logical=True)


@functools.lru_cache(maxsize=1024)
def _space(shape: tuple[int, ...]) -> Any:
    return h5s.create_simple(shape)
