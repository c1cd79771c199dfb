"""A report, a ladder or a score card as JSON, CSV or one self-contained HTML page."""

import csv
import io
import json
from collections.abc import Callable
from functools import partial
from html import escape
from typing import Any

from rally_agents.arena.matches.sealing import EXACT_IN_JSON
from rally_agents.arena.migrations import LADDER_REPORT, MATCH_REPORT, upgraded_card
from rally_agents.arena.reporting import cards, tables
from rally_agents.arena.reporting.charts import curve_chart, rating_chart
from rally_agents.arena.reporting.runs import Curve, learning_curve
from rally_agents.arena.scoring.tally import Report

_STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; color: #22303c }
body { max-width: 1060px; margin: 2em auto; padding: 0 1em }
h2 { font-size: 1.1em; margin-top: 2em; overflow-wrap: anywhere }
div { overflow-x: auto }
table { border-collapse: collapse; font-variant-numeric: tabular-nums }
th, td { padding: .35em .6em; border-bottom: 1px solid #dde2e6; text-align: right; white-space: nowrap }
th { white-space: normal; vertical-align: bottom }
tr > :first-child { text-align: left; white-space: normal; overflow-wrap: anywhere; min-width: 11em }
.pairs tr > :first-child { position: sticky; left: 0; background: white }
.pairs td:empty { background: #eef1f3 }
.pairs:has(th:nth-child(10)) { font-size: 13px }
.pairs:has(th:nth-child(10)) :is(th, td) { padding-inline: .35em }
.headline { border-left: 4px solid #d9653b; background: #fdf4ef; padding: .5em .8em; font-weight: 600 }
.words :is(th, td) { text-align: left; white-space: normal }
.words td:nth-child(2) { min-width: 13em }
.curves, .bars { max-width: 760px; box-sizing: border-box }
svg { font-size: 13px; fill: currentColor; overflow: visible }
text { dominant-baseline: middle }
.curves { margin: 0; padding: 32px 16px 48px 48px }
.curves > svg { display: block; width: 100%; height: 240px }
.curves * { vector-effect: non-scaling-stroke }
.bars { width: 100% }
.bars td { border: 0; padding-block: 0; position: relative; height: 28px }
.bars td + td { width: 62% }
.bars svg { position: absolute; inset: 0; width: 100%; height: 100% }
.key { border-left: 1.2em solid; padding-left: .5em }
p { margin: .3em 0; overflow-wrap: anywhere }
@media (max-width: 1100px) {
  div:has(.pairs th:nth-child(12))::before { content: "Scroll sideways for more."; position: sticky; left: 0 }
}
@media (max-width: 760px) {
  tr > :first-child { min-width: 7em }
  .pairs { font-size: 13px }
  .bars svg { font-size: 12px }
  div:has(.pairs th:nth-child(6))::before { content: "Scroll sideways for more."; position: sticky; left: 0 }
  .pairs :is(th, td) { padding-inline: .4em }
  .facts, .facts tbody, .facts tr { display: block }
  .facts tr { padding: .4em 0; border-bottom: 1px solid #dde2e6 }
  .facts tr:first-child, .facts td:empty { display: none }
  .facts td { display: flex; justify-content: space-between; gap: 1em; padding: 0; border: 0 }
  .facts td { white-space: normal }
  .facts td:first-child { font-weight: 600 }
  .facts td + td::before { content: attr(data-title); color: #5b6770; text-align: left }
}
"""
_MOST_COLUMNS = 15
"""So many columns of pairs fit the page's width."""
_WITH_UNITS = {
    "rating": "rating, in Elo points",
    "steps": "decisions of training",
    "cards held": "cards held at a turn's end",
    "mean aim": "aim, in % of the plank",
}
_PER_GAME = "hits given", "hits taken", "turns missed", "cards played", "bridges tried", "bridges fallen"


def as_json(report: Report) -> str:
    """All of a report.

    Args:
        report: From `run_arena`, `run_suite`, `compare` or `Ladder.report`.

    Returns:
        The file's text.
    """
    if (report.get("seed") or 0) >= EXACT_IN_JSON:
        report = report | {"seed_text": str(report["seed"])}
    return json.dumps(report, indent=2, allow_nan=False) + "\n"


def as_csv(report: Report) -> str:
    """A row for each bot, or for each trial.

    Args:
        report: From `run_arena`, `run_suite` or `Ladder.report`.

    Returns:
        The file's text.
    """
    if "trials" in (report := _upgraded(report)):
        whole = {key: report[key] for key in ("score", "score_low", "score_high", "fingerprint", "version")}
        rows = [{"suite": report["suite"], "bot": report["bot"], **row, **whole} for row in report["trials"]]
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
    if "trials" in (report := _upgraded(report)):
        return page(
            _paragraphs(cards.headlines(report), "headline"),
            _table(cards.trials(report), "facts words"),
            _table(cards.beside_references(report), "facts words"),
            _paragraphs(cards.notes(report)),
        )
    shown, is_ladder = tables.ranked(report), "ladder" in report
    headlines = tables.ladder_headlines(report) if is_ladder else tables.headlines(report)
    notes = tables.ladder_notes(report) if is_ladder else tables.notes(report)
    has_p_values = len(report["bots"]) > 2 and any(
        cell and cell["p_value"] is not None for row in report["pairwise"] for cell in row
    )
    p_values = tables.p_values(shown).in_parts(_MOST_COLUMNS) if has_p_values else []
    return page(
        _paragraphs(headlines, "headline"),
        _table(tables.ladder(shown) if is_ladder else tables.standings(shown)),
        _checkpoint_ratings(shown) if is_ladder else _learning_curves(shown),
        f"<h2>Ratings</h2>{rating_chart(shown)}",
        *(
            _table(part, "pairs", partial(_tint, shown, part))
            for part in tables.head_to_head(shown).in_parts(_MOST_COLUMNS)
        ),
        *(_table(part, "pairs") for part in p_values),
        *(() if is_ladder else map(_table, (tables.judged(shown), tables.style(shown)))),
        "<h2>The games</h2>",
        _paragraphs([*notes, f"Rules: {json.dumps(report['rules'])}"]),
    )


def _upgraded(report: Report) -> Report:
    if "trials" in report:
        return upgraded_card(report)
    return (LADDER_REPORT if "ladder" in report else MATCH_REPORT).upgraded(report)


def _learning_curves(report: Report) -> str:
    runs = zip(report["bots"], map(learning_curve, report["sources"]), strict=True)
    curves = {f"{bot['name']}, against {found[0]}": found[1] for bot, found in runs if found}
    title = tables.SCORES[report["measure"]]
    return f"<h2>{title.capitalize()} in training</h2>{curve_chart(curves, title)}" if curves else ""


def _checkpoint_ratings(report: Report) -> str:
    curves: dict[str, Curve] = {}
    for bot in (bot for bot in report["bots"] if bot["run"] and bot["steps"]):
        curves.setdefault(bot["run"], []).append(
            (bot["steps"], bot["rating"], bot["rating_low"], bot["rating_high"])
        )
    return f"<h2>Rating in training</h2>{curve_chart(curves, None)}" if curves else ""


def _tint(report: Report, table: tables.Table, row: int, column: int) -> str:
    """The heat map: blue where the row is ahead, and orange where it is behind."""
    if not column:
        return ""
    rival = int(table.header[column]) - report["first_number"]
    if (cell := report["pairwise"][row][rival]) is None:
        return ""
    colour, depth = "42 127 158" if cell["rate"] > 0.5 else "217 101 59", abs(cell["rate"] - 0.5) * 1.2
    hint = f"Against {report['bots'][rival]['name']}: {cell['low']:.1%} to {cell['high']:.1%}"
    return f' style="background: rgb({colour} / {depth:.2f})" title="{escape(hint)}"'


def _flat(bot: dict[str, Any], seconds: float) -> dict[str, Any]:
    """A bot's row, with a column for each number that it holds."""
    row = {key: value for key, value in bot.items() if key not in ("style", "usage", "judged")}
    row |= {f"judged_{name}": value for name, value in bot.get("judged", {}).items()}
    row |= {f"forfeits_{cause}": count for cause, count in bot["forfeits"].items()}
    row |= {"forfeits": sum(bot["forfeits"].values()), "seconds_a_move": seconds}
    return row | bot["style"] | bot["usage"]


def _inert(value: Any) -> Any:
    """A spreadsheet would run text that starts like a formula."""
    is_formula = isinstance(value, str) and (
        value.lstrip().startswith(tuple("=+-@")) or value[:1] in ("\t", "\r")
    )
    return f"'{value}" if is_formula else value


def _table(
    table: tables.Table, layout: str = "facts", attributes: Callable[[int, int], str] = lambda row, column: ""
) -> str:
    """On a narrow screen each row of `facts` becomes a list, and `pairs` scroll beside their rows' names."""
    if not table.rows:
        return ""
    titles = [
        escape(_WITH_UNITS.get(title, title)) + " per game" * (title in _PER_GAME) for title in table.header
    ]
    header = "".join(f"<th>{title}</th>" for title in titles)
    rows = (
        "".join(
            f'<td data-title="{titles[column]}"{attributes(row, column)}>{escape(cell)}</td>'
            for column, cell in enumerate(cells)
        )
        for row, cells in enumerate(table.rows)
    )
    body = "".join(f"<tr>{row}</tr>\n" for row in (header, *rows))
    return f'<h2>{escape(table.title)}</h2>\n<div><table class="{layout}">\n{body}</table></div>'


def _paragraphs(lines: list[str], kind: str = "note") -> str:
    return "\n".join(f'<p class="{kind}">{escape(line)}</p>' for line in lines)


def page(*sections: str, title: str = "Rally arena", style: str = "") -> str:
    head = '<meta charset="utf-8"><meta name="viewport" content="width=device-width">'
    head += f"<title>{escape(title)}</title>"
    body = "\n".join([f"<h1>{escape(title)}</h1>", *sections])
    return (
        f'<!doctype html>\n<html lang="en">{head}<style>{_STYLE}{style}</style>\n<body>{body}</body></html>\n'
    )
