"""The ways in which the mover could play out its turn: a beam search, led by the policy."""

import functools
from itertools import accumulate, chain
from typing import NamedTuple, Self

import numpy as np

from rally_agents.bots.base import masked_softmax
from rally_agents.bots.networks.neural import NeuralBot
from rally_env import Batch
from rally_env.core.relative import RELATIVE
from rally_env.games.machbox import actions

VALUE_WEIGHT = 10.0
"""In the beam, a whole point of reward counts as much as this much log-probability."""
LEAST_CHANCE = np.exp(-12)
_MEETS_CHANCE = np.array([actions.END_TURN, *range(actions.STEAL, actions.DRIVE)])


class Plans(NamedTuple):
    """Sequences of actions that end the turn or make a steal, with the games just before that last action."""

    games: Batch
    slots: np.ndarray  # where in `games` each one stops
    paths: list[tuple[int, ...]]  # with the last action
    log_chances: np.ndarray  # that the policy would play it, in any order
    values: np.ndarray  # before the last action

    @classmethod
    def joined(cls, parts: list[Self]) -> Self:
        games, slots, paths, log_chances, values = zip(*parts, strict=True)
        starts, join = accumulate(map(len, games), initial=0), np.concatenate
        slots_in_all = join([start + each for start, each in zip(starts, slots, strict=False)])
        together = Batch.from_games(games, autoreset=False)
        return cls(together, slots_in_all, list(chain(*paths)), join(log_chances), join(values))

    def best(self, scores: np.ndarray, count: int) -> tuple["Plans", np.ndarray]:
        rows = np.argsort(-scores, kind="stable")[:count]
        paths = [self.paths[row] for row in rows]
        return Plans(self.games, self.slots[rows], paths, self.log_chances[rows], self.values[rows]), rows


def find_plans(start: Batch, network: NeuralBot, width: int, first: int | None = None) -> Plans:
    """The plans that the beam reaches from a batch of one game, or only one if that wins.

    With `first`, they all begin with that action.
    """
    batch, log_chances, found = start, np.zeros(1), []
    paths: list[tuple[int, ...]] = [()]
    while True:
        legal, (logits, values) = batch.masks.astype(bool), network.heads(batch.observations)
        if network.actions == RELATIVE:
            logits = batch.renumbered(np.arange(len(batch))).in_numbered_order(logits)
        onward = log_chances[:, None] + np.log(np.maximum(masked_softmax(logits, legal, 1), LEAST_CHANCE))
        if first is not None and batch is start:
            legal &= np.arange(legal.shape[1]) == first
        parents, lasts = legal[:, _MEETS_CHANCE].nonzero()
        lasts = _MEETS_CHANCE[lasts]
        found.append(
            Plans(batch, parents, _longer(paths, parents, lasts), onward[parents, lasts], values[parents])
        )
        legal[:, _MEETS_CHANCE] = False
        parents, moves = legal.nonzero()
        if not len(moves):
            return Plans.joined(found)
        promise = onward[parents, moves] + VALUE_WEIGHT * values[parents]
        kept = np.argsort(-promise, kind="stable")[: 2 * width]
        parents, moves = parents[kept], moves[kept]
        children = batch.take(parents)
        if len(wins := children.step(moves)[1].nonzero()[0][:1]):
            return Plans(
                batch, parents[wins], _longer(paths, parents[wins], moves[wins]), np.zeros(1), np.ones(1)
            )
        rows, log_chances = _merged(children, onward[parents, moves], width)
        batch, paths = children.take(rows), _longer(paths, parents[rows], moves[rows])


def _longer(paths: list[tuple[int, ...]], parents: np.ndarray, moves: np.ndarray) -> list[tuple[int, ...]]:
    return [(*paths[parent], move) for parent, move in zip(parents.tolist(), moves.tolist(), strict=True)]


def _merged(games: Batch, log_chances: np.ndarray, width: int) -> tuple[np.ndarray, np.ndarray]:
    """The first `width` distinct games, each with the chances of all its transpositions.

    Turns that differ only in the order of their cards have the same `raw` observation.
    """
    known = games.observe(observation="raw").view(np.uint32)
    _, firsts, groups = np.unique(known @ _mixer(known.shape[1]), return_index=True, return_inverse=True)
    kept = np.argsort(firsts)[:width]
    return firsts[kept], np.log(np.bincount(groups, np.exp(log_chances))[kept])


@functools.cache
def _mixer(size: int) -> np.ndarray:
    return np.random.default_rng(0).integers(2**63, size=size, dtype=np.uint64)
