"""The reward that makes Rabbit's `ppo`."""

import numpy as np

from rally_agents.rewards import Step
from rally_env.games.rabbit import actions

TURN_COST = 0.1


def brisk(step: Step) -> np.ndarray:
    """Rewards the win, and each turn by how far it goes beyond the mean of those in the other games.

    Over a game that adds up to a cost for each turn. On a long lake the win is too far off to teach haste.
    """
    games = np.flatnonzero((step.actions == actions.CALL) | (step.actions >= actions.AIM))
    if (gains := step.gains[games, step.movers[games]]).any():
        step.rewards[games, step.movers[games]] += TURN_COST * (gains - gains.mean()) / np.abs(gains).mean()
    return step.rewards
