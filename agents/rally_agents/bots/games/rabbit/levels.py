"""The levels, which are one shipped network at three temperatures."""

from rally_agents.bots.networks.shipped import Pick
from rally_env import Variant

TEMPERATURES = {"easy": 5.3, "medium": 3.4, "hard": 0.0}


def pick(level: str, variant: Variant) -> Pick:
    return Pick("rabbit_ppo_local", TEMPERATURES[level])
