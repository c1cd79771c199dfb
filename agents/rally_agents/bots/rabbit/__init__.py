"""Bots written for Rabbit Rally."""

from rally_agents.bots.rabbit.greedy import Greedy
from rally_agents.bots.rabbit.optimum import least_turns
from rally_agents.bots.rabbit.solver import Solver

BOTS = {"greedy": Greedy, "solver": Solver}

__all__ = ["BOTS", "least_turns"]
