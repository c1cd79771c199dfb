"""`rally compare`."""

import contextlib
from pathlib import Path
from typing import Annotated

import typer

from rally_agents.cli.options import Rules, Workers, count_option, rule_options
from rally_agents.cli.output import JsonFile, progress_bar, show, writing
from rally_env import RallyError
from rally_env.support.file_kinds import Kind
from rally_env.support.outputs import check_outputs

_NOT_RULES = {"groups", "panel", "games", "seed", "workers", "on_progress", "observation"}


def compare(
    groups: Annotated[
        list[str],
        typer.Argument(metavar="GROUP...", help="A folder of runs, a quoted pattern, or LABEL=RUN,RUN…"),
    ],
    panel: Annotated[
        list[str] | None,
        typer.Option(metavar="BOT", help="A common opponent, greedy by default; repeatable."),
    ] = None,
    games: Annotated[int, count_option("Games a match.")] = 1000,
    players: Annotated[
        int | None, typer.Option(help="Seats at the table; by default as in training.")
    ] = None,
    rule: Rules = None,
    seed: Annotated[int | None, typer.Option(help="Names the deals; 0 or a secret by default.")] = None,
    workers: Workers = 1,
    json_file: JsonFile = None,
    figure: Annotated[Path | None, typer.Option(help="Draw it as a .pdf, .svg or .png.")] = None,
) -> None:
    """Play groups of runs against each other and a panel, and report with 95% intervals over seeds."""
    from rally_agents import arena
    from rally_agents.arena.comparing import tables
    from rally_agents.arena.comparing.figure import check_figure

    if clash := (rules := rule_options(rule, players)).keys() & _NOT_RULES:
        raise RallyError(f"--rule: {min(clash)} is not a rule")
    if figure:
        check_figure(figure)
    check_outputs(json_file, kind=Kind.JSON)
    check_outputs(figure, kind=Kind.OTHER)
    with progress_bar("matches") as on_progress:
        report = arena.compare(
            groups, panel or (), games, seed, workers=workers, on_progress=on_progress, **rules
        )
    with writing(report, json_file, None, None), contextlib.ExitStack() as in_any_case:
        if figure:
            in_any_case.callback(arena.save_figure, report, figure)
        shown = tables.against_panel(report), tables.head_to_head(report), tables.curves(report)
        show(shown, tables.notes(report))
