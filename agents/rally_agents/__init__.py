"""Bots, training and the arena for the games of `rally_env`."""

import gymnasium

from rally_agents.bots import BatchBot, Bot, BotError, load_bot
from rally_env import GAMES

__all__ = ["BatchBot", "Bot", "BotError", "load_bot"]

for _game_id in GAMES.values():
    gymnasium.register(
        f"rally/{_game_id.capitalize().replace('_', '-')}",
        entry_point="rally_agents.envs:LearnerEnv",
        vector_entry_point="rally_agents.envs:make_vector_env",
        kwargs={"game": _game_id},
    )
