"""What the network learns to foresee, beside the value that PPO needs.

The first forecast is the *outcome*: the game's own reward, with no discount and no shaping. It becomes the
bot's value. The others are *auxiliary targets*: the next few rounds' changes in the seat's own `progress`
and counts, and in its rivals'. Nothing reads them, but they teach the hidden layers what matters sooner
than the win does.
"""

import numpy as np

from rally_agents.training.algorithm.advantages import seat_advantages
from rally_agents.training.selfplay.games import Played

OUTCOME_LAMBDA = 0.9
AUXILIARY_DISCOUNT = 0.6
"""For each round."""
OUTCOME_SHARE = 1 / 8
"""The outcome is learnt from this random share of the decisions. Those with the most advantage, which PPO
learns from, have had more than their share of surprises."""
_SCALE_MEMORY = 0.9
_LARGEST_TARGET = 1.5
"""A scale grows at once to keep its targets this small, or their loss would drown the policy's."""


class Forecasts:
    """A rollout's forecasts and their targets, as rows × games × forecasts."""

    def __init__(self, steps: int, games: int, players: int, tallies: int) -> None:
        self._steps, size = steps, 1 + 2 * tallies
        self.made = np.zeros((steps, games, size), np.float32)
        self.targets = np.zeros((steps + players - 1, games, size), np.float32)
        self.scales = np.ones(size, np.float32)
        """The network forecasts in these units. An auxiliary target's is its root mean square."""
        self._signals = np.zeros((steps, games, players, size), np.float32)

    def record(self, step: int, rows: slice, played: Played) -> None:
        """Note what a step has brought each seat in some games."""
        players, tallies = played.changes.shape[1], len(self.scales) // 2
        signals, own = self._signals[step, rows], played.changes[:, :, :tallies]
        signals[:, :players, 0], signals[:, :players, 1 : 1 + tallies] = played.outcomes, own
        signals[:, :players, 1 + tallies :] = (own.sum(axis=1, keepdims=True) - own) / (players - 1)

    def estimate_targets(
        self, seats: np.ndarray, ended: np.ndarray, rounds: np.ndarray, last: np.ndarray, gae_lambda: float
    ) -> None:
        """Work out the λ-returns. `last` is each seat's forecasts after the last step."""
        is_auxiliary, steps = np.arange(len(self.scales)) > 0, self._steps
        discounts = np.where(is_auxiliary, (AUXILIARY_DISCOUNT**rounds)[..., None], 1) * ~ended[..., None]
        lambdas, made = np.where(is_auxiliary, gae_lambda, OUTCOME_LAMBDA), self.made * self.scales
        errors, firsts = seat_advantages(
            seats[:steps], made, self._signals, discounts, last * self.scales, 1, lambdas.astype(np.float32)
        )
        self.targets[:steps], self.targets[steps:] = made + errors, firsts[range(len(last)), seats[steps:]]
        sizes = np.sqrt(np.square(self.targets[0, :, 1:]).mean(axis=0)) + 1e-3
        ratios = sizes / self.scales[1:]
        self.scales[1:] *= np.maximum(ratios ** (1 - _SCALE_MEMORY), ratios / _LARGEST_TARGET)
        self.targets /= self.scales
