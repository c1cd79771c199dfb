"""Putting the package together."""

import functools
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from rally_agents.bots import kernels
from rally_agents.bots.base import BotError
from rally_agents.bots.loading import load_player
from rally_agents.bots.naming import name_of
from rally_agents.bots.networks import sparse
from rally_agents.export.javascript.bots import describe_bot
from rally_agents.export.javascript.manifest import describe_game
from rally_agents.export.javascript.port import KEY, MASK, NUMBERS, events_of, port_for
from rally_agents.export.javascript.typings import typings
from rally_env import Game, RallyError, Variant, __version__
from rally_env.compiler import webassembly
from rally_env.compiler.jit import as_rule
from rally_env.core import chance
from rally_env.core.engine import FEATURES, Engine
from rally_env.support.files import check_writable, has_keys, write_together
from rally_env.support.outputs import check_outputs, sparing_inputs

SOURCES = Path(__file__).parent / "module"
MANIFEST = "rally.json"


@sparing_inputs()
def export_js(bot: Any, table: Variant, folder: str | Path) -> Path:
    """Write an npm package that plays a game, and some bots, with no Python.

    Args:
        bot: `ppo`, a level, `greedy`, `random` or one of our MLPs: an object, or what `load_bot` takes.
            Several are given as a list, or as a dict by name. The first is the package's default.
        table: The version of the game, and the rules that a new game has by default.
        folder: It may hold an earlier export, which is replaced, and other files, which are left alone.

    Returns:
        The path of the package's `index.js`.

    Raises:
        RallyError: The game or a bot cannot be exported, or a file is in the way.
    """
    folder, files = Path(folder), package_files(bot, table)
    if folder.exists() and not folder.is_dir():
        raise RallyError(f"{folder} is a file; a JavaScript package needs a folder")
    is_ours = has_keys(folder / MANIFEST, "format", "game", "records")
    check_outputs(*(paths := [folder / name for name in files]))
    for path in paths:
        check_writable(path, is_ours=lambda _: is_ours)
    write_together(dict(zip(paths, files.values(), strict=True)))
    return folder / "index.js"


def package_files(bots: Any, variant: Variant) -> dict[str, bytes]:
    """The files that `export_js` writes.

    Args:
        bots: One or several, as for `export_js`.
        variant: The version of the game, and the rules that a new game has by default.

    Returns:
        Each file's content, by its path in the package.

    Raises:
        RallyError: The game or a bot cannot be exported.
    """
    engine, port, weights = variant.engine, port_for(variant.engine), bytearray()
    described = []
    for name, bot in _by_name(bots).items():
        loaded = load_player(bot, variant).bot
        try:
            described.append({"name": name, **describe_bot(loaded, variant, port, weights)})
        except BotError as error:
            raise BotError(f"{name} {error}") from None
    manifest: dict[str, Any] = describe_game(variant, port) | {"bots": described}
    view = Game.deal(variant, 0).position(0)
    texts = {
        MANIFEST: json.dumps(manifest, separators=(",", ":")),  # first: it shows that the others are ours
        "package.json": json.dumps(_package(engine), indent=2) + "\n",
        "positions.d.ts": typings(manifest["schema"], view, manifest["each_seat"]),
    }
    binaries = {"weights.bin": bytes(weights), "rules.wasm": rules_module(engine)}
    return {name: text.encode() for name, text in texts.items()} | binaries | _scripts(engine)


def _by_name(bots: Any) -> dict[str, Any]:
    if isinstance(bots, Mapping):
        pairs = list(bots.items())
    else:
        pairs = [(name_of(bot), bot) for bot in (bots if isinstance(bots, list | tuple) else [bots])]
    if not pairs:
        raise BotError("a package needs at least one bot; `random` adds nothing to its size")
    names = [name.strip().lower() for name, _ in pairs]
    if repeated := next((name for name in names if names.count(name) > 1), None):
        raise BotError(f"two bots are called {repeated!r}; give each a name of its own, as in NAME=BOT")
    return dict(pairs)


@functools.cache
def rules_module(engine: Engine) -> bytes:
    blank, rules, events = engine.variant({}).blank_states(1), engine.kernels.rules, events_of(engine)
    state = blank.dtype
    observers = {
        "observe" + f"_{kind}" * (kind != FEATURES): (as_rule(encoding.observe), state, 0, NUMBERS)
        for kind, encoding in engine.observations.items()
    }
    tiles, terms = np.zeros(0, sparse.TILE), np.zeros(0, sparse.TERM)
    return webassembly.build(
        {
            "deal": (rules.deal, state),
            "play": (rules.play, state, 0),
            "play_logged": (rules.play, events.with_log(blank).dtype, 0),
            "why_not": (events.why_not, state, 0, events.facts),
            "mark_legal": (rules.mark_legal, state, MASK),
            "reward": (rules.reward, state, 0),
            **observers,
            "branch": (chance.branch, KEY, 0),
            "roll": (chance.roll, state, 0),
            "apply_layer": (sparse.apply_layer, tiles, NUMBERS, terms, NUMBERS),
            "best_action": (kernels.best_action, NUMBERS, MASK),
            "index_by_weight": (kernels.index_by_weight, np.zeros(0), KEY),
            **port_for(engine).exports,
        }
    )


def _scripts(engine: Engine) -> dict[str, bytes]:
    """The shared ones, and the game's own in `rules/`."""
    folders = {"": SOURCES, "rules/": SOURCES / engine.name}
    files = {
        prefix + file.name: file for prefix, folder in folders.items() for file in folder.glob("*.[jt]s")
    }
    return {name: file.read_bytes() for name, file in files.items()}


def _package(engine: Engine) -> dict[str, Any]:
    return {
        "name": f"rally-{engine.name}",
        "version": __version__,
        "description": f"The rules of {engine.id} and its bots, exported from rally-env",
        "license": "MIT",
        "type": "module",
        "main": "./index.js",
        "types": "./index.d.ts",
        "engines": {"node": ">=18"},
        "sideEffects": False,
    }
