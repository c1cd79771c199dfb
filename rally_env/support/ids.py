"""A game's id is its name and its version: `machbox_v1`."""

import re

_ID = re.compile(r"(.+)_v(0|[1-9]\d{0,5})")


def game_id(name: str, version: int) -> str:
    return f"{name}_v{version}"


def split_id(game: object) -> tuple[str, int | None]:
    """The name and the version, in whatever letter case they were typed. A bare name has no version."""
    text = str(game).strip().lower()
    return (match[1], int(match[2])) if (match := _ID.fullmatch(text)) else (text, None)
