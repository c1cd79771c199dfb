"""Finding a game that a user names, which may be a PettingZoo environment."""

import contextlib
import hashlib
import itertools
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeAlias

import platformdirs
from pettingzoo import AECEnv, ParallelEnv

import rally_env
from rally_agents.imports import module_named
from rally_agents.zoo.engine import Make, ZooEngine, engine_for
from rally_agents.zoo.errors import Unusable, running
from rally_env import RallyError, Variant
from rally_env.core.engine import FEATURES, Engine
from rally_env.core.registry import AnyGame, find_engine, unlisted
from rally_env.support.errors import did_you_mean
from rally_env.support.ids import names_callable, split_id

GameLike: TypeAlias = AnyGame | Callable[..., Any]
"""Also a callable that makes a PettingZoo environment, or its name, such as `my_game.py:env`."""

_given: dict[str, Make] = {}
"""The callables that were given themselves. Their names mean them, whether or not those can be imported."""


def load_game(game: GameLike, /, **rules: Any) -> Variant:
    """A game under the given options. Unlike `rally_env.variant`, this may import and run the code it names.

    Args:
        game: What `rally_env.variant` takes; a callable that returns a new AEC or parallel environment; or
            such a callable's name, as `module:callable` or `path/to/file.py:callable`.
        **rules: The game's options, or the callable's keywords.

    Returns:
        The variant, which can be passed wherever a game is, also to a `Batch`.

    Raises:
        RallyError: The game is unknown, cannot be imported, or has spaces that no network can play.
    """
    engine = load_engine(game)
    if isinstance(engine, ZooEngine):
        if rules.get("observation") in (None, FEATURES):  # any other is a keyword of the environment's
            rules.pop("observation", None)
        return engine.variant((game.rules if isinstance(game, Variant) else {}) | rules)
    return rally_env.variant(game if isinstance(game, Variant) else engine, **rules)


def load_engine(game: object) -> Engine:
    """`find_engine` for a game that the user has named. A request or a stored file must not get here."""
    if isinstance(game, AECEnv | ParallelEnv):
        raise RallyError(f"a game is the callable that makes an environment, and not one of those: {game}")
    if callable(game):
        _given[name := _name_for(game)] = game
    elif isinstance(game, str) and names_callable(game):
        name = split_id(game)[0]
    elif isinstance(game, str) and "." in game:  # no registered name has one
        raise RallyError(
            f"unknown game {game!r:.60}; for a PettingZoo game, name its maker, as in {game}:env"
        )
    else:
        return find_engine(game)
    engine = engine_for(name, _given.get(name) or _imported(name))
    with contextlib.suppress(OSError):  # without the note, the user must name the game again
        (note := _note_of(name, Path.cwd())).parent.mkdir(parents=True, exist_ok=True)
        note.touch()
    return engine


def loaded(game: GameLike) -> AnyGame:
    """The game as `find_engine` takes it. Any other than a PettingZoo environment stays as it is."""
    return load_engine(game).id if callable(game) or names_callable(game) else game


def stored_engine(name: str, folder: Path | None = None) -> Engine:
    """The engine of a game that a file names. That may be another person's file, so it runs only code that
    this user has named before, in that `folder` or else in the working directory."""
    if not names_callable(name):
        return find_engine(name)
    for place in filter(None, (folder, Path.cwd())):
        if _note_of(name, place).exists() and place.is_dir():
            with contextlib.chdir(place):
                return load_engine(name)
    if engine := unlisted(name):
        return engine
    raise RallyError(
        f"this would run {name}, which you have not named in this folder before. If you trust it, begin the "
        f"command with `rally --import {name}`, or call load_game first"
    )


def _imported(name: str) -> Make:
    module_name, _, attribute = name.rpartition(":")
    if not attribute.isidentifier():
        raise RallyError(f"{name} was a callable with no name to import it by: pass it again, as `game`")
    if module_name.endswith(".py") and not Path(module_name).expanduser().is_file():
        raise RallyError(f"{name}: there is no file {module_name}")
    with running(name), contextlib.redirect_stdout(sys.stderr):  # standard output may be for a report alone
        module = module_named(module_name)
        if not callable(make := getattr(module, attribute, None)):
            hint = did_you_mean(attribute, dir(module)) if make is None else ""
            raise Unusable(f"{attribute} should be a function or a class that makes an environment{hint}")
    return make


def _name_for(make: Any) -> str:
    """Its name to import it by. A lambda or a partial gets one in angle brackets, that no other has."""
    inner = getattr(make, "func", make)
    module, own = getattr(inner, "__module__", "game"), getattr(inner, "__name__", type(inner).__name__)
    if getattr(sys.modules.get(module), own, None) is make:
        return f"{module}:{own}"
    names = (f"{module}:<{own.strip('<>')}{number if number > 1 else ''}>" for number in itertools.count(1))
    return next(name for name in names if _given.get(name, make) is make)


def _note_of(name: str, folder: Path) -> Path:
    """An empty file, whose presence says that the user has named this game in this folder."""
    digest = hashlib.sha256(ascii((name, str(folder))).encode()).hexdigest()
    return platformdirs.user_state_path("rally-env") / "named-games" / digest
