"""What kind of rewards a game pays, judged by the ends of some random games."""

import functools

import numpy as np

from rally_env.core.batch import Batch
from rally_env.core.engine import FEATURES, Engine, Variant

_MOST_STEPS = 20_000


@functools.lru_cache(maxsize=256)
def is_zero_sum(variant: Variant) -> bool:
    """What the game's author says, if anything."""
    if variant.engine.is_zero_sum is not None:
        return variant.engine.is_zero_sum
    rewards = _sampled_rewards(variant, games=1024)
    return rewards is not None and np.allclose(rewards.sum(axis=1), 0, atol=1e-6)


@functools.cache
def pays_for_wins(engine: Engine, players: int) -> bool:
    """Whether a reward, on a scale from 0 for the worst to 1 for the best, is the seat's share of the win."""
    if (rewards := _sampled_rewards(engine.variant({"players": players}), games=32)) is None:
        return False
    is_first, worst = rewards == rewards.max(axis=1, keepdims=True), engine.worst_reward(players)
    return np.allclose((rewards - worst) / (1 - worst), is_first / is_first.sum(axis=1, keepdims=True))


def _sampled_rewards(variant: Variant, games: int) -> np.ndarray | None:
    """Games × players; None if the games do not end."""
    batch = Batch(variant.observing(FEATURES), games, autoreset=False, skip_forced=True)
    rewards = np.zeros((games, variant.players))
    for _ in range(_MOST_STEPS):
        rewards += batch.step(batch.random_actions())[0]
        if batch.is_over.all():
            return rewards
    return None
