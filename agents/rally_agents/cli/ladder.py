"""`rally ladder`."""

from pathlib import Path
from typing import Annotated

import typer

from rally_agents.cli.options import Cluster, Players, Rules, Workers, count_option, rule_options
from rally_agents.cli.output import CsvFile, HtmlFile, JsonFile, check_reports, progress_bar, show, writing
from rally_env import RallyError
from rally_env.support.outputs import note_inputs


def ladder(
    file: Annotated[Path, typer.Argument(help="The ladder, which the first `add` makes.")],
    words: Annotated[
        list[str] | None,
        typer.Argument(metavar="[add BOT…]", help="Newcomers; a run brings its checkpoints."),
    ] = None,
    game: Annotated[str | None, typer.Option(help="By default the first bot's, or else machbox.")] = None,
    games: Annotated[int | None, count_option("Games for each pair that meets; 400 by default.")] = None,
    players: Players = None,
    rule: Rules = None,
    seed: Annotated[int | None, typer.Option(help="Names the deals; 0 or a secret by default.")] = None,
    rivals: Annotated[int, typer.Option(help="How many earlier bots a newcomer meets.")] = 8,
    checkpoints: Annotated[int, typer.Option(help="The most that are taken from a run.")] = 20,
    workers: Workers = 1,
    cluster: Cluster = None,
    json_file: JsonFile = None,
    csv_file: CsvFile = None,
    html_file: HtmlFile = None,
) -> None:
    """Show a ladder of ratings, or add bots to it. Earlier games are kept, and not played again."""
    from rally_agents.arena import Ladder
    from rally_agents.arena.reporting import tables

    if words and (words[0] != "add" or len(words) < 2):
        raise RallyError(f"to enter bots, write: rally ladder {file} add BOT…")
    if not words:
        note_inputs(file)
    check_reports(json_file, csv_file, html_file)
    rules = rule_options(rule, players)
    for name in rules.keys() & {"path", "game", "games", "seed", "observation"}:
        raise RallyError(f"--rule: {name} is not a rule option")
    rungs, notes = Ladder(file, game, games, seed, **rules), []
    if words:
        with progress_bar() as on_progress:
            played = rungs.add(words[1:], rivals, checkpoints, workers, cluster, on_progress)
        notes.append(f"New games: {played:,}.")
    with writing(report := rungs.report(), json_file, csv_file, html_file):
        table, headlines = tables.ladder(tables.ranked(report)), tables.ladder_headlines(report)
        show([table], [*tables.ladder_notes(report), *notes], headlines=headlines)
