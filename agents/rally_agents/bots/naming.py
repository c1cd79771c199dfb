"""Parsing a bot's name: `LABEL=BOT,option=value,…`, of which only the bot is required."""

import os
import re
from collections.abc import Iterable
from typing import Any, NamedTuple

from rally_agents.bots.credentials import redacted
from rally_agents.bots.errors import BotError
from rally_agents.bots.external import COMMAND_PREFIX
from rally_agents.bots.external import MODEL_PREFIX as MODEL_PREFIX
from rally_agents.bots.hub import is_on_hub, pinned
from rally_agents.bots.player import Player
from rally_agents.bots.roster import BUILT_IN_PREFIX, is_built_in_name
from rally_agents.config import Config

URL_PREFIXES = "http://", "https://"
WITHOUT = "without"
"""The one option that every bot takes."""
_LABEL = re.compile(r"\s*([^=,:/\\]*[^=,:/\\\s])\s*=\s*(.+)", re.DOTALL)
_OPTION = re.compile(r"\s*,\s*([\w-]+)\s*=\s*")
_OUTSIDE_WITHOUT = re.compile(rf"(.+),{WITHOUT}=([^\s'\"]+)", re.DOTALL)
_FILE_AND_NAME = re.compile(r"(.+\.py):\w+")
_MODULE_AND_NAME = re.compile(r"[\w.]+:\w+")
_CONNECTION = {"base_url", "key_variable"}
"""The options that say how to reach a model. Reports leave them out."""


class Spec(NamedTuple):
    bot: str
    label: str | None
    options: dict[str, str]

    @classmethod
    def read(cls, text: str) -> "Spec":
        """Parse a name. A command, a URL or a path that exists keeps any `=` and `,` in it.

        Only a `,without=NAMES` at the end is taken off a command or a URL.
        """
        labelled = None if _is_on_disk(_split_options(text)[0]) else _LABEL.fullmatch(text)
        label, rest = labelled.groups() if labelled else (None, text)
        if rest.startswith(COMMAND_PREFIX) or rest.lower().startswith(URL_PREFIXES):
            outside = _OUTSIDE_WITHOUT.fullmatch(rest)
            return cls(outside[1], label, {WITHOUT: outside[2]}) if outside else cls(rest, label, {})
        bot, rest = _split_options(rest)
        options: dict[str, str] = {}
        while option := _OPTION.match(rest):
            if (key := option[1].lower().replace("-", "_")) in options:
                raise BotError(f"{bot}: {key} is given twice")
            value, rest = _split_options(rest[option.end() :])
            options[key] = value.strip()
        return cls(bot, label, options)

    def __str__(self) -> str:
        """Return the name for a report, without its label, its secrets or the way to a model."""
        return self._joined(key for key in self.options if key not in _CONNECTION)

    def for_storing(self) -> str:
        """Return a name to load the bot by, without its label or its secrets.

        A `base_url` that holds one is left out, so `OPENAI_BASE_URL` can stand in for it.
        """
        url = self.options.get("base_url", "")
        return self._joined(key for key in self.options if key != "base_url" or redacted(url) == url)

    def _joined(self, keys: Iterable[str]) -> str:
        options = "".join(f",{key}={pinned(self.options[key])}" for key in keys)
        return (self.bot if is_path(self.bot) else redacted(pinned(self.bot))) + redacted(options)


def with_commits(config: Config) -> Config:
    """Return a copy in which each bot on the Hub is named with the commit that it means now."""
    start_from = config.start_from and _with_commits(config.start_from)
    return config.with_bots(_with_commits).overridden(start_from=start_from)


def _with_commits(name: str) -> str:
    spec = Spec.read(name)
    if not any(map(is_on_hub, (spec.bot, *spec.options.values()))):
        return name
    options = "".join(f",{key}={pinned(value)}" for key, value in spec.options.items())
    return f"{spec.label}=" * bool(spec.label) + pinned(spec.bot) + options


def _split_options(text: str) -> tuple[str, str]:
    """Split before the first `,key=` that is not part of an existing path, such as `runs/lr=0.1,ent=0.02`."""
    cuts = [*(option.start() for option in _OPTION.finditer(text)), len(text)]
    cut = next((cut for cut in reversed(cuts) if _is_on_disk(text[:cut])), cuts[0])
    return text[:cut], text[cut:]


def _is_on_disk(name: str) -> bool:
    in_file = _FILE_AND_NAME.fullmatch(name)
    return is_path(name) or bool(in_file and is_path(in_file[1]))


def names_code(bot: str) -> bool:
    """Whether a name has the form `module:Name` or `path/to/file.py:Name`."""
    return bool(_MODULE_AND_NAME.fullmatch(bot) or _FILE_AND_NAME.fullmatch(bot))


def runs_code(bot: str) -> bool:
    """Whether loading this bot would import a module, start a command or reach a host but the Hub."""
    is_outside = bot.lower().startswith((COMMAND_PREFIX, *URL_PREFIXES))  # even if a file has that name
    is_weights = is_path(bot) or is_on_hub(bot) or bot.startswith(BUILT_IN_PREFIX)
    return is_outside or (":" in bot and not is_weights)


def is_path(text: str) -> bool:
    """Whether something exists at this path, or at the .zip that Stable-Baselines3 makes of it."""
    return any(os.path.lexists(os.path.expanduser(text + end)) for end in ("", ".zip"))  # noqa: PTH111


def as_text(bot: str | os.PathLike[str]) -> str:
    """Return a string that names the same bot. The path `medium` becomes `./medium`."""
    text = os.fspath(bot)
    return f"./{text}" if not isinstance(bot, str) and is_built_in_name(text) else text


def source_of(bot: Any) -> str:
    """Return what a bot was loaded from, or the name of its class."""
    if isinstance(bot, str):
        return str(Spec.read(bot))
    bot = bot.bot if isinstance(bot, Player) else bot
    return as_text(bot) if isinstance(bot, os.PathLike) else type(bot).__name__


def name_of(bot: Any) -> str:
    """Return what reports call a bot: its label if it has one, and otherwise its source."""
    if isinstance(bot, os.PathLike):
        return str(os.fspath(bot))
    return (Spec.read(bot).label if isinstance(bot, str) else None) or source_of(bot)
