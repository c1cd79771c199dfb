"""The compiled parts of asking bots for moves. They trust their arguments."""

import numpy as np

from rally_env.compiler.jit import kernel, rule
from rally_env.core.chance import branch
from rally_env.core.state import Mask

NOBODY = -1
"""In place of a bot, for a seat that none holds."""
NO_ACTION = -1
"""What `act` answers for a game that is over, among others that are not."""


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
def find_movers(slots: np.ndarray, holders: np.ndarray, movers: np.ndarray) -> int:
    """The bot to move in each game. Returns how many games wait for one."""
    count = 0
    for game in range(len(slots)):
        movers[game] = NOBODY if slots[game].is_over else holders[game, slots[game].to_move]
        count += movers[game] != NOBODY
    return count


@kernel("bots")
def seed_decisions(
    slots: np.ndarray, games: np.ndarray, seat_seeds: np.ndarray, decisions: np.ndarray, seeds: np.ndarray
) -> None:
    """`decision_seeds` for the movers of some games."""
    for index in range(len(games)):
        game, seat = games[index], slots[games[index]].to_move
        seeds[index] = branch(seat_seeds[game, seat], decisions[game, seat])


@kernel("bots")
def count_decisions(slots: np.ndarray, games: np.ndarray, decisions: np.ndarray) -> None:
    for index in range(len(games)):
        decisions[games[index], slots[games[index]].to_move] += np.uint64(1)
