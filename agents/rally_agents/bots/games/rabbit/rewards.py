"""The rewards that make Rabbit's `ppo`."""

import numpy as np

from rally_agents.rewards import Step
from rally_env.games.rabbit import actions

LONG_LAKE = 20
"""In turns."""


def brisk(step: Step, turn_cost: float = 0.1, veering_cost: float = 0.0) -> np.ndarray:
    """Rewards the win and, on a long lake, each turn by how far it goes beyond those of the other games.

    Over a game that adds up to a cost for each turn. The win is too far off there to teach it alone.
    """
    is_turn = (step.actions == actions.CALL) | (step.actions >= actions.AIM)
    turns, veers = np.flatnonzero(is_turn), np.flatnonzero(~is_turn & (step.actions != actions.HEADING))
    gains = step.gains[turns, step.movers[turns]]
    if gains.any() and (usual := np.abs(gains).mean()) < 1 / LONG_LAKE:
        step.rewards[turns, step.movers[turns]] += turn_cost * (gains - gains.mean()) / usual
        step.rewards[veers, step.movers[veers]] -= veering_cost
    return step.rewards


def straight(step: Step) -> np.ndarray:
    """As `brisk`, but on a long lake a turn costs more, and so does any heading off the island.

    A safe aim or ten degrees lose too little of a hop to show through its luck. Over a hundred hops they lose
    the race.
    """
    return brisk(step, turn_cost=0.5, veering_cost=0.02)
