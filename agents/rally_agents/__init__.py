"""Bots, training and the arena for the games of `rally_env`."""

import gymnasium

from rally_agents.bots import Analysis, BatchBot, Bot, BotError, Context, load_bot, register_bot
from rally_agents.bots.errors import NoLegalAnswer
from rally_agents.bots.external.answers import read_move
from rally_agents.bots.external.prompts import Prompter
from rally_agents.collecting import Decisions, collect, read_dataset
from rally_agents.saving import save_bot
from rally_agents.zoo import load_game
from rally_env.core.registry import for_each_version
from rally_env.support.ids import game_id

__all__ = [
    "Analysis",
    "BatchBot",
    "Bot",
    "BotError",
    "Context",
    "Decisions",
    "NoLegalAnswer",
    "Prompter",
    "collect",
    "load_bot",
    "load_game",
    "read_dataset",
    "read_move",
    "register_bot",
    "save_bot",
]


def _register_with_gymnasium(name: str, version: int) -> None:
    gymnasium.register(
        f"rally/{name.capitalize()}-v{version}",
        entry_point="rally_agents.envs:LearnerEnv",
        vector_entry_point="rally_agents.envs:make_vector_env",
        kwargs={"game": game_id(name, version)},
    )
    gymnasium.register(
        f"rally/{name.capitalize()}Text-v{version}",
        entry_point="rally_agents.envs:TextEnv",
        kwargs={"game": game_id(name, version)},
    )


for_each_version(_register_with_gymnasium)
