"""A dataset's decisions with another kind of observation or action, from playing its games again."""

import json
import os
from pathlib import Path

import numpy as np

from rally_agents.collecting.metadata import DATA, RECORD, Record, describe_dataset
from rally_agents.collecting.migrations import recovered_games
from rally_agents.collecting.reading import Decisions, read_dataset
from rally_env import Batch, IllegalAction, RallyError, Variant
from rally_env.support.checks import check_memory

_EPISODES_AT_ONCE = 1024


def read_as(path: str | os.PathLike[str], observation: str, actions: str) -> Decisions | None:
    """`read_dataset` for a network that takes these kinds; None if the games cannot be played again."""
    import minari

    description = describe_dataset(path)
    stored, dataset = (
        read_dataset(path, variant := description.variant()),
        minari.MinariDataset(Path(path, DATA)),
    )
    if description.has_moves:
        labels = dataset.storage.get_episode_metadata(dataset.episode_indices)
        records = [Record(**json.loads(label["options"][RECORD])) for label in labels]
    elif games := recovered_games(dataset, variant):
        records = list(map(Record._make, games))
    else:
        return None
    try:
        return _replayed(stored, records, variant.observing(observation), actions)
    except (IllegalAction, IndexError):
        raise RallyError(
            f"the moves in {path} do not give its episodes under {variant.engine.id}'s rules"
        ) from None


def _replayed(stored: Decisions, records: list[Record], variant: Variant, actions: str) -> Decisions:
    rows, count = len(stored.actions), len(variant.names_of(actions))
    check_memory("the dataset", rows * (4 * variant.layout.size + 5 * count))
    result = stored._replace(
        observations=np.zeros((rows, *variant.layout.shape), np.float32),
        masks=np.zeros((rows, count), np.int8),
        actions=np.zeros_like(stored.actions),
        probabilities=np.zeros((rows, count), np.float32),
    )
    first_rows = np.flatnonzero(stored.is_first)
    for start in range(0, len(records), _EPISODES_AT_ONCE):
        part = slice(start, start + _EPISODES_AT_ONCE)
        _fill(result, stored, records[part], first_rows[part].copy(), variant, actions)
    return result


def _fill(
    result: Decisions,
    stored: Decisions,
    records: list[Record],
    rows: np.ndarray,
    variant: Variant,
    actions: str,
) -> None:
    """Play each episode's game in a slot of its own. `rows` is where each slot's next decision goes."""
    seeds, numbers, games, openings, seats = zip(*records, strict=True)
    batch = Batch.from_games([Batch.deal(variant, seeds, numbers)], autoreset=False, actions=actions)
    moves, lengths = np.concatenate(games), np.array(list(map(len, games)))
    starts, all_slots = lengths.cumsum() - lengths, np.arange(len(records))

    def renumbered(numbered: np.ndarray, slots: np.ndarray) -> np.ndarray:
        return batch.renumbering.to_relative(numbered, slots) if batch.renumbering else numbered

    for step in range(lengths.max()):
        has_choice = (batch.to_move == seats) & (batch.masks.sum(axis=1) > 1)
        slots = np.flatnonzero(has_choice & (step >= np.array(openings)))
        here = rows[slots]
        if not np.array_equal(batch.numbered_masks[slots], stored.masks[here]):
            raise IllegalAction("other actions are legal")
        result.observations[here], result.masks[here] = batch.observations[slots], batch.masks[slots]
        result.actions[here] = renumbered(stored.actions[here], slots)
        policy = stored.probabilities[here]
        result.probabilities[here] = (
            batch.renumbering.take(slots).in_relative_order(policy) if batch.renumbering else policy
        )
        rows[slots] += 1
        batch.step(renumbered(moves.take(starts + step, mode="clip"), all_slots), step < lengths)
