"""What a plan is worth, over determinizations of what the mover cannot see."""

import numpy as np

from rally_agents.bots.botfile import AnyNetwork
from rally_agents.bots.machbox.turns import Plans
from rally_agents.bots.neural import best_legal


def worth(
    plans: Plans, network: AnyNetwork, deals: int, rounds: int, chance: np.random.Generator
) -> np.ndarray:
    """Each plan's mean reward to the mover, on the same deals.

    The network plays all seats on until the mover's turn `rounds` later, and there it gives its value.
    """
    batch = plans.games.take(plans.slots).determinize(deals, chance)
    batch.skip_forced = rounds > 0  # a turn never begins with a forced move, so none is passed over
    seat, horizon = int(batch.to_move[0]), int(batch.turns[0]) + rounds * batch.players
    moves = np.repeat([path[-1] for path in plans.paths], deals)
    totals = batch.step(moves)[0][:, seat]
    while rounds and (going := ~batch.is_over & ((batch.turns < horizon) | (batch.to_move != seat))).any():
        slots = going.nonzero()[0]
        logits = network.logits(batch.observations.take(slots, axis=0))
        moves[slots] = best_legal(logits, batch.masks.take(slots, axis=0))
        totals += batch.step(moves, going)[0][:, seat]
    totals += network.heads(batch.observe(seat))[1] * ~batch.is_over
    return totals.reshape(-1, deals).mean(axis=1)
