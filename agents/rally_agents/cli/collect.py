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
from rally_env.support.text import printable


def collect(
    game: GameName,
    out: Annotated[Path, typer.Option(help="The dataset's folder, or the file of chats.")],
    bots: Annotated[
        list[str] | None, typer.Argument(help="They fill the seats in turn; one may fill them all.")
    ] = None,
    format: Annotated[
        str, typer.Option(help="minari: an episode for each seat. chat: a line of JSON for each decision.")
    ] = "minari",
    games: Annotated[int | None, count_option("Games to play; 1,000 by default, or all of a log.")] = None,
    log: Annotated[
        Path | None, typer.Option(help="Take the games from an arena's log, and not from bots.")
    ] = None,
    observation: Annotated[
        str | None, typer.Option(help="The kind in a dataset; features by default.")
    ] = None,
    config: ConfigFile = None,
    players: Players = None,
    rule: Rules = None,
    seed: Annotated[int, typer.Option(help="Names the deals, which no match has.")] = 0,
    only: Annotated[str | None, typer.Option(metavar="BOT", help="Keep only this bot's decisions.")] = None,
    system: Annotated[str | None, typer.Option(help="Replaces the system message.")] = None,
    system_file: Annotated[Path | None, typer.Option(help="Or this file's text does.")] = None,
    history: Annotated[int, typer.Option(help="Sentences of the game's history in a prompt.")] = 30,
    constrain: Annotated[bool, typer.Option("--constrain", help="Ask and answer in JSON.")] = False,
) -> None:
    """Write bots' decisions as training data: a Minari dataset, or chats."""
    if system is not None and system_file:
        raise RallyError("give --system or --system-file, not both")
    recipe = gather_config(game, config, players, rule).overridden(observation=observation)
    # A log has rules of its own, so it is held only to those that were given.
    given = {**recipe.rules, "observation": recipe.observation} if log else {}
    with progress_bar() as on_progress:
        decisions = collecting.collect(
            str(recipe.game) if log else variant_in(recipe),
            bots or (),
            games,
            out,
            format=format,
            log=log,
            seed=seed,
            only=only,
            on_progress=on_progress,
            system=read_system_prompt(system_file) if system_file else system,
            history=history,
            constrain=constrain,
            **given,
        )
    print(f"Wrote {decisions:,} decisions to {printable(out)}.")
