"""Players: scripted, neural and other people's."""

from rally_agents.bots.base import BatchBot, Bot, BotError
from rally_agents.bots.loading import load_bot
from rally_agents.bots.roster import register_bot

__all__ = ["BatchBot", "Bot", "BotError", "load_bot", "register_bot"]
