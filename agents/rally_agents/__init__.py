"""Bots, training and the arena for the games of `rally_env`."""

from rally_agents.bots import BatchBot, Bot, BotError, load_bot

__all__ = ["BatchBot", "Bot", "BotError", "load_bot"]
