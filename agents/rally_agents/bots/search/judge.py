"""How a search judges the positions at which its simulations stop."""

import numpy as np

from rally_agents.bots.base import draw, masked_softmax
from rally_agents.bots.networks.neural import NeuralBot
from rally_agents.bots.search.kernels import search_kernels
from rally_env import Variant
from rally_env.core.chance import derive
from rally_env.core.payoffs import is_zero_sum
from rally_env.core.relative import RELATIVE
from rally_env.core.renumbering import Renumbering
from rally_env.core.state import Status

PLAYOUT_SHARE = 0.5
"""A value head knows only the positions that self-play reaches, so a random playout has a say as well.
With secret moves it has none: there the rivals keep to the guide, and its noise costs more than it tells."""
MOST_MOVES_A_SEAT = 4
"""The guide plays on for no longer than this, to bring each seat to a choice."""


class Judge:
    """Gives each leaf its priors and an estimate of every seat's reward.

    Args:
        variant: With the guide's kind of observation.
        guide: Gives the priors and, if its value head predicts the reward, the values. Without one, all
            actions are alike at first. Without values, a leaf is judged by its random playout alone.
    """

    def __init__(self, variant: Variant, guide: NeuralBot | None) -> None:
        self._variant, self._guide = variant, guide
        self._kernels = search_kernels(variant.kernels, variant.engine.resample)
        self._has_values = guide is not None and guide.network.has_value and guide.value_is_reward
        self._playout_share = 0 if variant.engine.has_secret_moves else PLAYOUT_SHARE
        self._is_duel = self._has_values and variant.players == 2 and is_zero_sum(variant)

    def ask_guide(
        self, states: np.ndarray, observations: np.ndarray, masks: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The logits of the numbered actions, and the movers' values, which are 0 if there are none."""
        if (guide := self._guide) is None:
            return np.zeros(masks.shape, np.float32), np.zeros(len(masks))
        observations = observations.reshape(-1, *self._variant.layout.shape)
        if self._has_values:
            logits, values = guide.heads(observations)
        else:
            logits, values = guide.network.logits(observations), np.zeros(len(masks))
        if guide.actions == RELATIVE:
            logits = Renumbering(self._variant, states, masks).in_numbered_order(logits)
        return np.ascontiguousarray(logits, np.float32), values

    def play_out(self, states: np.ndarray, leaves: np.ndarray, rewards: np.ndarray) -> None:
        """Write the rewards of a random playout from each leaf that is not final, and add up its moves."""
        self._kernels.play_out(
            states.copy(), leaves, np.zeros(len(self._variant.action_names), np.int8), rewards
        )

    def estimate(
        self,
        states: np.ndarray,
        leaves: np.ndarray,
        are_open: np.ndarray,
        is_wanted: np.ndarray,
        observations: np.ndarray,
        masks: np.ndarray,
        rewards: np.ndarray,
    ) -> np.ndarray:
        """Fill in the `rewards` of the leaves that are not final, and return the leaves' logits.

        A value head has learnt only from its seat's own choices, and knows only what that seat does. So the
        guide plays on, and each seat that `is_wanted` is valued when it is next to move. In a duel, the value
        of a mover from whom nothing is hidden tells the other's too.
        """
        self.play_out(states, leaves, rewards)
        rows, first_logits = np.flatnonzero(~leaves["is_final"]), np.zeros(masks.shape, np.float32)
        if not len(rows):
            return first_logits
        logits, values = self.ask_guide(states[rows], observations[rows], masks[rows])
        first_logits[rows] = logits
        if not self._has_values:
            return first_logits
        judged, ends, masks, is_wanted = rewards.copy(), rewards.copy(), masks.copy(), is_wanted.copy()
        if self._is_duel:
            mirrored, others = rows[are_open[rows]], 1 - leaves["seat"][rows[are_open[rows]]]
            judged[mirrored, others], is_wanted[mirrored, others] = -values[are_open[rows]], False
        for move in range(MOST_MOVES_A_SEAT * self._variant.players):
            places = rows, states["to_move"][rows]
            judged[places], is_wanted[places] = np.where(is_wanted[places], values, judged[places]), False
            goes_on = is_wanted[rows].any(axis=1)
            if not len(rows := rows[goes_on]):
                break
            actions = draw(masked_softmax(logits[goes_on], masks[rows], 1), derive(leaves["rng"][rows], move))
            self._kernels.play_on(states, rows, actions, observations, masks, ends)
            is_over = states["status"][rows] != Status.RUNNING
            over = rows[is_over]
            judged[over] = np.where(is_wanted[over], ends[over], judged[over])
            if not len(rows := rows[~is_over]):
                break
            logits, values = self.ask_guide(states[rows], observations[rows], masks[rows])
        rewards += (
            (1 - self._playout_share)
            * (self._variant.reward_range.clipped(judged) - rewards)
            * ~leaves["is_final"][:, None]
        )
        return first_logits
