"""Fingerprints, by which logs, ladders and cards know a bot from its content and not from its name."""

import contextlib
import hashlib
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path
from types import ModuleType
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from rally_agents.bots.base import BaseBot
from rally_agents.bots.credentials import is_secret_name
from rally_agents.bots.external.remote import CommandBot, OutsideBot, RemoteBot
from rally_agents.bots.external.user_bot import UserBot, origin_of
from rally_agents.bots.naming import MODEL_PREFIX
from rally_agents.bots.networks.botfile import SUFFIXES, AnyNetwork
from rally_agents.bots.networks.mlp import Network
from rally_agents.bots.networks.neural import NeuralBot
from rally_agents.bots.restricted import Restricted, forbidden_by
from rally_env import Variant
from rally_env.core.engine import FEATURES
from rally_env.core.relative import NUMBERED

_PROGRAMS = {".py", ".js", ".mjs", ".cjs", ".ts", ".sh", ".rb", ".jar", ".exe", ".zip", ".pt", *SUFFIXES}
"""Files of these kinds are in the fingerprint of a command that names them. `DataFiles` has the others."""
_MOST_PARTS = 64

_before_play: dict[tuple[int, str], str] = {}
"""Maps the id and the new fingerprint of an object that changed by playing to its earlier fingerprint."""

Parts = Iterator[object]


def fingerprint(bot: Any, variant: Variant) -> str:
    """Return a digest of all that decides how a bot plays. docs/arena.md lists that for each kind of bot."""
    digest = _digest(_parts(bot, variant))
    return _before_play.get((id(bot), digest), digest)


@contextlib.contextmanager
def fingerprints_in_play(bots: Sequence[Any], variant: Variant) -> Iterator[list[str]]:
    """Give the bots' fingerprints for a logged match.

    What an object remembers of the games played inside this block does not make it another bot afterwards.
    """
    before = [fingerprint(bot, variant) for bot in bots]
    try:
        yield before
    finally:
        for bot, first in zip(bots, before, strict=True):
            if not _is_ours(bot) and (now := _digest(_parts(bot, variant))) != first:
                _before_play[id(bot), now] = first


def with_files(fingerprint: str, files: Mapping[str, str]) -> str:
    """Return one digest of a bot and of the files that `DataFiles` found for it, wherever those lie."""
    return _digest([fingerprint, *sorted(files.values())]) if files else fingerprint


def is_remote(bot: Any, depth: int = 5) -> bool:
    """Whether a bot or a `Player` is a command or a URL, or holds one that it may pass positions to."""
    if isinstance(bot, RemoteBot | Variant | ModuleType) or not depth:
        return isinstance(bot, RemoteBot)
    held = getattr(bot, "__dict__", bot)
    parts = held.values() if isinstance(held, dict) else held if isinstance(held, list | tuple) else ()
    return any(is_remote(part, depth - 1) for part in islice(parts, _MOST_PARTS))


def _parts(bot: Any, variant: Variant) -> Parts:
    origin, bot = origin_of(bot), bot.bot if isinstance(bot, UserBot) else bot
    if _is_ours(bot) or isinstance(bot, NeuralBot):
        yield from _built_in_parts(bot, variant)
    if _is_ours(bot):
        return
    if origin:
        yield origin.name.rpartition(":")[2], type(bot).__qualname__, origin.sources
    else:
        yield _contents(bot, variant)


def _contents(bot: Any, variant: Variant) -> str:
    from rally_agents.bots.contents import Contents, attributes  # joblib is slow to import

    def describe(inner: BaseBot) -> object:
        return (
            inner.fits(variant) and _digest(_parts(inner, variant)) if _is_ours(inner) else attributes(inner)
        )

    return Contents(describe).digest(bot)


def _endpoint(url: str) -> tuple[object, ...]:
    """Return the parts of a URL that say where it leads. A short password could be guessed from a digest."""
    parts = urlsplit(url)
    query = sorted(pair for pair in parse_qsl(parts.query) if not is_secret_name(pair[0]))
    return parts.scheme, parts.netloc.rpartition("@")[2].lower(), parts.path.rstrip("/"), query


def _built_in_parts(bot: Any, variant: Variant) -> Parts:
    if isinstance(bot, Restricted):
        yield forbidden_by(bot.names, variant).tobytes()
        yield from _parts(bot.bot, variant)
    elif isinstance(bot, NeuralBot):
        bot = bot.at(variant)
        yield float(bot.temperature), bot.observation if bot.actions == NUMBERED else FEATURES
        yield from _weights(bot.network)
    elif isinstance(bot, OutsideBot):
        yield bot.name
        if bot.name.startswith(MODEL_PREFIX):
            yield _endpoint(vars(bot)["_url"])
        yield from map(Path.read_bytes, _programs(bot) if isinstance(bot, CommandBot) else ())
    else:
        yield type(bot).__name__, bot.nodes
        for helper in filter(None, (bot.guide, bot.against)):
            yield from _parts(helper, variant)
        yield from _weights(bot.network) if hasattr(bot, "network") else ()


def _weights(network: AnyNetwork) -> Parts:
    if isinstance(network, Network):
        yield network.activation
        yield from (tensor.tobytes() for tensor in network.tensors().values())
    else:
        yield network.model


def _programs(bot: CommandBot) -> list[Path]:
    files = filter(os.path.isfile, (bot.folder / word for word in bot.words))
    return [file for file in files if file.suffix.lower() in _PROGRAMS or os.access(file, os.X_OK)]


def _is_ours(bot: Any) -> bool:
    return isinstance(bot, BaseBot) and type(bot).__module__.startswith("rally_agents.")


def _digest(parts: Iterable[object]) -> str:
    digest = hashlib.sha256()
    for part in parts:
        digest.update(part if isinstance(part, bytes) else ascii(part).encode())
    return digest.hexdigest()[:16]
