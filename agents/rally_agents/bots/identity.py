"""Knowing a bot by what it is, and not by its name."""

import contextlib
import hashlib
import inspect
import os
import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from rally_agents.bots.base import BaseBot, BotError
from rally_agents.bots.external.remote import CommandBot, OutsideBot
from rally_agents.bots.networks.botfile import SUFFIXES, AnyNetwork
from rally_agents.bots.networks.mlp import Network
from rally_agents.bots.networks.neural import NeuralBot
from rally_env import Variant

_PROGRAMS = {".py", ".js", ".mjs", ".cjs", ".ts", ".sh", ".rb", ".jar", ".exe", ".zip", ".pt", *SUFFIXES}
"""Of the files that a command names, these are taken for the bot. The rest may be its output."""


def fingerprint(bot: Any, variant: Variant) -> str:
    """A digest of its weights and settings, or else of its code. A URL's bot is known only by the URL."""
    digest = hashlib.sha256()
    for part in _parts(getattr(bot, "__wrapped__", bot), variant):
        digest.update(part if isinstance(part, bytes) else ascii(part).encode())
    return digest.hexdigest()[:16]


def _parts(bot: Any, variant: Variant) -> Iterator[object]:
    if isinstance(bot, NeuralBot):
        yield from _settings_and_weights(bot.at(variant), variant)
    elif isinstance(bot, CommandBot):
        yield bot.name
        yield from map(Path.read_bytes, filter(_is_program, map(Path, shlex.split(bot.command))))
    elif isinstance(bot, OutsideBot):
        yield bot.name
    elif isinstance(bot, BaseBot) and type(bot).__module__.startswith("rally_agents."):
        yield type(bot).__name__, bot.nodes
        for helper in filter(None, (getattr(bot, role, None) for role in ("guide", "against"))):
            yield from _parts(helper, variant)
        yield from _weights(bot.network) if hasattr(bot, "network") else ()
    else:
        yield type(bot).__qualname__
        with contextlib.suppress(OSError, TypeError):  # a class that was typed at a prompt has no file
            yield Path(inspect.getfile(type(bot))).read_text("latin-1")


def _settings_and_weights(bot: NeuralBot, variant: Variant) -> Iterator[object]:
    yield float(bot.temperature), bot.observation
    try:
        yield from _weights(bot.network_for(variant))
    except BotError:
        yield from _weights(bot.network)


def _weights(network: AnyNetwork) -> Iterator[object]:
    if isinstance(network, Network):
        yield network.activation
        yield from (tensor.tobytes() for tensor in network.tensors().values())
    else:
        yield network.model


def _is_program(file: Path) -> bool:
    return os.path.isfile(file) and (file.suffix.lower() in _PROGRAMS or os.access(file, os.X_OK))  # noqa: PTH113
