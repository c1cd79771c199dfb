"""Rabbit Rally's bots, weights, JavaScript and board."""

from rally_agents.bots.games.offer import Offer
from rally_agents.bots.games.rabbit.continuous import Rounded
from rally_agents.bots.games.rabbit.greedy import Greedy
from rally_agents.bots.games.rabbit.javascript import PORT
from rally_agents.bots.games.rabbit.levels import pick
from rally_agents.bots.games.rabbit.optimum import least_turns
from rally_agents.bots.games.rabbit.search import Search
from rally_agents.bots.games.rabbit.solver import Solver

OFFER = Offer(
    bots={"greedy": Greedy, "solver": Solver, "search": Search}, pick=pick, port=PORT, continuous=Rounded
)

__all__ = ["Search", "least_turns"]
