"""Fingerprints, by which logs and ladders know a bot from its content and not from its name."""

import contextlib
import hashlib
import inspect
import os
import shlex
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from rally_agents.bots.base import BaseBot, BotError
from rally_agents.bots.contents import Contents, without_secrets
from rally_agents.bots.external.guest import Guest, origin_of
from rally_agents.bots.external.remote import CommandBot, OutsideBot
from rally_agents.bots.naming import MODEL_PREFIX
from rally_agents.bots.networks.botfile import SUFFIXES, AnyNetwork
from rally_agents.bots.networks.mlp import Network
from rally_agents.bots.networks.neural import NeuralBot
from rally_agents.bots.networks.relative import bare
from rally_agents.imports.sources import sources_of
from rally_env import Variant

_PROGRAMS = {".py", ".js", ".mjs", ".cjs", ".ts", ".sh", ".rb", ".jar", ".exe", ".zip", ".pt", *SUFFIXES}
"""Files of these kinds count as part of the bot if its command names them. Others may be its output."""
_GUEST_0_2 = Path(__file__).parent / "external" / "guest_0_2.txt"
"""Release 0.2 digested this text in place of a `module:Class` that a search plays `against`."""

_before_play: dict[tuple[int, str], str] = {}
"""Maps the id and the new fingerprint of an object that changed by playing to its earlier fingerprint."""

Parts = Iterator[object]


def fingerprint(bot: Any, variant: Variant) -> str:
    """Return a digest of all that decides how a bot plays. docs/arena.md lists that for each kind of bot."""
    digest = _digest(_parts(bot, variant))
    return _before_play.get((id(bot), digest), digest)


def known_fingerprints(bot: Any, variant: Variant) -> tuple[str, str]:
    """Return the fingerprints that a stored file may hold for this bot: today's, and that of release 0.2."""
    return fingerprint(bot, variant), _digest(_parts_in_0_2(getattr(bot, "__wrapped__", bot), variant))


def as_stored(bot: Any, variant: Variant, stored: object) -> Any:
    """Return the bot, or the one that its name meant in release 0.2 if only that has this fingerprint."""
    earlier = bot.as_in_0_2() if isinstance(bot, BaseBot) else bot
    if earlier is bot or stored in known_fingerprints(bot, variant):
        return bot
    return earlier if stored in known_fingerprints(earlier, variant) else bot


@contextlib.contextmanager
def fingerprints_in_play(bots: Sequence[Any], variant: Variant, stored: object) -> Iterator[list[str]]:
    """Give the bots' fingerprints for a logged match, using those `stored` in its log wherever they fit.

    What an object remembers of the games played inside this block does not make it another bot afterwards.
    """
    known = [known_fingerprints(bot, variant) for bot in bots]
    logged = dict(enumerate(stored if isinstance(stored, list) else ()))
    try:
        yield [old if logged.get(place) == old else new for place, (new, old) in enumerate(known)]
    finally:
        for bot, (first, _) in zip(bots, known, strict=True):
            if not _is_ours(bot) and (now := _digest(_parts(bot, variant))) != first:
                _before_play[id(bot), now] = first


def code_files(bot: Any) -> list[Path]:
    """Return the files that a guest or a command runs from. A copy elsewhere may play otherwise."""
    if isinstance(bot, CommandBot):
        return [file.resolve() for file in _programs(bot)]
    origin = origin_of(bot)
    return [Path(origin.file).resolve()] if origin and origin.file else []


def _parts(bot: Any, variant: Variant) -> Parts:
    origin, bot = origin_of(bot), bot.bot if isinstance(bot, Guest) else bot
    if _is_ours(bot) or isinstance(bot, NeuralBot):
        yield from _built_in_parts(bot, variant, _parts)
    if isinstance(bot, OutsideBot) and _is_ours(bot) and bot.name.startswith(MODEL_PREFIX):
        yield without_secrets(vars(bot)["_url"])
    if _is_ours(bot):
        return
    if origin:
        yield origin.name.rpartition(":")[2], type(bot).__qualname__, origin.sources
        return

    def describe(inner: BaseBot) -> object:
        if not _is_ours(inner):
            return contents.attributes(inner)
        return inner.fits(variant) and _digest(_parts(inner, variant))

    contents = Contents(lambda data: _digest([data]), describe)
    yield contents.attributes(bot), sources_of(inspect.getmodule(type(bot)))


def _parts_in_0_2(bot: Any, variant: Variant) -> Parts:
    """Release 0.2 knew a user's bot only by its class, and a language model without its endpoint."""
    if isinstance(bot, Guest):
        yield from ("Guest", _GUEST_0_2.read_text("latin-1"))
    elif _is_ours(bot) or isinstance(bot, NeuralBot | OutsideBot):
        yield from _built_in_parts(bot, variant, _parts_in_0_2)
    else:
        yield type(bot).__qualname__
        with contextlib.suppress(OSError, TypeError):  # a class that was typed at a prompt has no file
            yield Path(inspect.getfile(type(bot))).read_text("latin-1")


def _built_in_parts(bot: Any, variant: Variant, parts_of: Callable[[Any, Variant], Parts]) -> Parts:
    if isinstance(bot, NeuralBot):
        yield from _settings_and_weights(bot.at(variant), variant)
    elif isinstance(bot, OutsideBot):
        yield bot.name
        yield from map(Path.read_bytes, _programs(bot) if isinstance(bot, CommandBot) else ())
    else:
        yield type(bot).__name__, bot.nodes
        for helper in filter(None, (getattr(bot, role, None) for role in ("guide", "against"))):
            yield from parts_of(helper, variant)
        yield from _weights(bot.network) if hasattr(bot, "network") else ()


def _settings_and_weights(bot: NeuralBot, variant: Variant) -> Parts:
    yield float(bot.temperature), bot.observation
    try:
        yield from _weights(bot.network_for(variant))
    except BotError:
        yield from _weights(bot.network)


def _weights(network: AnyNetwork) -> Parts:
    if isinstance(network := bare(network), Network):
        yield network.activation
        yield from (tensor.tobytes() for tensor in network.tensors().values())
    else:
        yield network.model


def _programs(bot: CommandBot) -> list[Path]:
    files = filter(os.path.isfile, (bot.folder / word for word in shlex.split(bot.command)))
    return [file for file in files if file.suffix.lower() in _PROGRAMS or os.access(file, os.X_OK)]


def _is_ours(bot: Any) -> bool:
    return isinstance(bot, BaseBot) and type(bot).__module__.startswith("rally_agents.")


def _digest(parts: Iterable[object]) -> str:
    digest = hashlib.sha256()
    for part in parts:
        digest.update(part if isinstance(part, bytes) else ascii(part).encode())
    return digest.hexdigest()[:16]
