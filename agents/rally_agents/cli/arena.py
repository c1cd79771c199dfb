"""`rally arena`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from rally_agents.cli.options import ConfigFile, GameName, Players, Rules, gather_config
from rally_agents.files import write_atomically


def arena(
    game: GameName,
    bots: list[str],
    games: int = 1000,
    config: ConfigFile = None,
    players: Players = None,
    rule: Rules = None,
    seed: int = 0,
    json_file: Annotated[Path | None, typer.Option("--json")] = None,
) -> None:
    """Play bots against each other, seats rotated, and print win rates with 95% intervals."""
    from rally_agents.arena import run_arena

    report = run_arena(game, bots, games, seed, **gather_config(game, config, players, rule).rules)
    for bot in report["bots"]:
        print(f"{bot['name']}: {bot['win_rate']:.1%} ({bot['low']:.1%} to {bot['high']:.1%})")
    if json_file:
        write_atomically(json_file, json.dumps(report))
