"""Putting the package together."""

import functools
import json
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
from rally_agents.export.javascript.port import KEY, MASK, NUMBERS, port_for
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
    """Write an npm package that plays a game, and a bot, with no Python.

    Args:
        bot: `ppo`, a level, `greedy`, `random` or one of our MLPs: an object, or what `load_bot` takes.
        table: The version of the game, and the rules that a new game has by default.
        folder: It may hold an earlier export, which is replaced, and other files, which are left alone.

    Returns:
        The path of the package's `index.js`.

    Raises:
        RallyError: The game or the bot cannot be exported, or a file is in the way.
    """
    folder, port, loaded = Path(folder), port_for(table.engine), load_player(bot, table).bot
    try:
        described, weights = describe_bot(loaded, table, port)
    except BotError as error:
        raise BotError(f"{name_of(bot)} {error}") from None
    manifest: dict[str, Any] = describe_game(table, port) | {"bot": described}
    files: dict[str, Any] = {
        MANIFEST: json.dumps(manifest, separators=(",", ":")),  # first: it shows that the others are ours
        "package.json": json.dumps(_package(table.engine), indent=2) + "\n",
        "positions.d.ts": typings(manifest["schema"], Game.deal(table, 0).position(0), manifest["each_seat"]),
        "weights.bin": weights,
        **_scripts(table.engine),
    }
    if folder.exists() and not folder.is_dir():
        raise RallyError(f"{folder} is a file; a JavaScript package needs a folder")
    is_ours = has_keys(folder / MANIFEST, "format", "game", "records")
    check_outputs(*(paths := [folder / name for name in (*files, "rules.wasm")]))
    for path in paths:
        check_writable(path, is_ours=lambda _: is_ours)
    write_together(dict(zip(paths, (*files.values(), rules_module(table.engine)), strict=True)))
    return folder / "index.js"


@functools.cache
def rules_module(engine: Engine) -> bytes:
    state, rules = engine.variant({}).blank_states(0).dtype, engine.kernels.rules
    observers = {
        "observe" + f"_{kind}" * (kind != FEATURES): (as_rule(encoding.observe), state, 0, NUMBERS)
        for kind, encoding in engine.observations.items()
    }
    tiles, terms = np.zeros(0, sparse.TILE), np.zeros(0, sparse.TERM)
    return webassembly.build(
        {
            "deal": (rules.deal, state),
            "play": (rules.play, state, 0),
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
        "description": f"The rules of {engine.id} and a bot, exported from rally-env",
        "license": "MIT",
        "type": "module",
        "main": "./index.js",
        "types": "./index.d.ts",
        "engines": {"node": ">=18"},
        "sideEffects": False,
    }
