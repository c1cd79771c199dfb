"""The shipped networks."""

import numpy as np

from rally_agents.bots.shipped import Weights
from rally_env import Variant
from rally_env.games.rabbit.layout import OBSTACLE, OWN
from rally_env.games.rabbit.observation import OBSTACLES_START
from rally_env.games.rabbit.options import Options
from rally_env.state import Observation

FARTHEST = 160
"""The greatest distance in their training."""


def _pick(observations: Observation) -> np.ndarray:
    has_obstacles = OBSTACLE.read(observations, OBSTACLES_START)["near"] > 0
    return (OWN.read(observations)["risk"] > 0) + 2 * has_obstacles


def _misfit(variant: Variant) -> str | None:
    if variant.options.planks != Options().planks:
        return "they know only the usual planks"
    return f"they know distances up to {FARTHEST}" if variant.options.distance > FARTHEST else None


WEIGHTS = Weights(
    ("rabbit_ppo", "rabbit_ppo_risk", "rabbit_ppo_obstacles", "rabbit_ppo_risk_obstacles"),
    levels={"easy": 5.5, "medium": 3.5, "hard": 0.0},
    pick=_pick,
    misfit=_misfit,
)
