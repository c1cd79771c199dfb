"""Other people's bots, named as `module:Class`."""

import importlib
import sys
from pathlib import Path
from typing import Any

from rally_agents.bots.base import BotError
from rally_env import from_position
from rally_env.state import Position


class Guest:
    """Stands before a bot, so that it gets only its seat's view, whatever the caller hands over."""

    def __init__(self, bot: Any) -> None:
        self.bot = bot

    def choose(self, position: Position) -> str:
        if not isinstance(position, dict) or position.get("seat") is None:
            game = from_position(position)
            position = game.position(game.to_move)
        return self.bot.choose(position)

    def __getattr__(self, name: str) -> Any:
        if name == "bot" or name.startswith("__"):  # as when unpickling
            raise AttributeError(name)
        return getattr(self.bot, name)


def import_guest(name: str) -> Guest:
    """Call `Class` with no arguments. The module may lie in the working directory."""
    module, _, attribute = name.partition(":")
    sys.path.append(str(Path.cwd()))
    try:
        bot = getattr(importlib.import_module(module), attribute)()
    except Exception as error:
        raise BotError(f"cannot load {name}: {type(error).__name__}: {error}") from error
    finally:
        sys.path.pop()
    if not callable(getattr(bot, "choose", None)):
        raise BotError(f"{name} is no bot: it has no choose(position) method")
    return Guest(bot)
