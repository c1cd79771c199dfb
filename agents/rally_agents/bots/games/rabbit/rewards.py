"""The reward that makes Rabbit's `ppo`."""

import numpy as np

from rally_agents.rewards import Step
from rally_env.games.rabbit import actions

TURN_COST = 0.1
LONG_LAKE = 20
"""In turns."""


def brisk(step: Step) -> np.ndarray:
    """Rewards the win and, on a long lake, each turn by how far it goes beyond those of the other games.

    Over a game that adds up to a cost for each turn. The win is too far off there to teach it alone.
    """
    games = np.flatnonzero((step.actions == actions.CALL) | (step.actions >= actions.AIM))
    gains = step.gains[games, step.movers[games]]
    if gains.any() and (usual := np.abs(gains).mean()) < 1 / LONG_LAKE:
        step.rewards[games, step.movers[games]] += TURN_COST * (gains - gains.mean()) / usual
    return step.rewards
