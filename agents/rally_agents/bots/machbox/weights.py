"""The shipped network."""

from rally_agents.bots.shipped import Weights

WEIGHTS = Weights(("machbox_ppo",), levels={"easy": 6.0, "medium": 3.5, "hard": 0.0})
