"""Bots written for Machbox Rally."""

from rally_agents.bots.games.machbox.greedy import Greedy
from rally_agents.bots.games.machbox.javascript import PORT
from rally_agents.bots.games.machbox.search import Search
from rally_agents.bots.games.machbox.weights import WEIGHTS, Driver

BOTS = {"greedy": Greedy, "search": Search}
SHIPPED = Driver

__all__ = ["BOTS", "PORT", "WEIGHTS", "Search"]
