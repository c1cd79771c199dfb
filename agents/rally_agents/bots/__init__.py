"""Players: scripted, neural and other people's."""

from rally_agents.bots.base import Analysis, BatchBot, Bot, BotError, Context
from rally_agents.bots.loading import load_bot
from rally_agents.bots.roster import register_bot

__all__ = ["Analysis", "BatchBot", "Bot", "BotError", "Context", "load_bot", "register_bot"]
