"""Machbox Rally's bots, weights, rewards for training, JavaScript and board."""

from rally_agents.bots.games.machbox.greedy import Greedy
from rally_agents.bots.games.machbox.javascript import PORT
from rally_agents.bots.games.machbox.levels import pick
from rally_agents.bots.games.machbox.search import Search
from rally_agents.bots.games.offer import Offer

OFFER = Offer(bots={"greedy": Greedy, "search": Search}, pick=pick, port=PORT)

__all__ = ["Search"]
