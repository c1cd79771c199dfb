"""Bots written for Machbox Rally."""

from rally_agents.bots.machbox.greedy import Greedy
from rally_agents.bots.machbox.search import Search
from rally_agents.bots.machbox.weights import WEIGHTS, Driver

BOTS = {"greedy": Greedy, "search": Search}
SHIPPED = Driver

__all__ = ["BOTS", "WEIGHTS", "Search"]
