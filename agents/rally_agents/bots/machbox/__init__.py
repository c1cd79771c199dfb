"""Bots written for Machbox Rally."""

from rally_agents.bots.machbox.greedy import Greedy

BOTS = {"greedy": Greedy}
