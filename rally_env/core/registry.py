"""Every known version of every game, by its id. A game's module is imported when it is first used."""

import copyreg
import dataclasses
import functools
import importlib
import os
import sys
from collections.abc import Callable, Mapping
from importlib.metadata import entry_points
from typing import Any, TypeAlias, TypeVar

import cloudpickle

from rally_env.core import migrations
from rally_env.core.engine import Engine, Variant
from rally_env.support.errors import InvalidGame, InvalidPosition, RallyError
from rally_env.support.ids import game_id, split_id

BUILT_IN = {"machbox": (0, 1), "rabbit": (0,)}
"""The versions of each game in `rally_env.games`."""
DEFAULT_GAME = "machbox"
"""The game that a call means if it names none."""
ENTRY_POINTS = "rally_env.games"
"""In this group, an entry's name is a game's id, and its value the module that registers that game."""

GAMES: dict[str, str] = {}
"""Each game's name, and the id of its newest version."""

AnyGame: TypeAlias = str | Engine | Variant
"""A name, which means the newest version; an id; or what one of those has been resolved to."""

E = TypeVar("E", bound=Engine)

_modules: dict[str, str | None] = {}
_engines: dict[str, Engine] = {}
_unlisted: dict[str, Engine] = {}
_watchers: list[Callable[[str, int], None]] = []


def game_ids() -> list[str]:
    """The ids of all versions of all games."""
    return list(_modules)


def find_engine(game: object) -> Engine:
    """The engine of a name, such as "machbox", or of an id, such as "machbox_v0"."""
    if isinstance(game, Engine | Variant):
        return game if isinstance(game, Engine) else game.engine
    name, version = split_id(game)
    if name in _unlisted:
        return _unlisted[name]
    wanted = GAMES.get(name) if version is None else game_id(name, version)
    if not isinstance(game, str) or wanted is None or wanted not in _modules:
        raise RallyError(
            f"unknown game {game!r:.60}; the games are {', '.join(GAMES)}, or by id {', '.join(_modules)}"
        )
    return _engines.get(wanted) or _imported(wanted)


def engine_of(position: object) -> Engine:
    if not isinstance(position, Mapping):
        raise InvalidPosition(f"a position is a JSON object, not {position!r:.60}")
    if "game" not in position:
        raise InvalidPosition("game: is required")
    try:
        return find_engine(position["game"])
    except RallyError as error:
        raise InvalidPosition(f"game: {error}") from None


def variant(game: AnyGame, /, observation: str | None = None, **rules: Any) -> Variant:
    """A game under the given rule options, which are checked. Those of a `Variant` are the defaults.

    Args:
        game: A name, which means the newest version; an id; or a `Variant`.
        observation: "features", which is the default, "local", "relative", "raw" or, in Machbox, "planes".
        **rules: The game's options.

    Returns:
        The variant, which can be passed in place of a game's name and options.

    Raises:
        RallyError: The game, the observation or an option is unknown, or an option is out of range.
    """
    if not isinstance(game, Variant):
        return find_engine(game).variant(rules).observing(observation)
    return (game.engine.variant(game.rules | rules, game.observation) if rules else game).observing(
        observation
    )


def add_engine(engine: Engine) -> Engine:
    is_ours = engine.options.__module__.startswith(f"rally_env.games.{engine.name}.")
    if engine.version in BUILT_IN.get(engine.name, ()) and (engine.id in _engines or not is_ours):
        raise InvalidGame(f"{engine.id} is built in; give your game another name or a new version")
    if engine.id in _engines:  # a file or a notebook's cell that is run again replaces its own game
        old, new = _engines[engine.id].kernels.rules.play, engine.kernels.rules.play
        files = [os.path.realpath(play.__code__.co_filename) for play in (old, new)]
        if old.__module__ != new.__module__ and files[0] != files[1]:
            raise InvalidGame(f"{engine.id} is taken by {files[0]}; give your game another name or version")
    _engines[engine.id] = engine
    _announce(engine.name, engine.version, None)
    return engine


def add_unlisted(engine: E) -> E:
    """Let `find_engine` know a game that has no versions, and that is offered nowhere."""
    _unlisted[engine.id] = engine
    return engine


def unlisted(name: str) -> Engine | None:
    return _unlisted.get(name)


def for_each_version(watcher: Callable[[str, int], None]) -> None:
    """Call `watcher` with the name and version of each game that is known, now or later."""
    _watchers.append(watcher)
    for name, version in map(split_id, _modules):
        watcher(name, version or 0)


def _announce(name: str, version: int, module: str | None) -> None:
    if (new := game_id(name, version)) not in _modules:
        _modules[new] = module
        GAMES[name] = max(GAMES.get(name, new), new, key=split_id)
        for watcher in _watchers:
            watcher(name, version)


def _imported(wanted: str) -> Engine:
    module = str(_modules[wanted])
    try:
        importlib.import_module(module)
    except Exception as error:
        raise InvalidGame(f"cannot import {module}, for {wanted}: {type(error).__name__}: {error}") from error
    if wanted not in _engines:
        raise InvalidGame(f"{module} should register {wanted} when it is imported, and does not")
    return _engines[wanted]


@functools.cache
def _pickled(engine: Engine) -> tuple[Any, ...]:
    """Pickle an installed game as its id, and any other game whole, since the reader cannot import it."""
    if _modules.get(engine.id) in sys.modules:
        return find_engine, (engine.id,)
    parts = {field.name: getattr(engine, field.name) for field in dataclasses.fields(engine)}
    return _unpickled, (engine.id, cloudpickle.dumps(parts))


def _unpickled(wanted: str, packed: bytes) -> Engine:
    if wanted in _engines:
        return _engines[wanted]
    try:
        parts = migrations.engine_parts(packed)  # this may import the game's module, which registers it
    except AttributeError:  # that module has lost a part since
        if wanted not in _engines:
            raise
    return _engines.get(wanted) or add_engine(Engine(**parts))


def _discover() -> None:
    for name, versions in BUILT_IN.items():
        for number in versions:
            _announce(name, number, f"rally_env.games.{name}")
    for entry in entry_points(group=ENTRY_POINTS):
        name, version = split_id(entry.name)
        _announce(name, version or 0, entry.module)


copyreg.pickle(Engine, _pickled)
_discover()
