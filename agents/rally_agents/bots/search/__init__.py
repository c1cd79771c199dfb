"""A search that plays any game which can be determinized."""

from rally_agents.bots.search.bot import TreeSearch

__all__ = ["TreeSearch"]
