"""Generalised advantage estimation for seats that take turns."""

import numpy as np


def seat_advantages(
    movers: np.ndarray,
    values: np.ndarray,
    rewards: np.ndarray,
    discounts: np.ndarray,
    last_values: np.ndarray,
    gamma: float,
    gae_lambda: float | np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Return the advantage of each decision, and each seat's first return.

    `movers`, `values` and `discounts` are steps × games; `rewards` is steps × games × players;
    `last_values` is games × players, each from that seat's own observation after the last step. All but
    `movers` may have one more axis, for several kinds of reward at once.

    A decision earns all that its seat is paid until that seat decides again, however many moves the others
    make meanwhile. `gamma` applies once between a seat's decisions. A step's discount applies to all that
    comes after it, and is 0 if it ends the game.
    """
    games = np.arange(movers.shape[1])
    advantages = np.empty_like(values)
    ahead = gamma * last_values  # for each seat: the discounted λ-return from this step on
    for step in reversed(range(len(movers))):
        ahead *= discounts[step, :, None]
        ahead += rewards[step]
        advantages[step] = ahead[games, movers[step]] - values[step]
        ahead[games, movers[step]] = gamma * (values[step] + gae_lambda * advantages[step])
    return advantages, ahead
