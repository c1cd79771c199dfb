"""A dataset's decisions with another kind of observation or action, from playing its games again."""

import json
import os
from pathlib import Path

import numpy as np

from rally_agents.collecting.episodes import Rerun
from rally_agents.collecting.metadata import DATA, RECORD, Record, describe_dataset
from rally_agents.collecting.migrations import recovered_games
from rally_agents.collecting.playing import Played
from rally_agents.collecting.reading import Decisions, read_dataset
from rally_env import IllegalAction, RallyError, Variant
from rally_env.core.relative import RELATIVE
from rally_env.support.checks import check_memory

_EPISODES_AT_ONCE = 1024


def read_as(path: str | os.PathLike[str], observation: str, actions: str) -> Decisions | None:
    """`read_dataset` for a network that takes these kinds; None if the games cannot be played again."""
    import minari

    description = describe_dataset(path)
    stored = read_dataset(path, variant := description.variant())
    dataset = minari.MinariDataset(Path(path, DATA))
    if description.has_moves:
        labels = dataset.storage.get_episode_metadata(dataset.episode_indices)
        games = [Record(**json.loads(label["options"][RECORD])).played() for label in labels]
    elif not (games := recovered_games(dataset, variant)):
        return None
    try:
        return _replayed(stored, games, variant.observing(observation), actions)
    except (IllegalAction, IndexError):
        raise RallyError(
            f"the moves in {path} do not give its episodes under {variant.engine.id}'s rules"
        ) from None


def _replayed(stored: Decisions, games: list[Played], variant: Variant, actions: str) -> Decisions:
    """`games` has an entry for each episode, with that episode's seat as the only one that is wanted."""
    size, count = len(stored.actions), len(variant.names_of(actions))
    check_memory("the dataset", size * (4 * variant.layout.size + 5 * count))
    new = stored._replace(observations=np.zeros((size, *variant.layout.shape), np.float32))
    if actions == RELATIVE:
        masks, probabilities = np.zeros((size, count), np.int8), np.zeros((size, count), np.float32)
        new = new._replace(masks=masks, actions=stored.actions.copy(), probabilities=probabilities)
    next_rows = np.flatnonzero(stored.is_first)
    for first in range(0, len(games), _EPISODES_AT_ONCE):
        batch = (rerun := Rerun(variant, games[first : first + _EPISODES_AT_ONCE])).batch
        for _, slots in rerun:
            rows = next_rows[first + slots]
            next_rows[first + slots] += 1
            if not np.array_equal(batch.masks[slots], stored.masks[rows]):
                raise IllegalAction("other actions are legal")
            new.observations[rows] = batch.observations[slots]
            if actions == RELATIVE:
                renumbering = batch.renumbered(slots)
                new.masks[rows] = renumbering.masks
                new.actions[rows] = renumbering.to_relative(stored.actions[rows], np.arange(len(rows)))
                new.probabilities[rows] = renumbering.in_relative_order(stored.probabilities[rows])
    return new
