"""The compiled parts of asking bots for moves. They trust their arguments."""

import functools
from collections.abc import Callable

import numpy as np

from rally_env.compiler.jit import kernel, rule
from rally_env.core.chance import branch
from rally_env.core.state import Mask, Observation

NOBODY = -1
"""Stands for the holder of a seat that no player holds."""
NO_ACTION = -1
"""The action for a game that is over, or in which no player is to move."""


@functools.cache
def for_each_row(policy: Callable[[Observation, Mask], int]) -> Callable[..., None]:
    @kernel("bots")
    def choose_all(observations: Observation, masks: Mask, actions: np.ndarray) -> None:
        for row in range(len(masks)):
            actions[row] = policy(observations[row], masks[row])

    return choose_all


@kernel("bots")
def pick_best(scores: np.ndarray, masks: Mask, actions: np.ndarray) -> None:
    for row in range(len(masks)):
        actions[row] = best_action(scores[row], masks[row])


@rule
def best_action(scores: np.ndarray, mask: Mask) -> int:
    """The first legal action with the highest score."""
    best = NO_ACTION
    for action in range(len(mask)):
        if mask[action] and (best == NO_ACTION or scores[action] > scores[best]):
            best = action
    return best


@kernel("bots")
def pick_by_weight(weights: np.ndarray, seeds: np.ndarray, picks: np.ndarray) -> None:
    for row in range(len(weights)):
        picks[row] = index_by_weight(weights[row], seeds[row])


@rule
def index_by_weight(weights: np.ndarray, seed: np.uint64) -> int:
    total = so_far = 0.0
    for index in range(len(weights)):
        total += weights[index]
    mark = total * (np.int64(branch(seed, 0) >> np.uint64(12)) / 2**52)
    for index in range(len(weights)):
        so_far += weights[index]
        if so_far > mark:
            return index
    return NO_ACTION


@kernel("bots")
def are_legal(masks: Mask, actions: np.ndarray) -> bool:
    for row in range(len(masks)):
        if not (0 <= actions[row] < masks.shape[1] and masks[row, actions[row]]):
            return False
    return True


@kernel("bots")
def find_movers(to_move: np.ndarray, is_over: np.ndarray, holders: np.ndarray, movers: np.ndarray) -> int:
    """Write the player to move in each game, and return how many games wait for one."""
    count = 0
    for slot in range(len(movers)):
        movers[slot] = NOBODY if is_over[slot] else holders[slot, to_move[slot]]
        count += movers[slot] != NOBODY
    return count


@kernel("bots")
def take_seeds(
    to_move: np.ndarray, slots: np.ndarray, seat_seeds: np.ndarray, decisions: np.ndarray, seeds: np.ndarray
) -> None:
    """Write `decision_seeds` for the movers in some slots, and count those decisions."""
    for index in range(len(slots)):
        slot, seat = slots[index], to_move[slots[index]]
        seeds[index] = branch(seat_seeds[slot, seat], decisions[slot, seat])
        decisions[slot, seat] += np.uint64(1)
