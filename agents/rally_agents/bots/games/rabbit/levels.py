"""The levels, which are one shipped network at three temperatures."""

from rally_agents.bots.networks.shipped import Pick
from rally_env import Variant

TEMPERATURES = {"easy": 5.8, "medium": 3.7, "hard": 0.0}


def pick(level: str, variant: Variant) -> Pick:
    return Pick("rabbit_ppo_local", TEMPERATURES[level])
