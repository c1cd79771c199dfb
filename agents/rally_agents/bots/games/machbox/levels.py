"""The shipped networks that play as the levels."""

from rally_agents.bots.networks.shipped import Pick, Shipped
from rally_env import Variant

NETWORKS = {
    "easy": "machbox_v1_easy_local",
    "medium": "machbox_v1_medium_local",
    "hard": "machbox_v1_ppo_local",
}
TEMPERATURES_IN_V0 = {"easy": 8.0, "medium": 5.5, "hard": 0.0}


def pick(level: str, variant: Variant) -> Pick:
    """`machbox_v0` has a network of its own, for its usual road."""
    if variant.engine.version == 0 and Shipped("machbox_ppo").fits(variant):
        return Pick("machbox_ppo", TEMPERATURES_IN_V0[level])
    return Pick(NETWORKS[level])
