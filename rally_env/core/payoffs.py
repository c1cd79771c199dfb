"""What kind of rewards a game pays, judged by the ends of some random games."""

import functools

import numpy as np

from rally_env.core.batch import Batch
from rally_env.core.engine import FEATURES, Engine, Variant
from rally_env.core.rewards import RewardRange, RewardScale

_MOST_STEPS = 20_000
_LEAST_SPREAD = 1 / 32
"""As a share of the range. Random play may never score at all."""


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
    if not engine.knows_rewards:
        return False
    variant = engine.variant({"players": players})
    if (rewards := _sampled_rewards(variant, games=32)) is None:
        return False
    is_first = rewards == rewards.max(axis=1, keepdims=True)
    return np.allclose(
        variant.reward_range.reward_at(is_first / is_first.sum(axis=1, keepdims=True)), rewards
    )


@functools.lru_cache(maxsize=256)
def paid_range(variant: Variant) -> RewardRange:
    """The game's `reward_range`. If its author has given none, the default is widened to what it pays."""
    least, most = ends = variant.reward_range
    if variant.engine.reward_range or (rewards := _sampled_rewards(variant, games=1024)) is None:
        return ends
    return RewardRange(min(least, float(rewards.min())), max(most, float(rewards.max())))


@functools.lru_cache(maxsize=256)
def reward_scale(variant: Variant) -> RewardScale:
    """Units in which random play's rewards have a mean of 0 and a standard deviation of 1.

    A range is often far wider than the differences between results, so it would make those too small.
    Rewards of about -1 to 1 are left as they are.
    """
    least, most = ends = paid_range(variant)
    if 0.5 <= ends.unit <= 2:
        return RewardScale()
    if not variant.engine.knows_rewards:  # some may be paid on the way, and those cannot be centred
        return RewardScale(0.0, ends.unit / 2)
    rewards = _sampled_rewards(variant, games=1024)
    rewards = np.array(ends) if rewards is None else rewards
    return RewardScale(float(rewards.mean()), max(float(rewards.std()), (most - least) * _LEAST_SPREAD))


def forfeit_rewards(variant: Variant, culprit: int) -> list[float]:
    """Each seat's reward when one forfeits. That one gets the least reward, and the others share the most.

    In a game that is declared zero-sum it pays for all that they get, if that costs it more.
    """
    least, most = ends = paid_range(variant)
    nothing = ends.clipped(0)
    share = nothing + (most - nothing) / (variant.players - 1)
    cost = min(least, -most) if variant.engine.is_zero_sum else least
    return [cost if seat == culprit else share for seat in range(variant.players)]


def _sampled_rewards(variant: Variant, games: int) -> np.ndarray | None:
    """Games × players; None if the games do not end."""
    games = variant.engine.fewer(games)
    batch = Batch(variant.observing(FEATURES), games, autoreset=False, skip_forced=True)
    rewards = np.zeros((games, variant.players))
    for _ in range(_MOST_STEPS):
        rewards += batch.step(batch.random_actions())[0]
        if batch.is_over.all():
            return rewards
    return None
