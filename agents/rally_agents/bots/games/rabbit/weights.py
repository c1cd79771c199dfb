"""The shipped networks."""

import numpy as np

from rally_agents.bots.networks.shipped import Shipped, Weights
from rally_env.compiler.intrinsics import record_at
from rally_env.compiler.jit import kernel, rule
from rally_env.core.registry import AnyGame
from rally_env.core.state import Observation
from rally_env.games.rabbit.layout import LONG, SHORT
from rally_env.games.rabbit.observation import OBSTACLE_FIELDS, OBSTACLES_START, OWN_FIELDS
from rally_env.games.rabbit.options import PLANKS, Options

FARTHEST = 200
"""The first four networks know the usual planks, and an island that looks up to this far away."""
ANY_TABLE = 4
"""The index of the network that plays everywhere else."""
_USUAL_PLANKS = np.array(Options().planks, np.float32) / SHORT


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
    own = record_at(observation, 0, OWN_FIELDS)
    for index in range(PLANKS):
        if own.planks[index] != _USUAL_PLANKS[index]:
            return ANY_TABLE
    if own.island * LONG > FARTHEST:
        return ANY_TABLE
    return int(own.risk > 0) + 2 * (record_at(observation, OBSTACLES_START, OBSTACLE_FIELDS).near > 0)


WEIGHTS = Weights(
    (
        "rabbit_ppo",
        "rabbit_ppo_risk",
        "rabbit_ppo_obstacles",
        "rabbit_ppo_risk_obstacles",
        "rabbit_ppo_relative",
    ),
    levels={"easy": 5.5, "medium": 3.5, "hard": 0.0},
    pick=_pick,
)


def shipped(level: str, game: AnyGame) -> Shipped:
    """A level, or else the network in the file of that name."""
    return (
        Shipped(WEIGHTS, WEIGHTS.levels[level]) if level in WEIGHTS.levels else Shipped(Weights((level,), {}))
    )
