"""A game's id is its name and its version, as in `machbox_v1`, or else names a callable: `my_game.py:env`."""

import os
import re

_ID = re.compile(r"(.+)_v(0|[1-9]\d{0,5})")


def game_id(name: str, version: int) -> str:
    return f"{name}_v{version}"


def names_callable(game: object) -> bool:
    return isinstance(game, str) and ":" in game


def split_id(game: object) -> tuple[str, int | None]:
    """The name and the version, in whatever letter case they were typed. A bare name has no version."""
    if names_callable(game):
        return os.path.normpath(str(game).strip()), None
    text = str(game).strip().lower()
    return (match[1], int(match[2])) if (match := _ID.fullmatch(text)) else (text, None)
