"""A report or a score card as JSON, CSV or one self-contained HTML page."""

import csv
import io
import json
from collections.abc import Callable
from html import escape
from pathlib import Path
from typing import Any

from rally_agents.arena import tables
from rally_agents.arena.charts import Curve, learning_chart, rating_chart
from rally_agents.arena.tally import Report
from rally_env.files import read_text

_STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; color: #22303c }
body { max-width: 820px; margin: 2em auto; padding: 0 1em }
h2 { font-size: 1.1em; margin-top: 2em }
div { overflow-x: auto }
table { border-collapse: collapse; font-variant-numeric: tabular-nums }
th, td { padding: .35em .8em; border-bottom: 1px solid #dde2e6; text-align: right; white-space: nowrap }
tr > :first-child { text-align: left; white-space: normal; overflow-wrap: anywhere; min-width: 6em }
svg { font-size: 13px; fill: currentColor }
p { margin: .3em 0; overflow-wrap: anywhere }
"""


def as_json(report: Report) -> str:
    """All of a report.

    Args:
        report: From `run_arena` or `run_suite`.

    Returns:
        The file's text.
    """
    return json.dumps(report, indent=2, allow_nan=False) + "\n"


def as_csv(report: Report) -> str:
    """A row for each bot, or for each trial.

    Args:
        report: From `run_arena` or `run_suite`.

    Returns:
        The file's text.
    """
    if "trials" in report:
        rows = [{"suite": report["suite"], "bot": report["bot"], **trial} for trial in report["trials"]]
    else:
        rows = [
            {
                **bot,
                **{f"forfeits_{cause}": n for cause, n in bot["forfeits"].items()},
                "seconds_a_move": seconds,
            }
            | {"forfeits": sum(bot["forfeits"].values())}
            for bot, seconds in zip(report["bots"], report["seconds_a_move"], strict=True)
        ]
    writer = csv.DictWriter(text := io.StringIO(), list(dict.fromkeys(key for row in rows for key in row)))
    writer.writeheader()
    writer.writerows({key: _inert(value) for key, value in row.items()} for row in rows)
    return text.getvalue()


def as_html(report: Report) -> str:
    """One page that needs no other file. Bots that are runs' folders get their learning curves drawn.

    Args:
        report: From `run_arena` or `run_suite`.

    Returns:
        The file's text.
    """
    if "trials" in report:
        return _page(_table(tables.score_card(report)))
    curves = {bot["name"]: curve for bot in report["bots"] if (curve := _curve(bot["name"]))}

    def tint(row: int, column: int) -> str:
        cell = report["pairwise"][row][column - 1] if column else None
        if cell is None:
            return ""
        colour = "42 127 158" if cell["rate"] > 0.5 else "217 101 59"
        interval = f"{cell['low']:.1%} to {cell['high']:.1%}"
        return f' style="background: rgb({colour} / {abs(cell["rate"] - 0.5) * 1.2:.2f})" title="{interval}"'

    return _page(
        _table(tables.standings(report)),
        f"<h2>Ratings</h2>{rating_chart(report)}",
        _table(tables.head_to_head(report), tint),
        f"<h2>Win rate in training, against each run's first panel bot</h2>{learning_chart(curves)}"
        if curves
        else "",
        "<h2>The games</h2>",
        *(
            f"<p>{escape(note)}</p>"
            for note in [*tables.notes(report), f"Rules: {json.dumps(report['rules'])}"]
        ),
    )


def _inert(value: Any) -> Any:
    """A spreadsheet would run text that starts like a formula."""
    is_formula = isinstance(value, str) and (
        value.lstrip().startswith(tuple("=+-@")) or value[:1] in ("\t", "\r")
    )
    return f"'{value}" if is_formula else value


def _curve(name: str) -> Curve:
    try:
        rows = csv.DictReader(read_text(Path(name, "curve.csv")).splitlines())
        return [(float(row["steps"]), float(row["win_rate"])) for row in rows]
    except (ValueError, KeyError, TypeError):  # no run of ours
        return []


def _table(table: tables.Table, attributes: Callable[[int, int], str] = lambda row, column: "") -> str:
    header = "".join(f"<th>{escape(title)}</th>" for title in table.header)
    rows = (
        "".join(f"<td{attributes(row, column)}>{escape(cell)}</td>" for column, cell in enumerate(cells))
        for row, cells in enumerate(table.rows)
    )
    body = "".join(f"<tr>{row}</tr>\n" for row in (header, *rows))
    return f"<h2>{escape(table.title)}</h2>\n<div><table>\n{body}</table></div>"


def _page(*sections: str) -> str:
    head = (
        '<meta charset="utf-8"><meta name="viewport" content="width=device-width"><title>Rally arena</title>'
    )
    body = "\n".join(["<h1>Rally arena</h1>", *sections])
    return f'<!doctype html>\n<html lang="en">{head}<style>{_STYLE}</style>\n<body>{body}</body></html>\n'
