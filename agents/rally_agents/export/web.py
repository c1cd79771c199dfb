"""The page of `rally serve` as static files, with the JavaScript package as its back end."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from rally_agents.bots.games.port import Port
from rally_agents.bots.naming import name_of
from rally_agents.export.folder import write_folder
from rally_agents.export.javascript.package import package_files, port_for
from rally_agents.export.web_plain import describe_for_page
from rally_agents.page import page_files
from rally_env import Variant
from rally_env.core.registry import AnyGame, find_engine
from rally_env.support.outputs import sparing_inputs

USUAL_BOTS = ("easy", "medium", "hard", "greedy", "random")
_MARK = "rally-web.json"
"""Lists the files of an export, so that a later one knows which it may replace."""


@sparing_inputs()
def export_web(
    game: AnyGame, folder: str | Path, bots: Sequence[Any] = (), rules: Mapping[str, Any] | None = None
) -> Path:
    """Write a page on which to play a game, as files for any folder of a static host.

    Args:
        game: Any registered game. One that is not built in is drawn from the layout of its observation.
        folder: It may hold an earlier export, which is replaced, and other files, which are left alone.
        bots: Those on offer, as `export_js` takes them; by default the three levels, `greedy` and `random`.
            `greedy` is always added, since it plays under any rules. Other games get only `random` so.
        rules: The rule options that the page's form starts with.

    Returns:
        The path of `index.html`.

    Raises:
        RallyError: The game or a bot cannot be exported, or a file is in the way.
    """
    folder, rules = Path(folder), dict(rules or {})
    (engine := find_engine(game)).check_compiled("a web page")
    variant = engine.variant(rules)
    port = port_for(variant)
    usual, always = (USUAL_BOTS, "greedy") if port.greedy else ((), "random")
    bots = list(bots or usual)
    if always not in (name_of(bot).lower() for bot in bots):
        bots.append(always)
    files = {f"bot/{name}": content for name, content in package_files(bots, variant).items()}
    page = page_files({variant.engine.name: port.board} if port.board else {})
    files |= {f"page/{name}": content for name, content in page.items()}
    files["page/backend.js"] = _backend(variant, port, rules, list(map(name_of, bots))).encode()
    files["index.html"] = files.pop("page/index.html")
    del files["page/backends/server.js"]
    write_folder(folder, {_MARK: b"{}"} | files, dict, "files")
    return folder / "index.html"


def _backend(variant: Variant, port: Port, presets: Mapping[str, Any], bots: list[str]) -> str:
    """The script that gives the page its back end, and tells it what this export holds."""
    rank = {"hard": 0, "ppo": 0, "medium": 2, "easy": 3, "greedy": 4, "random": 5}
    form: dict[str, Any] = {
        "presets": presets,
        "options": list(variant.options.in_full()),
        "opponent": bots[0],
    }
    if port.tables:
        form["presets"] = {**presets, "players": variant.players}
        form["plain"] = describe_for_page(list(port.tables))
    settings = {
        "games": {variant.engine.name: form},
        "advisers": sorted(bots, key=lambda name: rank.get(name.lower(), 1)),
        "isOpenTable": variant.engine.is_open_table and not variant.engine.has_secret_moves,
    }
    return (
        'import { localBackend } from "./backends/local.js";\n\n'
        f"export const backend = localBackend({json.dumps(settings, indent=2)});\n"
    )
