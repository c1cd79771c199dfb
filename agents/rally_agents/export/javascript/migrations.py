"""The versions of `rally.json`. A package brings its own scripts, so we read only its list of files."""

from typing import Any

from rally_env.support.stored import StoredFormat

_FILES_OF_0_2 = [
    *("rally.json", "package.json", "index.d.ts", "positions.d.ts", "weights.bin", "rules.wasm"),
    *(f"{name}.js" for name in ("bot", "engine", "errors", "game", "index", "network", "records", "schema")),
    *("table.js", "wasm.js"),
]
_GAME_SCRIPTS = ["checks", "field", "fields", "index", "reading", "scene", "tables", "writing"]


def _list_every_file(manifest: dict[str, Any]) -> dict[str, Any]:
    """Release 0.2 listed no files, and 0.3 did not list those left from an earlier export of another game."""
    left = ["rules/types.d.ts", *(f"rules/{name}.js" for name in _GAME_SCRIPTS)]
    return manifest | {"files": [*manifest.get("files", _FILES_OF_0_2), *left]}


MANIFEST_FORMAT = StoredFormat("JavaScript export", "version", "rally-js", (_list_every_file,))


def upgraded_manifest(manifest: dict[str, Any]) -> dict[str, Any]:
    """One that names no version is taken for the first."""
    return MANIFEST_FORMAT.upgraded({"version": 1} | manifest)
