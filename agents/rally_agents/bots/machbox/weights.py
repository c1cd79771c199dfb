"""The shipped network."""

from rally_agents.bots.shipped import Weights

WEIGHTS = Weights(("machbox_ppo",), levels={"easy": 3.0, "medium": 1.8, "hard": 0.0})
