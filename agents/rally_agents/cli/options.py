"""Arguments that several commands share."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer
from pydantic import TypeAdapter

import rally_env
from rally_agents.config import Config, read_config
from rally_env import GAMES, RallyError
from rally_env.games import find_engine
from rally_env.schema import Whole

GameName = Annotated[str, typer.Argument(metavar="GAME", help=" or ".join(GAMES))]
ConfigFile = Annotated[Path | None, typer.Option("--config", help="A TOML recipe; other flags override it.")]
Players = Annotated[int | None, typer.Option(help="Seats at the table; 2 by default.")]
Rules = Annotated[
    list[str] | None, typer.Option("--rule", metavar="NAME=VALUE", help="A rule option; repeatable.")
]


def count_option(meaning: str) -> Any:
    """A whole number, which may be written as 5e6, 5_000_000 or 5,000,000."""

    def count(text: str) -> int:
        try:
            return TypeAdapter(Whole).validate_python(text)
        except ValueError:
            raise typer.BadParameter(f"{text!r} is not a whole number") from None

    return typer.Option(parser=count, metavar="N", help=meaning)


def gather_config(game: str, file: Path | None, players: int | None, rules: list[str] | None) -> Config:
    """The file's config, if any, under the command line's rule options, which are checked."""
    config, name = read_config(file) if file else Config(), find_engine(game).name
    if config.game is not None and find_engine(config.game).name != name:
        raise RallyError(f"{file} is for {config.game}, not {name}")
    options = dict(map(_parse_rule, rules or [])) | ({} if players is None else {"players": players})
    config = config.overridden(game=name, rules=options)
    rally_env.variant(name, **config.rules)
    return config


def _parse_rule(text: str) -> tuple[str, Any]:
    """The value is JSON; a list may do without its brackets."""
    name, equals, value = (part.strip() for part in text.partition("="))
    if not equals:
        raise RallyError(f"--rule takes NAME=VALUE, not {text!r}")
    for spelling in (value, f"[{value}]"):
        try:
            return name, json.loads(spelling)
        except json.JSONDecodeError:
            continue
    return name, value
