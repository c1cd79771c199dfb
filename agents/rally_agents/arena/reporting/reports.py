"""A report, a ladder or a score card as JSON, CSV or one self-contained HTML page."""

import csv
import io
import json
from collections.abc import Callable
from functools import partial
from html import escape
from typing import Any

from rally_agents.arena.reporting import tables
from rally_agents.arena.reporting.charts import curve_chart, rating_chart
from rally_agents.arena.reporting.runs import Curve, learning_curve
from rally_agents.arena.scoring.tally import Report

_STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; color: #22303c }
body { max-width: 1060px; margin: 2em auto; padding: 0 1em }
h2 { font-size: 1.1em; margin-top: 2em }
div { overflow-x: auto }
table { border-collapse: collapse; font-variant-numeric: tabular-nums }
th, td { padding: .35em .6em; border-bottom: 1px solid #dde2e6; text-align: right; white-space: nowrap }
tr > :first-child { text-align: left; white-space: normal; overflow-wrap: anywhere; min-width: 11em }
svg[viewBox], .bars { max-width: 760px }
svg { font-size: 13px; fill: currentColor }
.bars { width: 100% }
.bars td { border: 0; padding-block: 0; position: relative; height: 28px }
.bars td + td { width: 62% }
.bars svg { position: absolute; inset: 0; width: 100%; height: 100% }
.key { border-left: 1.2em solid; padding-left: .5em }
p { margin: .3em 0; overflow-wrap: anywhere }
"""


def as_json(report: Report) -> str:
    """All of a report.

    Args:
        report: From `run_arena`, `run_suite` or `Ladder.report`.

    Returns:
        The file's text.
    """
    return json.dumps(report, indent=2, allow_nan=False) + "\n"


def as_csv(report: Report) -> str:
    """A row for each bot, or for each trial.

    Args:
        report: From `run_arena`, `run_suite` or `Ladder.report`.

    Returns:
        The file's text.
    """
    if "trials" in report:
        rows = [{"suite": report["suite"], "bot": report["bot"], **trial} for trial in report["trials"]]
    elif "ladder" in report:
        rows = report["bots"]
    else:
        rows = list(map(_flat, report["bots"], report["seconds_a_move"]))
    writer = csv.DictWriter(text := io.StringIO(), list(dict.fromkeys(key for row in rows for key in row)))
    writer.writeheader()
    writer.writerows({key: _inert(value) for key, value in row.items()} for row in rows)
    return text.getvalue()


def as_html(report: Report) -> str:
    """One page that needs no other file. Bots that are runs' folders get their learning curves drawn.

    Args:
        report: From `run_arena`, `run_suite` or `Ladder.report`.

    Returns:
        The file's text.
    """
    if "trials" in report:
        return _page(_table(tables.score_card(report)))
    shown, is_ladder = tables.ranked(report), "ladder" in report
    notes = tables.ladder_notes(report) if is_ladder else tables.notes(report)
    has_p_values = len(report["bots"]) > 2 and any(
        cell and "p_value" in cell for cell in report["pairwise"][0]
    )
    return _page(
        _table(tables.ladder(shown) if is_ladder else tables.standings(shown)),
        _checkpoint_ratings(shown) if is_ladder else _learning_curves(shown),
        f"<h2>Ratings</h2>{rating_chart(shown)}",
        _table(tables.head_to_head(shown), partial(_tint, shown)),
        _table(tables.p_values(shown)) if has_p_values else "",
        _table(tables.style(shown)),
        "<h2>The games</h2>",
        *(f"<p>{escape(note)}</p>" for note in [*notes, f"Rules: {json.dumps(report['rules'])}"]),
    )


def _learning_curves(report: Report) -> str:
    names = [bot["name"] for bot in report["bots"]]
    found = map(learning_curve, report.get("sources", names))
    curves = {name: curve for name, curve in zip(names, found, strict=True) if curve}
    title = "Win rate in training, against each run's first panel bot"
    return f"<h2>{title}</h2>{curve_chart(curves, are_rates=True)}" if curves else ""


def _checkpoint_ratings(report: Report) -> str:
    curves: dict[str, Curve] = {}
    for bot in (bot for bot in report["bots"] if bot["run"] and bot["steps"]):
        curves.setdefault(bot["run"], []).append(
            (bot["steps"], bot["rating"], bot["rating_low"], bot["rating_high"])
        )
    return f"<h2>Rating in training</h2>{curve_chart(curves, are_rates=False)}" if curves else ""


def _tint(report: Report, row: int, column: int) -> str:
    """The heat map: blue where the row is ahead, and orange where it is behind."""
    if (cell := report["pairwise"][row][column - 1] if column else None) is None:
        return ""
    colour, depth = "42 127 158" if cell["rate"] > 0.5 else "217 101 59", abs(cell["rate"] - 0.5) * 1.2
    hint = f"Against {report['bots'][column - 1]['name']}: {cell['low']:.1%} to {cell['high']:.1%}"
    return f' style="background: rgb({colour} / {depth:.2f})" title="{escape(hint)}"'


def _flat(bot: dict[str, Any], seconds: float) -> dict[str, Any]:
    """A bot's row, with a column for each number that it holds."""
    row = {key: value for key, value in bot.items() if key not in ("style", "usage")}
    row |= {f"forfeits_{cause}": count for cause, count in bot["forfeits"].items()}
    row |= {"forfeits": sum(bot["forfeits"].values()), "seconds_a_move": seconds}
    return row | bot.get("style", {}) | bot.get("usage", {})


def _inert(value: Any) -> Any:
    """A spreadsheet would run text that starts like a formula."""
    is_formula = isinstance(value, str) and (
        value.lstrip().startswith(tuple("=+-@")) or value[:1] in ("\t", "\r")
    )
    return f"'{value}" if is_formula else value


def _table(table: tables.Table, attributes: Callable[[int, int], str] = lambda row, column: "") -> str:
    if not table.rows:
        return ""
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
