"""Players: scripted, neural and other people's."""

from rally_agents.bots.analysis import Analysis
from rally_agents.bots.base import BatchBot, Bot, Context
from rally_agents.bots.errors import BotError
from rally_agents.bots.loading import load_bot, load_player
from rally_agents.bots.player import Player
from rally_agents.bots.roster import register_bot
from rally_agents.bots.runner import Runner
from rally_agents.bots.search import TreeSearch

__all__ = [
    "Analysis",
    "BatchBot",
    "Bot",
    "BotError",
    "Context",
    "Player",
    "Runner",
    "TreeSearch",
    "load_bot",
    "load_player",
    "register_bot",
]
