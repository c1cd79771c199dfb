"""Collecting a dataset, against the time that Minari's own writer takes over the same episodes."""

import tempfile
import time
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks.timing import Row, Stopwatch
from rally_agents import collect

GAMES, PEER_EPISODES = 512, 100


def datasets(watch: Stopwatch) -> Iterator[Row]:
    """Both sides are timed in CPU seconds, the system's included, so waits for a disk do not count."""
    import minari

    watch = replace(watch, clock=time.process_time)
    for game in ("machbox", "rabbit"):
        with tempfile.TemporaryDirectory() as scratch:
            collect(game, ["ppo"], GAMES, sample := Path(scratch, "sample"))
            dataset = minari.MinariDataset(sample / "data")
            episodes = [
                minari.data_collector.EpisodeBuffer(**vars(episode))
                for episode in dataset.iterate_episodes(range(PEER_EPISODES))
            ]
            ours, theirs = partial(_collect, game, scratch), partial(_write, dataset, episodes, scratch)
            yield watch.compare(f"`collect`, {game}, `ppo`", ours, "Minari's HDF5, writing only", theirs)


def _collect(game: str, scratch: str) -> int:
    return collect(game, ["ppo"], GAMES, tempfile.mkdtemp(dir=scratch))


def _write(dataset: Any, episodes: list[Any], scratch: str) -> int:
    storage = dataset.storage.new(
        tempfile.mkdtemp(dir=scratch), dataset.observation_space, dataset.action_space
    )
    storage.update_episodes(episodes)
    return storage.total_steps
