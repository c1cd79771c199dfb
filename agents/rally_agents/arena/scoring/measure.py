"""What a game's bots are judged by: their places, or their rewards if the game pays for more than that."""

import functools
from typing import Any, Literal, NamedTuple

import numpy as np

from rally_env import Batch, Variant
from rally_env.core.engine import FEATURES

_SLOTS, _ENOUGH_GAMES, _ENOUGH_STEPS, _MOST_STEPS = 64, 4096, 1000, 20_000


class Measure(NamedTuple):
    name: Literal["place", "reward"]
    worst: float = -1.0
    best: float = 1.0
    reach: float = 2.0
    """The lead that takes a whole point. A range may be far wider than any lead that occurs."""
    stake: float = 1.0
    """The usual gap between a game's highest and lowest reward, as a share of `reach`."""

    def scaled(self, rewards: Any) -> Any:
        """Put rewards on a scale from 0 for the worst to 1 for the best."""
        return np.clip((rewards - self.worst) / (self.best - self.worst), 0, 1)

    def points(self, rewards: np.ndarray) -> np.ndarray:
        """Split a point between each two seats. From … × seats, it gives … × seats × rivals.

        By place, seats that share first place get a half each, and those that tie lower down get nothing.
        By reward, the split is in proportion to the lead, up to `reach`.
        """
        if self.name == "reward":
            leads = (rewards[..., :, None] - rewards[..., None, :]) / self.reach
            points = (1 + leads.clip(-1, 1)) / 2
        else:
            is_best = rewards == rewards.max(axis=-1, keepdims=True)
            is_ahead = rewards[..., :, None] > rewards[..., None, :]
            points = is_ahead + 0.5 * (is_best[..., :, None] & is_best[..., None, :])
        return points * (1 - np.eye(rewards.shape[-1]))


@functools.lru_cache(maxsize=256)
def measure_of(variant: Variant) -> Measure:
    """Unless the game says so, tell from random games whether one order of finish always pays the same."""
    if declared := variant.engine.pays_by_place:
        return Measure("place", *variant.reward_range)
    rewards = np.sort(_random_results(variant)).round(6)
    results = np.unique(rewards, axis=0)
    if declared is None and len(np.unique(np.diff(results) > 0, axis=0)) == len(results):
        return Measure("place", *variant.reward_range)
    worst, best = (
        min(variant.reward_range.least, rewards.min()),
        max(variant.reward_range.most, rewards.max()),
    )
    leads = np.ptp(rewards, axis=1)
    reach = float(min(best - worst, 2 * leads.max() or np.inf))
    return Measure("reward", float(worst), float(best), reach, leads.mean() / reach)


def _random_results(variant: Variant) -> np.ndarray:
    """Return games × seats of rewards: thousands of games if they are short, and dozens if they are long."""
    fewer = variant.engine.fewer
    batch, results = Batch(variant.observing(FEATURES), fewer(_SLOTS), skip_forced=True), list[np.ndarray]()
    totals = np.zeros((len(batch), variant.players))
    for step in range(_MOST_STEPS):
        rewards, finished, cut_off = batch.step(batch.random_actions())
        totals += rewards
        results.extend(totals[finished | cut_off])
        totals[finished | cut_off] = 0
        if len(results) >= fewer(_ENOUGH_GAMES if step < _ENOUGH_STEPS else _SLOTS):
            break
    return np.reshape(results, (-1, variant.players))
