"""Generalised advantage estimation along each seat's own decisions."""

import numpy as np


def seat_advantages(
    movers: np.ndarray,
    values: np.ndarray,
    rewards: np.ndarray,
    ended: np.ndarray,
    last_values: np.ndarray,
    gamma: float,
    gae_lambda: float,
) -> tuple[np.ndarray, np.ndarray]:
    """The advantage of each decision, and each seat's return from the start of the rollout.

    `movers`, `values` and `ended` are steps × games; `rewards` is steps × games × players;
    `last_values` is games × players, each from that seat's own observation after the last step.

    A decision earns all that its seat is paid until that seat decides again, however many moves
    the others make meanwhile. `gamma` applies once between a seat's decisions.
    """
    games = np.arange(movers.shape[1])
    advantages = np.empty_like(values)
    ahead = gamma * last_values  # for each seat: the discounted λ-return from this step on
    for step in reversed(range(len(movers))):
        ahead = rewards[step] + ahead * ~ended[step, :, None]
        advantages[step] = ahead[games, movers[step]] - values[step]
        ahead[games, movers[step]] = gamma * (values[step] + gae_lambda * advantages[step])
    return advantages, ahead
