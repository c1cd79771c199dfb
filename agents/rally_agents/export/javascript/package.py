"""Putting the package together."""

import functools
import json
import string
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from rally_agents.bots import kernels
from rally_agents.bots.errors import BotError
from rally_agents.bots.games.port import KEY, MASK, NUMBERS, Port, export_name
from rally_agents.bots.loading import load_player
from rally_agents.bots.naming import name_of
from rally_agents.bots.networks.sparse import apply_layer
from rally_agents.bots.networks.tiles import TERM, TILE_ROW
from rally_agents.bots.roster import offer_of
from rally_agents.export.folder import write_folder
from rally_agents.export.javascript.bots import describe_bot
from rally_agents.export.javascript.manifest import describe_game
from rally_agents.export.javascript.migrations import upgraded_manifest
from rally_agents.export.javascript.plain import plain_port
from rally_agents.export.javascript.typings import typings
from rally_env import Variant, __version__
from rally_env.compiler import webassembly
from rally_env.compiler.jit import as_rule
from rally_env.core import chance
from rally_env.core.engine import Engine
from rally_env.core.registry import BUILT_IN
from rally_env.support.outputs import sparing_inputs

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
    files = {name: content for name, content in files.items() if not _is_own_notice(folder / name)}
    write_folder(folder, files, upgraded_manifest, "format", "game", "records")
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
    variant.engine.check_compiled("the JavaScript export")
    engine, port, weights = variant.engine, port_for(variant), bytearray()
    described = []
    for name, bot in _by_name(bots).items():
        loaded = load_player(bot, variant).bot
        try:
            described.append({"name": name, **describe_bot(loaded, variant, port, weights)})
        except BotError as error:
            raise BotError(f"{name} {error}") from None
    manifest: dict[str, Any] = describe_game(variant, port) | {"bots": described}
    texts = {
        "package.json": json.dumps(_package(engine), indent=2) + "\n",
        "positions.d.ts": typings(manifest["schema"], manifest["each_seat"], engine.events),
        "README.md": _readme(engine, [bot["name"] for bot in described]),
    }
    binaries = {"weights.bin": bytes(weights), "rules.wasm": rules_module(engine)}
    files = {name: text.encode() for name, text in texts.items()} | binaries | _sources(port)
    listing = json.dumps(manifest | {"files": [MANIFEST, *files]}, separators=(",", ":"))
    return {MANIFEST: listing.encode(), **files}  # first: it shows that the others are ours


def port_for(variant: Variant) -> Port:
    return offer_of(variant).port if is_built_in(variant.engine) else plain_port(variant)


def is_built_in(engine: Engine) -> bool:
    return engine.version in BUILT_IN.get(engine.name, ())


def _is_own_notice(path: Path) -> bool:
    """Whether it is the user's own README or licence, which stays in place of ours."""
    if path.name not in ("README.md", "LICENSE") or not path.is_file():
        return False
    return path.name == "LICENSE" or not path.read_bytes().startswith(b"<!-- Written by `rally export`")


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
    """A built-in game's scripts check a position fully, so its rules need not check their indices."""
    usual, rules = engine.variant({}), engine.kernels.rules
    state, tiles, terms = usual.blank_states(0).dtype, np.zeros(0, TILE_ROW), np.zeros(0, TERM)
    exports: dict[str, webassembly.Export] = {
        "deal": (rules.deal, state),
        "play": (rules.play, state, 0),
        "mark_legal": (rules.mark_legal, state, MASK),
        "reward": (rules.reward, state, 0),
        "branch": (chance.branch, KEY, 0),
        "roll": (chance.roll, state, 0),
        "apply_layer": (apply_layer, tiles, NUMBERS, terms, NUMBERS),
        "best_action": (kernels.best_action, NUMBERS, MASK),
        "index_by_weight": (kernels.index_by_weight, np.zeros(0), KEY),
        **port_for(usual).exports,
    }
    for kind, encoding in engine.observations.items():
        exports[export_name("observe", kind)] = as_rule(encoding.observe), state, 0, NUMBERS
    if events := engine.events:
        exports["play_logged"] = rules.play, events.with_log(usual.blank_states(1)).dtype, 0
        exports["why_not"] = as_rule(events.why_not), state, 0, events.facts
    if engine.has_secret_moves:
        exports["is_secret"] = as_rule(engine.is_secret), state, 0
    if relative := engine.relative:
        exports["renumber"] = as_rule(relative.renumber), state, np.zeros(0, np.int16)
    return webassembly.build(exports, checks_all=not is_built_in(engine))


def _readme(engine: Engine, bots: list[str]) -> str:
    return string.Template((SOURCES / "README.md").read_text("utf-8")).substitute(
        package=_package(engine)["name"],
        game=engine.id,
        bots=", ".join(f"`{name}`" for name in bots),
        first=json.dumps(bots[0]),
        version=__version__,
    )


def _sources(port: Port) -> dict[str, bytes]:
    """The files that are copied: the licence, the shared scripts, and the game's own in `rules/`."""
    folders = {"": SOURCES, "rules/": port.scripts}
    files = {
        prefix + file.name: file for prefix, folder in folders.items() for file in folder.glob("*.[jt]s")
    }
    return {name: file.read_bytes() for name, file in (files | {"LICENSE": SOURCES / "LICENSE"}).items()}


def _package(engine: Engine) -> dict[str, Any]:
    return {
        "name": f"rally-{engine.name.replace('_', '-')}",
        "version": __version__,
        "description": f"The rules of {engine.id} and its bots, exported from rally-env",
        "license": "MIT",
        "type": "module",
        "main": "./index.js",
        "types": "./index.d.ts",
        "engines": {"node": ">=18"},
        "sideEffects": False,
    }
