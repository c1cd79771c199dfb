"""Episodes as Minari's `HDF5Storage` has them. h5py's low-level calls write them several times as fast."""

import functools
import io
import json
from collections.abc import Iterable
from typing import Any

import h5py
import numpy as np
from h5py import h5a, h5d, h5g, h5p, h5s, h5t

from rally_agents.collecting.episodes import Episode
from rally_agents.collecting.metadata import RECORD, Record

_SMALL_BYTES = 2**14
"""Compressing an array that is smaller than this takes longer than writing it, and saves little."""
_TEXT, _NUMBER = h5py.string_dtype(), np.dtype(np.int64)


def as_hdf5(episodes: list[Episode], ids: range, with_moves: bool) -> bytes:
    """A file with a group for each episode."""
    with h5py.File.in_memory(libver=("v110", "v110")) as file:
        flags: dict[tuple[int, bool], tuple[Any, bytes]] = {}
        for number, episode in zip(ids, episodes, strict=True):
            game, _, steps, observations, masks, rewards, is_cut_off = episode
            _add_labels(group := h5g.create(file.id, _name(number)), number, episode, with_moves)
            _add_array(group, b"observations", observations)
            _add_array(group, b"actions", game.moves[steps])
            _add_array(group, b"rewards", rewards)
            for name, flag in ((b"terminations", not is_cut_off), (b"truncations", is_cut_off)):
                if (key := (len(steps), flag)) in flags:  # a link to an equal array is far quicker to write
                    group.links.create_hard(name, *flags[key])
                else:
                    _add_array(group, name, _at_last_step(*key))
                    flags[key] = group, name
            _add_array(infos := h5g.create(group, b"infos"), b"action_mask", _with_last_row(masks))
            if game.probabilities is not None and (policy := game.probabilities[steps]).any(axis=1).all():
                _add_array(infos, b"probabilities", _with_last_row(policy))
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


def _with_last_row(rows: np.ndarray) -> np.ndarray:
    return np.concatenate([rows, np.zeros_like(rows[:1])])


def _at_last_step(steps: int, value: float) -> np.ndarray:
    (array := np.zeros(steps, type(value)))[-1] = value
    return array


def _add_labels(group: Any, number: int, episode: Episode, with_moves: bool) -> None:
    game, seat, steps, *_ = episode
    labels = {
        "id": number,
        "total_steps": len(steps),
        "game": game.number,
        "seat": seat,
        "bot": game.bots[seat],
    }
    if with_moves:
        record = Record(*game.deal, game.moves.tolist(), game.opening, seat)
        labels[f"options/{RECORD}"] = json.dumps(record._asdict(), separators=(",", ":"))
    for name, value in labels.items():
        kind = _TEXT if isinstance(value, str) else _NUMBER
        attribute = h5a.create(group, name.encode(), _type(kind, logical=True), _space(()))
        attribute.write(np.array(value, kind), _type(kind))


def _add_array(group: Any, name: bytes, array: np.ndarray) -> None:
    settings, kind = None, _type(array.dtype, logical=True)
    if array.nbytes > _SMALL_BYTES:
        settings = h5p.create(h5p.DATASET_CREATE)
        settings.set_chunk(array.shape)
        settings.set_deflate(1)
    h5d.create(group, name, kind, _space(array.shape), settings).write(h5s.ALL, h5s.ALL, array, kind)


_type = functools.cache(h5t.py_create)
_space = functools.lru_cache(maxsize=1024)(h5s.create_simple)
