"""Bots written for Rabbit Rally."""

from rally_agents.bots.games.rabbit.continuous import Rounded
from rally_agents.bots.games.rabbit.greedy import Greedy
from rally_agents.bots.games.rabbit.javascript import PORT
from rally_agents.bots.games.rabbit.optimum import least_turns
from rally_agents.bots.games.rabbit.search import Search
from rally_agents.bots.games.rabbit.solver import Solver
from rally_agents.bots.games.rabbit.weights import WEIGHTS, shipped

BOTS = {"greedy": Greedy, "solver": Solver, "search": Search}
CONTINUOUS, SHIPPED = Rounded, shipped

__all__ = ["BOTS", "CONTINUOUS", "PORT", "WEIGHTS", "Search", "least_turns"]
