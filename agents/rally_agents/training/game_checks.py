"""What random play shows about whether, and how, a game can be trained on."""

from collections.abc import Iterator

import numpy as np

from rally_env import Batch, RallyError, Variant

_GAMES, _MOVES = 64, 2000


def check_trainable(variant: Variant) -> None:
    """Refuse a game in which there is no rival to beat, or no decision to learn."""
    if variant.players < 2:
        raise RallyError(f"self-play needs at least two seats, and {variant.engine.id} has {variant.players}")
    if not any(batch.masks.sum(axis=1).max() > 1 for batch in _random_play(variant)):
        raise RallyError(
            f"{variant.engine.id} has nothing to learn: in {_GAMES * _MOVES:,} random moves, no seat had "
            "more than one legal action"
        )


def has_progress(variant: Variant) -> bool:
    """Whether the game's `progress` is ever above 0."""
    return any(batch.progress().any() for batch in _random_play(variant))


def has_chance(variant: Variant) -> bool:
    """Whether the same moves can lead to different observations or rewards."""
    one, other = Batch(variant, _GAMES, seed=0), Batch(variant, _GAMES, seed=1)
    for _ in range(_MOVES):
        if not (
            np.array_equal(one.observations, other.observations) and np.array_equal(one.masks, other.masks)
        ):
            return True
        actions = one.random_actions()
        if not np.array_equal(one.step(actions)[0], other.step(actions)[0]):
            return True
    return False


def _random_play(variant: Variant) -> Iterator[Batch]:
    """Yield one batch again and again, each time after another random move."""
    batch = Batch(variant, _GAMES, seed=0)
    for _ in range(_MOVES):
        yield batch
        batch.step(batch.random_actions())
