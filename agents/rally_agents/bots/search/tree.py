"""One search from one position: the tree's arrays, and the loop that grows it a batch at a time."""

import numpy as np

from rally_agents.bots.networks.neural import NeuralBot
from rally_agents.bots.search.kernels import EDGE, LEAF, NODE, ROOT, STEP, TREE, back_up, search_kernels
from rally_env import Variant, View
from rally_env.core.payoffs import is_zero_sum
from rally_env.core.relative import RELATIVE
from rally_env.core.renumbering import Renumbering

MOST_DEPTH, MOST_AT_ONCE = 128, 128
ROOT_SHARE = 1 / 16
"""So much of the budget is spread evenly over the root's actions, so that each of them gets a value."""
PLAYOUT_SHARE = 0.5
"""A value head knows only the positions that self-play reaches, so a random playout has a say as well."""
_SIGNS = np.array([[1.0, -1.0], [-1.0, 1.0]])


def bytes_a_node(variant: Variant) -> int:
    return NODE.itemsize + EDGE.itemsize * len(variant.action_names) + 8 * variant.players


class Tree:
    """Runs a search when it is made.

    Args:
        view: The mover's.
        worlds: States that agree with the view. The simulations start from each in turn.
        guide: Gives the priors and, if its value head predicts the reward, the values. Without one, all
            actions are alike at first. Without values, a new node is judged by its random playout alone.
        simulations: Each adds at most one node. There is at least one for each legal action.
        key: Decides all chance.
        is_open: Whether nothing is hidden from the mover, so that the search can be certain of an outcome.
    """

    def __init__(
        self,
        view: View,
        worlds: np.ndarray,
        guide: NeuralBot | None,
        simulations: int,
        key: np.uint64,
        is_open: bool,
    ) -> None:
        self._variant = variant = view.variant.observing(guide.observation if guide else None)
        self._guide, self._kernels = guide, search_kernels(variant.kernels)
        self._is_duel = variant.players == 2 and guide is not None and is_zero_sum(variant)
        observation, self._legal = view.observe(variant.observation)
        simulations = max(simulations, legal := int(self._legal.sum()))
        self._tree = np.array([(key, 1, 0, max(1, simulations * ROOT_SHARE // legal), is_open)], TREE)
        self._index = np.zeros(2 * simulations + 1, np.int32)
        self._nodes = np.zeros(simulations + 1, NODE)
        self._edges = np.zeros((simulations + 1, len(self._legal)), EDGE)
        self._outcomes = np.zeros((simulations + 1, variant.players))
        self._expand_root(worlds[:1], observation)
        done = 0
        while count := min(simulations - done, MOST_AT_ONCE, 8 + done // 8):
            self._simulate(worlds, count)
            done += count

    @property
    def values(self) -> np.ndarray:
        """Each action's mean reward, or its certain one; minus infinity if it is illegal."""
        edges = self._edges[ROOT]
        means = np.where(
            edges["is_solved"], edges["certain"], edges["total"] / np.maximum(edges["visits"], 1)
        )
        return np.where(self._legal, means, -np.inf)

    @property
    def weights(self) -> np.ndarray:
        """Each action's visits. A solved action outweighs all others if it is the best, and else has none."""
        edges, values = self._edges[ROOT], self.values
        weights = np.where(edges["is_solved"], 0, edges["visits"]) * self._legal
        favourite = values[weights.argmax()] if weights.any() else -np.inf
        solved = np.where(edges["is_solved"], values, -np.inf)
        if solved.max() >= favourite:
            return np.where(solved == solved.max(), edges["visits"], 0)
        return weights

    def _expand_root(self, states: np.ndarray, observation: np.ndarray) -> None:
        leaves, masks, zeros = np.zeros(1, LEAF), self._legal[None].astype(np.int8), self._outcomes[:1].copy()
        logits = self._ask_guide(states, observation[None], masks)[0]
        paths = np.empty((1, 0), STEP)
        back_up(self._nodes, self._edges, self._outcomes, leaves, paths, masks, logits, zeros, zeros)

    def _simulate(self, worlds: np.ndarray, count: int) -> None:
        variant, states = self._variant, np.empty(count, worlds.dtype)
        leaves, paths = np.empty(count, LEAF), np.empty((count, MOST_DEPTH), STEP)
        observations = np.zeros((count, variant.layout.size), np.float32)
        masks, rewards = np.empty((count, len(self._legal)), np.int8), np.empty((count, variant.players))
        tree = self._nodes, self._edges, self._outcomes
        self._kernels.descend(
            self._tree, self._index, *tree, worlds, states, leaves, paths, observations, masks, rewards
        )
        logits, values = self._ask_guide(states, observations, masks)
        judged = None if values is None else self._for_all_seats(values, states, leaves["seat"])
        self._kernels.play_out(self._tree, states, masks[0].copy(), estimates := np.empty_like(rewards))
        if judged is not None:
            estimates += (1 - PLAYOUT_SHARE) * (judged - estimates)
        back_up(*tree, leaves, paths, masks, logits, estimates, rewards)

    def _ask_guide(
        self, states: np.ndarray, observations: np.ndarray, masks: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray | None]:
        """The logits of the numbered actions, and the movers' values if there are any."""
        if (guide := self._guide) is None:
            return np.zeros(masks.shape, np.float32), None
        observations = observations.reshape(-1, *self._variant.layout.shape)
        if guide.network.has_value and guide.value_is_reward:
            logits, values = guide.heads(observations)
        else:
            logits, values = guide.network.logits(observations), None
        if guide.actions == RELATIVE:
            logits = Renumbering(self._variant, states, masks).in_numbered_order(logits)
        return np.ascontiguousarray(logits, np.float32), values

    def _for_all_seats(self, values: np.ndarray, states: np.ndarray, movers: np.ndarray) -> np.ndarray:
        """Each seat's value, from its own observation. In a duel, the mover's tells the other's too."""
        variant, players = self._variant, self._variant.players
        if self._is_duel:
            return values[:, None] * _SIGNS[movers]
        assert self._guide
        seen = np.zeros((len(states) * players, variant.layout.size), np.float32)
        variant.kernels.observe_all(states.repeat(players), np.tile(np.arange(players), len(states)), seen)
        return self._guide.heads(seen.reshape(-1, *variant.layout.shape))[1].reshape(-1, players)
