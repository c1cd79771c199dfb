"""One search from one position: the tree's arrays, and the loop that grows it a batch at a time."""

import numpy as np

from rally_agents.bots.networks.neural import NeuralBot
from rally_agents.bots.search.judge import Judge
from rally_agents.bots.search.kernels import search_kernels
from rally_agents.bots.search.nodes import EDGE, LEAF, NODE, ROOT, STEP, TREE, back_up
from rally_env import Variant, View
from rally_env.core.chance import derive
from rally_env.core.state import MOST_MOVES

MOST_DEPTH, MOST_AT_ONCE = 128, 128
ROOT_SHARE = 1 / 16
"""So much of the budget is spread evenly over the root's actions, so that each of them gets a value."""
SPREAD_PLAYOUTS = 32
LEVEL, SETTLED = 0.01, 0.2
"""In units of the rewards' spread: how near two means are level, and how little a settled result varies."""
FOR_RIVALS = 0.5
"""The share of the simulations that the rivals may learn from."""
CAUTION = 0.3
"""The worlds take every secret move as equally likely, and a guide has learnt better. So in a game that has
such moves the rivals keep to the guide, and so does a searcher from whom anything is hidden, unless it would
gain so much of the rewards' spread."""


def bytes_a_node(variant: Variant) -> int:
    return NODE.itemsize + EDGE.itemsize * len(variant.action_names) + 8 * variant.players


