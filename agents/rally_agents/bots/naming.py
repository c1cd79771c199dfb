"""A bot as a person names it: `LABEL=BOT,option=value,…`, of which only the bot is required."""

import os
import re
from typing import Any, NamedTuple

from rally_agents.bots.base import BotError
from rally_agents.bots.player import Player

COMMAND_PREFIX, MODEL_PREFIX, URL_PREFIXES = "cmd:", "llm:", ("http://", "https://")
_LABEL = re.compile(r"\s*([^=,:/\\]*[^=,:/\\\s])\s*=\s*(.+)", re.DOTALL)
_OPTION = re.compile(r"\s*,\s*([\w-]+)\s*=\s*")
_PRIVATE = re.compile(r"url|key|token\b")
"""Options whose values may hold a secret."""


class Spec(NamedTuple):
    bot: str
    label: str | None
    options: dict[str, str]

    @classmethod
    def read(cls, text: str) -> "Spec":
        """A path that exists is taken as it stands, whatever signs are in it. So is a command or a URL."""
        if is_path(text):
            return cls(text, None, {})
        labelled = None if is_path(_OPTION.split(text)[0]) else _LABEL.fullmatch(text)
        label, rest = labelled.groups() if labelled else (None, text)
        if is_path(rest) or rest.startswith(COMMAND_PREFIX) or rest.lower().startswith(URL_PREFIXES):
            return cls(rest, label, {})
        bot, *words = _OPTION.split(rest)
        keys = [key.lower().replace("-", "_") for key in words[::2]]
        if repeated := next((key for key in keys if keys.count(key) > 1), None):
            raise BotError(f"{bot}: {repeated} is given twice")
        return cls(bot, label, dict(zip(keys, map(str.strip, words[1::2]), strict=True)))

    def __str__(self) -> str:
        """With no label, and nothing that should stay out of a report."""
        options = (f"{key}={value}" for key, value in self.options.items() if not _PRIVATE.search(key))
        return ",".join([self.bot, *options])

    def for_storing(self) -> str:
        """With no label, and no URL that has a password or a query."""
        options = self.options.items()
        kept = (f"{key}={value}" for key, value in options if "url" not in key or not set(value) & set("@?"))
        return ",".join([self.bot, *kept])


def runs_code(bot: str) -> bool:
    """Whether loading it would import a module, start a command or reach a host."""
    return ":" in bot and not is_path(bot)


def is_path(text: str) -> bool:
    return any(os.path.lexists(os.path.expanduser(text + end)) for end in ("", ".zip"))  # noqa: PTH111


def source_of(bot: Any) -> str:
    """What a bot was loaded from, or its class."""
    if isinstance(bot, str):
        return str(Spec.read(bot))
    bot = bot.bot if isinstance(bot, Player) else bot
    return os.fspath(bot) if isinstance(bot, os.PathLike) else type(bot).__name__


def name_of(bot: Any) -> str:
    return (Spec.read(bot).label if isinstance(bot, str) else None) or source_of(bot)
