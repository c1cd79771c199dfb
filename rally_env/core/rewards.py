"""The range of a game's rewards, and the scales that bots and reports work in."""

import math
from collections.abc import Callable
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from rally_env.support.errors import InvalidGame


class RewardRange(NamedTuple):
    """The least and the most that a game pays a seat. Each method takes a number or an array."""

    least: float = -1.0
    most: float = 1.0

    @property
    def unit(self) -> float:
        """The largest size of a reward. Divided by this, rewards keep their sign and lie from -1 to 1."""
        return max(-self.least, self.most)

    def clipped(self, rewards: Any) -> Any:
        return _plain(np.clip(np.asarray(rewards, float), self.least, self.most))

    def share_of(self, rewards: Any) -> Any:
        """Rewards on a scale from 0 for the least to 1 for the most."""
        return (self.clipped(rewards) - self.least) / (self.most - self.least)

    def reward_at(self, shares: Any) -> Any:
        """The reverse of `share_of`."""
        return self.least + shares * (self.most - self.least)


class RewardScale(NamedTuple):
    """The units in which a network learns: a reward, less `centre`, divided by `spread`."""

    centre: float = 0.0
    spread: float = 1.0

    def to_units(self, rewards: Any) -> Any:
        return (rewards - self.centre) / self.spread

    def to_rewards(self, units: Any) -> Any:
        return units * self.spread + self.centre


def checked_range(ends: Any) -> RewardRange:
    is_pair = isinstance(ends, tuple | list) and len(ends) == 2
    if not (
        is_pair and all(isinstance(end, Real) and math.isfinite(end) for end in ends) and ends[0] < ends[1]
    ):
        raise InvalidGame(f"reward_range: should be two finite numbers, the least first, not {ends!r:.60}")
    return RewardRange(*map(float, ends))


def range_from(worst_reward: Callable[[int], float]) -> Callable[[Any], tuple[float, float]]:
    """A `reward_range` that ends at 1, given its least for each number of players."""
    return lambda options: (worst_reward(options.players), 1.0)


def _plain(numbers: Any) -> Any:
    return numbers if numbers.ndim else float(numbers)
