"""`rally collect`."""

from pathlib import Path
from typing import Annotated

import typer

from rally_agents import collecting
from rally_agents.bots.external.language_model import read_system_prompt
from rally_agents.cli.options import (
    ConfigFile,
    GameName,
    Players,
    Rules,
    count_option,
    gather_config,
    variant_in,
)
from rally_agents.cli.output import progress_bar
from rally_env import RallyError


def collect(
    game: GameName,
    bots: Annotated[list[str], typer.Argument(help="They fill the seats in turn; one may fill them all.")],
    out: Annotated[Path, typer.Option(help="The file to write.")],
    format: Annotated[str, typer.Option(help="chat: a line of JSON with `messages` for each decision.")],
    games: Annotated[int, count_option("Games to play.")] = 1000,
    config: ConfigFile = None,
    players: Players = None,
    rule: Rules = None,
    seed: Annotated[int, typer.Option(help="Names the deals.")] = 0,
    only: Annotated[str | None, typer.Option(metavar="BOT", help="Keep only this bot's decisions.")] = None,
    system: Annotated[str | None, typer.Option(help="Replaces the system message.")] = None,
    system_file: Annotated[Path | None, typer.Option(help="Or this file's text does.")] = None,
    history: Annotated[int, typer.Option(help="Sentences of the game's history in a prompt.")] = 30,
    constrain: Annotated[bool, typer.Option("--constrain", help="Ask and answer in JSON.")] = False,
) -> None:
    """Play bots, and write their decisions as training data."""
    if system is not None and system_file:
        raise RallyError("give --system or --system-file, not both")
    variant = variant_in(gather_config(game, config, players, rule))
    with progress_bar() as on_progress:
        decisions = collecting.collect(
            variant,
            bots,
            games,
            out,
            format=format,
            seed=seed,
            only=only,
            on_progress=on_progress,
            system=read_system_prompt(system_file) if system_file else system,
            history=history,
            constrain=constrain,
        )
    print(f"Wrote {decisions:,} decisions to {out}.")
