"""`rally arena`."""

import contextlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from rich import box
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress
from rich.table import Column, Table

from rally_agents.cli.options import (
    ConfigFile,
    GameName,
    Players,
    Rules,
    count_option,
    gather_config,
    variant_in,
)
from rally_env import RallyError
from rally_env.files import check_writable, write_atomically
from rally_env.text import printable

if TYPE_CHECKING:
    from rally_agents.arena import tables

FAILED, INTERRUPTED = 2, 130


def arena(
    game: GameName,
    bots: Annotated[
        list[str], typer.Argument(help="Names, bot files, runs, .zip files, module:Class, URLs.")
    ],
    games: Annotated[int | None, count_option("Games a table; 1,000 by default.")] = None,
    config: ConfigFile = None,
    players: Players = None,
    rule: Rules = None,
    seed: Annotated[int | None, typer.Option(help="Names the deals; 0 by default.")] = None,
    until_decided: Annotated[
        bool, typer.Option("--until-decided", help="Stop once it is clear who is stronger.")
    ] = False,
    suite: Annotated[bool, typer.Option("--suite", help="Run one bot through the standard trials.")] = False,
    move_time: Annotated[float | None, typer.Option(help="Seconds a move, or the game is forfeit.")] = None,
    workers: Annotated[int, typer.Option(help="Processes to play in.")] = 1,
    cluster: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="A Dask scheduler to play on.")
    ] = None,
    json_file: Annotated[Path | None, typer.Option("--json", help="Write the whole report.")] = None,
    csv_file: Annotated[Path | None, typer.Option("--csv", help="Write a row for each bot.")] = None,
    html_file: Annotated[Path | None, typer.Option("--html", help="Write a page with charts.")] = None,
    record: Annotated[Path | None, typer.Option(metavar="FOLDER", help="Keep replays here.")] = None,
    record_only: Annotated[
        str, typer.Option(help="all, losses (the first bot's), forfeits or cut-offs.")
    ] = "all",
    record_limit: Annotated[int, typer.Option(help="How many replays at most.")] = 20,
) -> None:
    """Play bots against each other, seats rotated, and report with 95% intervals."""
    from rally_agents.arena import Recording, as_csv, as_html, as_json, run_arena, run_suite

    recipe = gather_config(game, config, players, rule)
    outputs = [
        (file, write)
        for file, write in ((json_file, as_json), (csv_file, as_csv), (html_file, as_html))
        if file
    ]
    _check_outputs([file for file, _ in outputs])
    if suite and (len(bots) != 1 or recipe.rules or seed is not None or until_decided or record):
        raise RallyError("--suite takes one bot, and no rules, --seed, --until-decided or --record")
    options: dict[str, Any] = {"move_time": move_time, "workers": workers, "cluster": cluster}
    with progress_bar() as options["on_progress"]:
        if suite:
            report = run_suite(str(recipe.game), bots[0], games, **options)
        else:
            recording = Recording(record, record_only, record_limit) if record else None
            report = run_arena(
                variant_in(recipe),
                bots,
                games,
                seed or 0,
                until_decided=until_decided,
                record=recording,
                **options,
            )
    with contextlib.ExitStack() as each_in_any_case:
        for file, write in reversed(outputs):
            each_in_any_case.callback(write_atomically, file, write(report))
        _show(report)
    if report["interrupted"]:
        raise typer.Exit(FAILED if report["failure"] else INTERRUPTED)


def _check_outputs(files: list[Path]) -> None:
    for number, file in enumerate(files):
        check_writable(file)
        if (file.is_file() or not file.exists()) and file.resolve() in map(Path.resolve, files[:number]):
            raise RallyError(f"{file} is named for two reports; give each a file of its own")


@contextlib.contextmanager
def progress_bar() -> Iterator[Callable[[int, int], None]]:
    console, columns = Console(stderr=True), (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task("games", total=None)
        yield lambda played, planned: bar.update(task, completed=played, total=planned)


def _show(report: dict[str, Any]) -> None:
    from rally_agents.arena import tables

    console = Console(markup=False, emoji=False, highlight=False)
    if not console.is_terminal:
        console.width = 500  # a file or a pipe gets whole lines
    if "trials" in report:
        _print_table(console, tables.score_card(report))
        return
    _print_table(console, tables.standings(report))
    if len(report["bots"]) > 2:
        _print_table(console, tables.head_to_head(report))
    console.print(*map(printable, tables.notes(report)), sep="\n")


def _print_table(console: Console, table: "tables.Table") -> None:
    first, *others = table.header
    columns = Column(first, overflow="fold"), *(Column(title, justify="right") for title in others)
    shown = Table(*columns, box=box.SIMPLE_HEAD, pad_edge=False)
    for row in table.rows:
        shown.add_row(*map(printable, row))
    console.print(printable(table.title), shown)
