"""Other people's bots, named as `module:Class`."""

import copy
from typing import Any

from rally_agents.bots.base import BotError
from rally_agents.imports import import_users
from rally_env import read_view
from rally_env.core.state import Position


class Guest:
    """Stands before a bot, so that it gets only its seat's view, whatever the caller hands over."""

    def __init__(self, bot: Any, spec: str) -> None:
        self.bot, self.spec = bot, spec

    def __reduce__(self) -> tuple[Any, ...]:
        """Another process imports the class anew."""
        return import_guest, (self.spec,)

    def __deepcopy__(self, memo: Any) -> "Guest":
        try:
            return Guest(copy.deepcopy(self.bot, memo), self.spec)
        except TypeError:  # it holds a lock or a socket, say
            return import_guest(self.spec)

    @property
    def __wrapped__(self) -> Any:
        return self.bot

    def choose(self, position: Position, **more: Any) -> str:
        return self.bot.choose(read_view(position).position(), **more)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        return getattr(self.bot, name)


def import_guest(name: str) -> Guest:
    """Call `Class` with no arguments. The module may lie in the working directory."""
    module, _, attribute = name.partition(":")
    try:
        bot = getattr(import_users(module), attribute)()
    except Exception as error:
        raise BotError(f"cannot load {name}: {type(error).__name__}: {error}") from error
    if not callable(getattr(bot, "choose", None)):
        raise BotError(f"{name} is no bot: it has no choose(position) method")
    return Guest(bot, name)
