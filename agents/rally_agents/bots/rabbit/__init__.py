"""Bots written for Rabbit Rally."""

from rally_agents.bots.rabbit.continuous import Rounded
from rally_agents.bots.rabbit.greedy import Greedy
from rally_agents.bots.rabbit.optimum import least_turns
from rally_agents.bots.rabbit.search import Search
from rally_agents.bots.rabbit.solver import Solver
from rally_agents.bots.rabbit.weights import WEIGHTS, shipped

BOTS = {"greedy": Greedy, "solver": Solver, "search": Search}
CONTINUOUS, SHIPPED = Rounded, shipped

__all__ = ["BOTS", "CONTINUOUS", "WEIGHTS", "Search", "least_turns"]
