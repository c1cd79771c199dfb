"""What random play shows about whether, and how, a game can be trained on."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from rally_env import Batch, RallyError, Variant

_GAMES, _MOVES = 64, 2000


def check_trainable(variant: Variant) -> None:
    """Refuse a game in which there is no rival to beat, or no decision to learn."""
    if variant.players < 2:
        raise RallyError(f"self-play needs at least two seats, and {variant.engine.id} has {variant.players}")
    if not any(batch.masks.sum(axis=1).max() > 1 for batch in _random_play(variant)):
        raise RallyError(
            f"{variant.engine.id} has nothing to learn: in {variant.engine.fewer(_GAMES) * _MOVES:,} random "
            "moves, no seat had more than one legal action"
        )


def has_progress(variant: Variant) -> bool:
    """Whether the game's `progress` is ever above 0."""
    return any(batch.progress().any() for batch in _random_play(variant))


def has_chance(variant: Variant) -> bool:
    """Whether the same moves can lead to different observations or rewards."""
    one, other = (Batch(variant, variant.engine.fewer(_GAMES), seed) for seed in range(2))
    for _ in range(_MOVES):
        if not (
            np.array_equal(one.observations, other.observations) and np.array_equal(one.masks, other.masks)
        ):
            return True
        actions = one.random_actions()
        if not np.array_equal(one.step(actions)[0], other.step(actions)[0]):
            return True
    return False


class Pace(NamedTuple):
    moves: float
    """The mean number of moves in a game."""
    pays_on_the_way: bool


def pace_of(variant: Variant) -> Pace:
    batch, games, pays_on_the_way = Batch(variant, variant.engine.fewer(_GAMES), seed=0), 0, False
    for _ in range(_MOVES // 2):
        rewards, finished, cut_off = batch.step(batch.random_actions())
        games += int((finished | cut_off).sum())
        pays_on_the_way |= bool(rewards[~(finished | cut_off)].any())
    return Pace(len(batch) * (_MOVES // 2) / max(games, len(batch)), pays_on_the_way)


def _random_play(variant: Variant) -> Iterator[Batch]:
    """Yield one batch again and again, each time after another random move."""
    batch = Batch(variant, variant.engine.fewer(_GAMES), seed=0)
    for _ in range(_MOVES):
        yield batch
        batch.step(batch.random_actions())
