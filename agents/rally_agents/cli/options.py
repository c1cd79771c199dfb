"""Arguments that several commands share."""

from pathlib import Path
from typing import Annotated, Any

import typer
from pydantic import TypeAdapter

from rally_agents.config import Config, read_config
from rally_agents.values import read_value
from rally_agents.zoo import load_engine
from rally_env import GAMES, RallyError, Variant
from rally_env.core.registry import find_engine
from rally_env.support.ids import game_id, split_id
from rally_env.support.schema import Whole

GameName = Annotated[
    str,
    typer.Argument(
        metavar="GAME",
        help=f"{' or '.join(GAMES)}; one version, as in machbox_v0; or a PettingZoo environment's "
        "maker, as module:callable or file.py:callable.",
    ),
]
ConfigFile = Annotated[Path | None, typer.Option("--config", help="A TOML recipe; other flags override it.")]
Players = Annotated[int | None, typer.Option(help="Seats at the table; 2 by default.")]
Rules = Annotated[
    list[str] | None, typer.Option("--rule", metavar="NAME=VALUE", help="A rule option; repeatable.")
]
Workers = Annotated[int, typer.Option(help="Processes to play in.")]
Cluster = Annotated[str | None, typer.Option(metavar="ADDRESS", help="A Dask scheduler to play on.")]
Settings = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Any config key, as in ppo.entropy=0.02; repeatable."),
]


def count_option(meaning: str) -> Any:
    """Make an option that takes a whole number, which may be written as 5e6, 5_000_000 or 5,000,000."""

    def count(text: str) -> int:
        try:
            return TypeAdapter(Whole).validate_python(text)
        except ValueError:
            raise typer.BadParameter(f"{text!r} is not a whole number") from None

    return typer.Option(parser=count, metavar="N", help=meaning)


def gather_config(
    game: str,
    file: Path | None,
    players: int | None,
    rules: list[str] | None,
    settings: list[str] | None = None,
    defaults: dict[str, dict[str, Any]] | None = None,
) -> Config:
    """Read the config file, if there is one, apply `--set` and the rule options to it, and check the rules.

    The config's game has a version if the file or the command line gives one, and is the bare name if not.
    """
    config, name = read_config(file) if file else Config(), load_engine(game).name
    config = config.with_defaults(defaults or {}).with_settings(settings or ())
    if (agreed := common_game(game, config.game or name)) is None:
        raise RallyError(f"{file or '--set'} is for {config.game}, not {game}")
    config = config.overridden(game=agreed, rules=rule_options(rules, players))
    variant_in(config)
    return config


def common_game(one: str, other: str) -> str | None:
    """Return the more exact of two names or ids of a game, or None if they contradict each other."""
    (name, version), (other_name, other_version) = split_id(one), split_id(other)
    if name != other_name or len({version, other_version} - {None}) > 1:
        return None
    version = other_version if version is None else version
    return name if version is None else game_id(name, version)


def variant_in(config: Config) -> Variant:
    return find_engine(config.game).variant(config.rules).observing(config.observation)


def rule_options(rules: list[str] | None, players: int | None) -> dict[str, Any]:
    return dict(map(_parse_rule, rules or [])) | ({} if players is None else {"players": players})


def _parse_rule(text: str) -> tuple[str, Any]:
    """Split NAME=VALUE, and read the value. A list may do without its brackets."""
    name, equals, value = (part.strip() for part in text.partition("="))
    if not equals:
        raise RallyError(f"--rule takes NAME=VALUE, not {text!r}")
    return name, read_value(value, bare_lists=True)
