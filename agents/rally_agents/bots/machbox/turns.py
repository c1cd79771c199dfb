"""The ways in which the mover could play out its turn: a beam search, led by the policy."""

from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from rally_agents.bots.network import Network
from rally_env import Batch, Variant
from rally_env.games.machbox import actions
from rally_env.games.machbox.state import STATE
from rally_env.kernels import PASS
from rally_env.state import Status

VALUE_WEIGHT = 10.0
"""In the beam, a whole point of reward counts as much as this much log-probability."""
LEAST_LOG_CHANCE = -12.0
_MEETS_CHANCE = [actions.END_TURN, *range(actions.STEAL, actions.DRIVE)]


def _bytes_of(*fields: str) -> np.ndarray:
    layout: Any = STATE.fields
    spans = (layout[field] for field in fields)
    return np.concatenate([start + np.arange(dtype.itemsize) for dtype, start, *_ in spans])


# Turns that differ only in the order of their cards agree in these.
_TELLING = _bytes_of(
    "step",
    "forward_used",
    "driven",
    "nitro",
    "placing",
    "placing_lane",
    "sand_owed",
    "car_count",
    "cars",
    "hands",
)
_MIXER = np.random.default_rng(0).integers(2**63, size=len(_TELLING), dtype=np.uint64)


class Plans(NamedTuple):
    """Each plan runs to the end of the turn or through a steal, and stops short of that last action."""

    states: np.ndarray
    last_actions: np.ndarray
    paths: list[tuple[int, ...]]  # with the last action
    log_chances: np.ndarray  # that the policy would play it, in any order
    values: np.ndarray  # before the last action

    def best(self, scores: np.ndarray, count: int) -> tuple["Plans", np.ndarray]:
        rows = np.argsort(-scores, kind="stable")[:count]
        paths = [self.paths[row] for row in rows]
        return Plans(
            self.states.take(rows), self.last_actions[rows], paths, self.log_chances[rows], self.values[rows]
        ), rows


def find_plans(variant: Variant, start: np.ndarray, network: Network, width: int) -> Plans | tuple[int, ...]:
    """The plans that the beam reaches from an array of one state; or the path to a win, if it finds one."""
    batch, rows = Batch._from_states(variant, start.copy()), np.zeros(1, int)
    batch._run(np.array([PASS]), autoreset=False)
    paths: list[tuple[int, ...]] = [()]
    log_chances, found = np.zeros(1), []
    while True:
        states, legal = batch._states.take(rows), batch.masks[rows].astype(bool)
        logits, values = network.heads(batch.observations[rows])
        onward = log_chances[:, None] + np.maximum(_log_softmax(logits, legal), LEAST_LOG_CHANCE)
        parents, lasts = np.nonzero(legal[:, _MEETS_CHANCE])
        lasts = np.take(_MEETS_CHANCE, lasts)
        ends = [(*paths[parent], last) for parent, last in zip(parents.tolist(), lasts.tolist(), strict=True)]
        found.append(Plans(states.take(parents), lasts, ends, onward[parents, lasts], values[parents]))
        legal[:, _MEETS_CHANCE] = False
        parents, moves = np.nonzero(legal)
        if not len(moves):
            return _joined(found)
        promise = onward[parents, moves] + VALUE_WEIGHT * values[parents]
        kept = np.argsort(-promise, kind="stable")[: 2 * width]
        parents, moves = parents[kept], moves[kept]
        batch = Batch._from_states(variant, states.take(parents))
        if (won := batch._run(moves, autoreset=False)[1] == Status.FINISHED.value).any():
            return (*paths[parents[won.argmax()]], int(moves[won.argmax()]))
        rows, log_chances = _merged(batch._states, onward[parents, moves], width)
        paths = [
            (*paths[parent], move)
            for parent, move in zip(parents[rows].tolist(), moves[rows].tolist(), strict=True)
        ]


def _joined(parts: list[Plans]) -> Plans:
    states, lasts, paths, log_chances, values = zip(*parts, strict=True)
    join = np.concatenate
    records = join([each.view(np.uint8) for each in states]).view(STATE)  # field by field is far slower
    return Plans(records, join(lasts), list(chain(*paths)), join(log_chances), join(values))


def _merged(states: np.ndarray, log_chances: np.ndarray, width: int) -> tuple[np.ndarray, np.ndarray]:
    """The first `width` distinct states, each with the chances of all its transpositions."""
    keys = states.view(np.uint8).reshape(len(states), -1)[:, _TELLING] @ _MIXER
    _, firsts, groups = np.unique(keys, return_index=True, return_inverse=True)
    kept = np.argsort(firsts)[:width]
    return firsts[kept], np.log(np.bincount(groups, np.exp(log_chances))[kept])


def _log_softmax(logits: np.ndarray, legal: np.ndarray) -> np.ndarray:
    logits = np.where(legal, logits, -np.inf)
    logits -= logits.max(axis=1, keepdims=True)
    return logits - np.log(np.exp(logits).sum(axis=1, keepdims=True))
