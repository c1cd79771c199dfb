"""The shipped networks that play as the levels."""

from rally_agents.bots.networks.shipped import Pick
from rally_env import Variant
from rally_env.games.rabbit.options import Options

TEMPERATURES = {"easy": 5.5, "medium": 3.5, "hard": 0.0}
FARTHEST = 200
"""Four networks know the usual planks, and lakes up to this long. A fifth plays everywhere else."""


def pick(level: str, variant: Variant) -> Pick:
    rules = variant.options
    if rules.planks != Options().planks or rules.distance > FARTHEST:
        return Pick("rabbit_ppo_relative", TEMPERATURES[level])
    return Pick(
        "rabbit_ppo" + "_risk" * rules.risk + "_obstacles" * bool(rules.random_obstacles), TEMPERATURES[level]
    )
