"""One search from one position: the tree's arrays, and the loop that grows it a batch at a time."""

import numpy as np

from rally_agents.bots.base import masked_log_softmax
from rally_agents.bots.networks.neural import NeuralBot
from rally_agents.bots.search.kernels import EDGE, LEAF, NODE, ROOT, STEP, TREE, back_up, search_kernels
from rally_env import Variant, View
from rally_env.core.payoffs import is_zero_sum

PRIOR_TEMPERATURE, UNIFORM_SHARE = 2.0, 0.1
"""A trained policy is surer of itself than a search should be, so it is softened and mixed with chance."""
MOST_DEPTH, MOST_AT_ONCE = 128, 64
ROOT_SHARE = 1 / 16
"""So much of the budget is spread evenly over the root's actions, so that each of them gets a value."""


def bytes_a_node(variant: Variant) -> int:
    return NODE.itemsize + EDGE.itemsize * len(variant.action_names)


class Tree:
    """Runs a search when it is made.

    Args:
        view: The mover's.
        worlds: States that agree with the view. The simulations start from each in turn.
        guide: Gives the priors and, if its value head predicts the reward, the values. Without one, all
            actions are alike at first. Without values, a new node is judged by one random playout.
        simulations: Each adds at most one node. There is at least one for each legal action.
        key: Decides all chance.
    """

    def __init__(
        self, view: View, worlds: np.ndarray, guide: NeuralBot | None, simulations: int, key: np.uint64
    ) -> None:
        self._variant, self._guide = view.variant.observing(guide and guide.observation), guide
        self._kernels = search_kernels(self._variant.kernels)
        observation, mask = view.observe(self._variant.observation)
        simulations = max(simulations, legal := int(mask.sum()))
        self._tree = np.array([(key, 1, 0, max(1, simulations * ROOT_SHARE // legal))], TREE)
        self._index = np.zeros(2 * simulations + 1, np.int32)
        self._nodes = np.zeros(simulations + 1, NODE)
        self._edges = np.zeros((simulations + 1, len(mask)), EDGE)
        self._nodes["visits"][ROOT] = 1
        self._edges["prior"][ROOT] = self._ask_guide(observation[None], mask[None])[0]
        while (left := simulations - (done := int(self._tree["simulations"][0]))) > 0:
            self._simulate(worlds, min(left, MOST_AT_ONCE, 4 + done // 16))
        self.visits, self.totals = self._edges["visits"][ROOT] * mask, self._edges["total"][ROOT]

    def _simulate(self, worlds: np.ndarray, count: int) -> None:
        variant, states = self._variant, np.empty(count, worlds.dtype)
        leaves, paths = np.empty(count, LEAF), np.empty((count, MOST_DEPTH), STEP)
        observations = np.zeros((count, variant.layout.size), np.float32)
        masks, rewards = (
            np.empty((count, len(variant.action_names)), np.int8),
            np.empty((count, variant.players)),
        )
        tree = self._tree, self._index, self._nodes, self._edges
        self._kernels.descend(*tree, worlds, states, leaves, paths, observations, masks, rewards)
        priors, values = self._ask_guide(observations, masks)
        if values is None:
            self._kernels.play_out(self._tree, states, masks[0], rewards)
        else:
            values = self._for_all_seats(values, states, leaves["seat"])
            np.copyto(rewards, values, where=leaves["is_running"][:, None])
        back_up(self._nodes, self._edges, leaves, paths, priors, rewards)

    def _ask_guide(self, observations: np.ndarray, masks: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
        """The priors, and the movers' values if there are any."""
        uniform = masks / masks.sum(axis=1, keepdims=True, dtype=np.float32)
        if (guide := self._guide) is None:
            return uniform, None
        observations = observations.reshape(-1, *self._variant.layout.shape)
        if guide.network.has_value and guide.value_is_reward:
            logits, values = guide.heads(observations)
            policy = np.exp(masked_log_softmax(logits, masks, PRIOR_TEMPERATURE))
        else:
            policy, values = guide.probabilities(observations, masks, PRIOR_TEMPERATURE), None
        return (policy + UNIFORM_SHARE * (uniform - policy)).astype(np.float32), values

    def _for_all_seats(self, values: np.ndarray, states: np.ndarray, movers: np.ndarray) -> np.ndarray:
        """Each seat's value, from its own observation. Of two who play for the same stake, one is enough."""
        variant, players = self._variant, self._variant.players
        if players == 2 and is_zero_sum(variant):
            return np.where(movers[:, None] == [0, 1], values[:, None], -values[:, None])
        assert self._guide
        seen = np.zeros((len(states) * players, variant.layout.size), np.float32)
        variant.kernels.observe_all(states.repeat(players), np.tile(np.arange(players), len(states)), seen)
        return self._guide.heads(seen.reshape(-1, *variant.layout.shape))[1].reshape(-1, players)
