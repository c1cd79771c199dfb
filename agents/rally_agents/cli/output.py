"""Progress, tables and report files, for the commands that play or judge games."""

import contextlib
from collections.abc import Callable, Iterable, Iterator
from itertools import combinations
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from rich import box
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress
from rich.table import Column, Table

from rally_env.support.file_kinds import Kind
from rally_env.support.files import check_writable, write_atomically
from rally_env.support.outputs import check_apart, check_outputs, check_unread
from rally_env.support.text import printable

if TYPE_CHECKING:
    from rally_agents.arena.reporting import tables

JsonFile = Annotated[Path | None, typer.Option("--json", help="Write the whole report.")]
CsvFile = Annotated[Path | None, typer.Option("--csv", help="Write a row for each bot.")]
HtmlFile = Annotated[Path | None, typer.Option("--html", help="Write a page with charts.")]
_NAME_WIDTH, _FIGURE_WIDTH = 26, 9
"""The characters that a table's first column needs on a terminal, and each of the others."""


def check_reports(json: Path | None, csv: Path | None, html: Path | None) -> list[Path]:
    """Claim the files of a report before the work begins. Returns all the command's outputs so far."""
    for pair in combinations(filter(None, (json, csv, html)), 2):
        check_apart(*pair)
    check_outputs(json, kind=Kind.JSON)
    check_outputs(csv, kind=Kind.CSV)
    return check_outputs(html, kind=Kind.HTML)


def check_rows(*files: Path | None) -> None:
    """Claim files that are to hold one row of a table. A longer one may be the paper that the row is for."""
    for file in filter(None, files):
        check_writable(file, is_ours=lambda path: len(path.read_bytes().splitlines()) <= 1)
    check_outputs(*files, kind=Kind.OTHER)


@contextlib.contextmanager
def writing(
    report: dict[str, Any],
    json: Path | None,
    csv: Path | None,
    html: Path | None,
    *others: tuple[Path | None, Callable[[dict[str, Any]], str]],
) -> Iterator[None]:
    """Write the report to each file after the block, even if the block or one of the other files fails.

    Each of the `others` is a file, and the function that makes its text.
    """
    from rally_agents.arena import as_csv, as_html, as_json

    with contextlib.ExitStack() as each_in_any_case:
        for file, text in (*others, (html, as_html), (csv, as_csv), (json, as_json)):
            if file:
                each_in_any_case.callback(_write, file, text(report))
        yield


def _write(file: Path, text: str) -> None:
    check_unread(file)  # a bot may have imported it while it played
    write_atomically(file, text)


@contextlib.contextmanager
def progress_bar(unit: str = "games") -> Iterator[Callable[[int, int], None]]:
    console, columns = Console(stderr=True), (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task(unit, total=None)
        yield lambda played, planned: bar.update(task, completed=played, total=planned)


def show(
    shown: Iterable["tables.Table"],
    notes: Iterable[str] = (),
    justify: Any = "right",
    headlines: Iterable[str] = (),
) -> None:
    console = Console(markup=False, emoji=False, highlight=False)
    if not console.is_terminal:
        console.width = 500  # a file or a pipe gets whole lines
    if heading := "\n".join(map(printable, headlines)):
        console.print(heading, end="\n\n", style="bold")
    most = max(6, (console.width - _NAME_WIDTH) // _FIGURE_WIDTH)
    for title, (first, *others), rows in (
        part for each in shown if each.rows for part in each.in_parts(most)
    ):
        figures = (Column(each, justify=justify, overflow="fold") for each in others)
        table = Table(Column(first, overflow="fold"), *figures, box=box.SIMPLE_HEAD, pad_edge=False)
        for row in rows:
            table.add_row(*map(printable, row))
        console.print(printable(title), table)
    for note in notes:
        console.print(printable(note))
