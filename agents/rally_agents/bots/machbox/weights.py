"""The shipped network."""

from rally_agents.bots.shipped import Weights

WEIGHTS = Weights(("machbox_ppo",), levels={"easy": 8.0, "medium": 5.5, "hard": 0.0})
