"""Users' own bots, named as `module:Class` or `path/to/file.py:Class`."""

import contextlib
import copy
import sys
import threading
from pathlib import Path
from typing import Any, NamedTuple

from rally_agents.bots.errors import BotError
from rally_agents.bots.moving import Mover
from rally_agents.imports import module_named
from rally_agents.imports.sources import sources_of
from rally_env import read_view
from rally_env.core.state import Position

_one_import_at_a_time = threading.RLock()
"""An import may change the working directory, which all threads share."""


class Origin(NamedTuple):
    """Where a user's bot came from."""

    name: str
    folder: str
    """The working directory in which it was named."""
    file: str | None
    sources: list[str]
    """The text of its code when it was loaded."""


class UserBot(Mover):
    """Wraps a bot so that it gets only its seat's view, whatever position the caller passes."""

    def __init__(self, bot: Any, origin: Origin | None = None) -> None:
        """One that was given to `register_bot` has no origin."""
        self.bot, self._origin = bot, origin

    def __reduce__(self) -> tuple[Any, ...]:
        """Another process imports the class anew."""
        if self._origin is None:
            return UserBot, (self.bot,)
        return load_user_bot, (self._origin.name, self._origin.folder)

    def __deepcopy__(self, memo: Any) -> "UserBot":
        try:
            return UserBot(copy.deepcopy(self.bot, memo), self._origin)
        except TypeError:  # it holds a lock or a socket, say
            if self._origin is None:
                raise
            return load_user_bot(self._origin.name, self._origin.folder)

    @property
    def __wrapped__(self) -> Any:
        return self.bot

    @property
    def remembers(self) -> bool:  # type: ignore[override]
        return hasattr(self.bot, "reset")

    def choose(self, position: Position, **more: Any) -> str:
        return self.bot.choose(read_view(position).position(), **more)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        return getattr(self.bot, name)


def origin_of(bot: Any) -> Origin | None:
    return bot._origin if isinstance(bot, UserBot) else None


def load_user_bot(name: str, folder: str = ".") -> UserBot:
    """Import a class or a function, and call it with no arguments to make a bot.

    Args:
        name: `module:Name` or `path/to/file.py:Name`.
        folder: The working directory for both steps. It is ignored on a machine that has no such folder.

    Returns:
        The bot, wrapped.

    Raises:
        BotError: The import or the call fails, or the result is no bot.
    """
    module_name, _, attribute = name.rpartition(":")
    with _one_import_at_a_time, contextlib.chdir(folder if Path(folder).is_dir() else "."):
        folder = str(Path.cwd())
        try:
            bot = getattr(module := module_named(module_name), attribute)()
        except Exception as error:
            raise BotError(f"cannot load {name}: {type(error).__name__}: {error}") from error
    if not callable(getattr(bot, "choose", None)):
        raise BotError(f"{name} is no bot: it has no choose(position) method")
    modules = dict.fromkeys([module, sys.modules.get(type(bot).__module__)])
    sources = [text for each in modules for text in sources_of(each)]
    return UserBot(bot, Origin(name, folder, getattr(module, "__file__", None), sources))