class Tree:
    """Runs a search when it is made.

    Args:
        view: The mover's.
        worlds: States that agree with the view. The simulations start from each in turn.
        guide: As `Judge` takes it.
        simulations: Each adds at most one node. There is at least one for each legal action.
        key: Decides all chance.
    """

    def __init__(
        self, view: View, worlds: np.ndarray, guide: NeuralBot | None, simulations: int, key: np.uint64
    ) -> None:
        self._variant = variant = view.variant.observing(guide.observation if guide else None)
        self._worlds, self._judge = worlds, Judge(variant, guide)
        self._is_open = _are_alike(worlds)
        self._defers = guide is not None and variant.engine.has_secret_moves
        self._descend = search_kernels(variant.kernels, variant.engine.resample).descend
        observation, mask = view.observe(variant.observation)
        self._legal = mask.astype(np.int8)
        self._simulations, self._spread = max(simulations, int(mask.sum())), self._spread_of_rewards(key)
        self._words = np.zeros(-(-worlds.itemsize // 8), np.uint64)
        self._spare = np.ndarray(1, worlds.dtype, self._words.data)
        self._opinion = self._judge.ask_guide(worlds[:1], observation[None], self._legal[None])
        self._root = self._grow(key, MOST_MOVES)
        self._seek_nearer_wins(key)

    @property
    def values(self) -> np.ndarray:
        """Each action's mean reward, or its certain one; minus infinity if it is illegal."""
        return np.where(self._legal, self._certain_or_mean("certain", "total"), -np.inf)

    @property
    def weights(self) -> np.ndarray:
        """Each action's visits, unless the result is proven or settled. Then only the best have any: those
        with the nearest win or the latest loss."""
        edges, values = self._root, self.values
        visits = np.where(edges["is_solved"], 0, edges["visits"])
        favourite = np.lexsort((values, visits))[-1]
        certain = np.where(edges["is_solved"], values, -np.inf).max()
        if self._wins(edges).any() or certain > values[favourite] or not visits.any():
            are_best = edges["is_solved"] & (values == certain)
        elif self._deviations[favourite] < SETTLED * self._spread:
            are_best = values >= values[favourite] - np.where(edges["is_solved"], 0, LEVEL * self._spread)
        else:
            usual = edges["policy"].argmax()
            is_doubtful = not self._is_open and values[favourite] - values[usual] < CAUTION * self._spread
            return visits * (np.arange(len(visits)) == usual) if self._defers and is_doubtful else visits
        hastes = np.where(are_best, self._certain_or_mean("certain_haste", "haste"), -np.inf)
        return np.where(hastes == hastes.max(), edges["visits"], 0)

    @property
    def best(self) -> int:
        """Of the actions with the most weight, the one that did best in its simulations."""
        edges = self._root
        return int(np.lexsort((edges["total"] / np.maximum(edges["visits"], 1), self.weights))[-1])

    @property
    def _deviations(self) -> np.ndarray:
        edges = self._root
        squares, means = (edges[name] / np.maximum(edges["visits"], 1) for name in ("squares", "total"))
        return np.sqrt(np.maximum(squares - means**2, 0))

    def _certain_or_mean(self, certain: str, total: str) -> np.ndarray:
        edges = self._root
        return np.where(edges["is_solved"], edges[certain], edges[total] / np.maximum(edges["visits"], 1))

    def _spread_of_rewards(self, key: np.uint64) -> float:
        """The standard deviation of the rewards of random playouts. A game's range may be far wider."""
        leaves, rewards = np.zeros(SPREAD_PLAYOUTS, LEAF), np.zeros((SPREAD_PLAYOUTS, self._variant.players))
        states = self._worlds[np.arange(SPREAD_PLAYOUTS) % len(self._worlds)]
        leaves["rng"], states["rng"] = (derive(key, each, np.arange(SPREAD_PLAYOUTS)) for each in (1, 2))
        self._judge.play_out(states, leaves, rewards)
        least, most = self._variant.reward_range
        return float(rewards.std()) if np.ptp(rewards) else (most - least) / 2

    def _seek_nearer_wins(self, key: np.uint64) -> None:
        """The first proof of a win need not be the shortest. So search again, for one that is shorter."""
        while (wins := self._wins(self._root)).any():
            horizon = -int(self._root["certain_haste"][wins].max()) - 1
            if horizon < 2 or not (wins := self._wins(root := self._grow(key, horizon))).any():
                break
            self._root[wins] = root[wins]

    def _wins(self, edges: np.ndarray) -> np.ndarray:
        return edges["is_solved"] & (edges["certain"] >= self._variant.reward_range.most)

    def _grow(self, key: np.uint64, horizon: int) -> np.ndarray:
        """Grow a new tree, and return its root's edges."""
        variant, simulations, (logits, values) = self._variant, self._simulations, self._opinion
        least = max(1, simulations * ROOT_SHARE // self._legal.sum())
        limits = *variant.reward_range, horizon, 0 if self._defers else FOR_RIVALS
        self._tree = np.array([(key, ~key, 1, least, self._spread, *limits)], TREE)
        self._index = np.zeros(2 * simulations + 1, np.int32)
        self._nodes = np.zeros(simulations + 1, NODE)
        self._edges = np.zeros((simulations + 1, len(self._legal)), EDGE)
        self._outcomes = np.zeros((simulations + 1, variant.players))
        self._nodes["is_open"][ROOT] = self._is_open
        root = np.zeros(1, LEAF), np.empty((1, 0), STEP), self._legal[None], logits
        back_up(self._tree, *self._arrays, *root, np.full((1, variant.players), values[0], float))
        done = 0
        while (count := min(simulations - done, MOST_AT_ONCE, 8 + done // 8)) and self._nodes[ROOT].unsolved:
            self._simulate(count)
            done += count
        return self._edges[ROOT].copy()

    @property
    def _arrays(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        return self._nodes, self._edges, self._outcomes

    def _simulate(self, count: int) -> None:
        variant, states = self._variant, np.empty(count, self._worlds.dtype)
        leaves, paths = np.empty(count, LEAF), np.empty((count, MOST_DEPTH), STEP)
        observations = np.zeros((count, variant.layout.size), np.float32)
        masks, rewards = np.empty((count, len(self._legal)), np.int8), np.empty((count, variant.players))
        root = self._worlds, self._legal, self._spare, self._words
        self._descend(
            self._tree, self._index, *self._arrays, *root, states, leaves, paths, observations, masks, rewards
        )
        is_wanted = np.zeros(rewards.shape, bool)
        rows, depths = np.nonzero(np.arange(leaves["depth"].max()) < leaves["depth"][:, None])
        is_wanted[rows, paths["seat"][rows, depths]] = is_wanted[np.arange(count), leaves["seat"]] = True
        are_open = self._nodes["is_open"][leaves["node"]]
        logits = self._judge.estimate(states, leaves, are_open, is_wanted, observations, masks, rewards)
        back_up(self._tree, *self._arrays, leaves, paths, masks, logits, rewards)


def _are_alike(worlds: np.ndarray) -> bool:
    fields = set(worlds.dtype.names or ()) - {"rng"}
    return all((worlds[name] == worlds[name][:1]).all() for name in fields)
