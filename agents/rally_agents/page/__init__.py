"""The browser page. Each built-in game brings its own board, from `bots/games/<name>/page/`."""

from collections.abc import Mapping
from pathlib import Path

_SHARED = Path(__file__).parent


def page_files(boards: Mapping[str, Path]) -> dict[str, bytes]:
    """The page's files, by their addresses under `page/`.

    Args:
        boards: The folder of each game's board, by the game's name. It holds `game.js` and `<name>.css`.
    """
    folders = {"": _SHARED} | {f"{name}/": folder for name, folder in boards.items()}
    files = {
        prefix + file.relative_to(folder).as_posix(): file.read_bytes()
        for prefix, folder in folders.items()
        for file in sorted(folder.rglob("*"))
        if file.suffix in (".html", ".css", ".js")
    }
    scripts = "".join(f'export {{ default as {name} }} from "./{name}/game.js";\n' for name in boards)
    styles = "".join(f'@import "{name}/{name}.css";\n' for name in boards)
    return files | {"boards.js": scripts.encode(), "boards.css": styles.encode()}
