"""What a plan is worth, over determinizations of what the mover cannot see."""

from typing import Any, NamedTuple

import numpy as np

from rally_agents.bots.base import act_of, observation_of
from rally_agents.bots.games.machbox.turns import Plans
from rally_agents.bots.networks.neural import NeuralBot, best_legal
from rally_env import Batch


class RolloutPolicies(NamedTuple):
    """Who plays on after a plan."""

    guide: NeuralBot
    """For the table in question. It plays the mover's seat, and gives the values."""
    rival: Any = None
    """A bot with `act`, for the other seats; by default the guide."""


def evaluate_plans(
    plans: Plans, policies: RolloutPolicies, deals: int, rounds: int, chance: np.random.Generator
) -> np.ndarray:
    """Each plan's mean reward to the mover, on the same deals.

    All seats are played on until the mover's turn `rounds` later, and there the guide gives its value.
    """
    batch = plans.games.take(plans.slots).determinize(deals, chance)
    batch.skip_forced = rounds > 0  # a turn never begins with a forced move, so none is passed over
    seat, horizon = int(batch.to_move[0]), int(batch.turns[0]) + rounds * batch.players
    moves = np.repeat([path[-1] for path in plans.paths], deals)
    totals = batch.step(moves)[0][:, seat]
    while rounds and (going := ~batch.is_over & ((batch.turns < horizon) | (batch.to_move != seat))).any():
        is_rivals = (batch.to_move != seat) & (policies.rival is not None)
        if len(slots := (going & ~is_rivals).nonzero()[0]):
            logits = policies.guide.heads(batch.observations.take(slots, axis=0))[0]
            moves[slots] = best_legal(logits, batch.masks.take(slots, axis=0))
        if len(slots := (going & is_rivals).nonzero()[0]):
            moves[slots] = _rivals_moves(policies.rival, batch, slots, chance)
        totals += batch.step(moves, going)[0][:, seat]
    totals += policies.guide.heads(batch.observe(seat))[1] * ~batch.is_over
    return totals.reshape(-1, deals).mean(axis=1)


def _rivals_moves(rival: Any, batch: Batch, slots: np.ndarray, chance: np.random.Generator) -> np.ndarray:
    seen, seeds = batch.observe(None, observation_of(rival), slots), chance.integers(2**63, size=len(slots))
    return act_of(rival, batch.variant)(seen, batch.masks.take(slots, axis=0), seeds.astype(np.uint64))
