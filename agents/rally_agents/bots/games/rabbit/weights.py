"""The shipped networks."""

import numpy as np

from rally_agents.bots.networks.shipped import Shipped, Weights
from rally_env import Variant
from rally_env.compiler.intrinsics import record_at
from rally_env.compiler.jit import kernel, rule
from rally_env.core.registry import AnyGame
from rally_env.core.state import Observation
from rally_env.games.rabbit.observation import OBSTACLE_FIELDS, OBSTACLES_START, OWN_FIELDS
from rally_env.games.rabbit.options import Options

FARTHEST = 160
"""The greatest distance that the networks were trained on."""


def _pick(observations: Observation) -> np.ndarray:
    picks = np.empty(len(observations), np.int64)
    _pick_all(np.ascontiguousarray(observations, np.float32), picks)
    return picks


@kernel("rabbit")
def _pick_all(observations: Observation, picks: np.ndarray) -> None:
    for row in range(len(observations)):
        picks[row] = network_for(observations[row])


@rule
def network_for(observation: Observation) -> int:
    """The index in WEIGHTS of the network for the rules that an observation shows."""
    has_obstacles = record_at(observation, OBSTACLES_START, OBSTACLE_FIELDS).near > 0
    return int(record_at(observation, 0, OWN_FIELDS).risk > 0) + 2 * has_obstacles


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


def shipped(level: str, game: AnyGame) -> Shipped:
    return Shipped(WEIGHTS, WEIGHTS.levels[level])
