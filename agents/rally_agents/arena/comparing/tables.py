"""A comparison of runs as tables of text."""

from collections.abc import Mapping
from statistics import fmean
from typing import Any

from rally_agents.arena.reporting.runs import spread
from rally_agents.arena.reporting.tables import SCORES, Table, evidence_notes, interval
from rally_agents.arena.scoring.tally import Report

_POINTS_SHOWN = 5


def against_panel(report: Report) -> Table:
    has_mean = len(report["panel"]) > 1
    rows = [
        [
            group["name"],
            str(len(group["runs"])),
            f"{fmean(run['steps'] for run in group['runs']):,.0f}",
            *map(_shown, [*group["against"].values(), *[group["panel"]] * has_mean]),
        ]
        for group in report["groups"]
    ]
    scores = f"{SCORES[report['measure']]}s in {report['games']:,} games a match"
    title = f"{report['game']}: {scores}, with 95% intervals over seeds"
    rivals = [f"against {name}" for name in report["panel"]] + ["mean"] * has_mean
    return Table(title, ["group", "runs", "decisions", *rivals], rows)


def head_to_head(report: Report) -> Table:
    rows = [
        [
            f"{pair['first']} against {pair['second']}",
            _shown(pair["win_rate"]),
            _shown(pair["probability_of_improvement"], ".0%"),
            _shown(pair["panel_difference"], "+.1%"),
        ]
        for pair in report["pairs"]
    ]
    header = ["groups", SCORES[report["measure"]], "probability of improvement", "lead against the panel"]
    return Table("Each run against each run of another group", header, rows)


def curves(report: Report) -> Table:
    """A few evenly spaced points of each group's learning curve."""
    rows = [
        [group["name"], f"{point['steps']:,}", _shown(point)]
        for group in report["groups"]
        for point in spread(group["curve"], _POINTS_SHOWN)
    ]
    title = f"During training, against {report['curves_against']}"
    return Table(title, ["group", "decisions", SCORES[report["measure"]]], rows)


def notes(report: Report) -> list[str]:
    meaning = "The probability of improvement is that a run of the first group beats a run of the second."
    return [*[meaning] * bool(report["pairs"]), *evidence_notes(report), f"Seed: {report['seed']}."]


def _shown(estimate: Mapping[str, Any], style: str = ".1%") -> str:
    mean, low, high = estimate["mean"], estimate["low"], estimate["high"]
    return format(mean, style) if low is None else interval(style, mean, low, high)
