"""A comparison of runs as a figure, as wide as the text of a two-column paper."""

import io
import os
import textwrap
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from rally_agents.arena.migrations import COMPARISON
from rally_agents.arena.reporting.tables import SCORES
from rally_agents.arena.scoring.tally import Report
from rally_env import RallyError
from rally_env.support.extras import require_extra
from rally_env.support.files import write_atomically
from rally_env.support.text import printable

KINDS = ("pdf", "svg", "png")
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
"""Okabe and Ito's, which colour-blind readers can tell apart. The dashes do the same in grey print."""
_DASHES = ("-", "--", "-.", ":")
_STYLE: Any = {
    "font.size": 8,
    "axes.axisbelow": True,
    "axes.titlesize": 8,
    "axes.titlelocation": "left",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "grid.color": "0.9",
    "pdf.fonttype": 42,  # publishers refuse the default, Type 3
    "text.parse_math": False,  # a name may hold dollar signs
    "text.usetex": False,
}
_WIDTH, _CURVES_HEIGHT, _LINE_HEIGHT, _AXIS_HEIGHT = 7.0, 2.5, 0.13, 0.7  # inches


def check_figure(path: Path) -> str:
    """Refuse a figure that cannot be drawn, before any game is played. Returns the kind of its file."""
    require_extra("figures", "matplotlib")
    if (kind := path.suffix.lower().removeprefix(".")) not in KINDS:
        raise RallyError(f"{path}: a figure's name should end in .pdf, .svg or .png")
    return kind


def save_figure(report: Report, path: str | os.PathLike[str]) -> None:
    """Draw the learning curves, the final scores and the head-to-head. It needs the `figures` extra.

    Args:
        report: From `compare`.
        path: Its name ends in .pdf, .svg or .png. An earlier picture there is replaced.

    Raises:
        RallyError: The file cannot be written.
    """
    kind = check_figure(Path(path))
    import matplotlib

    with matplotlib.rc_context(_STYLE):
        _figure(COMPARISON.upgraded(report)).savefig(picture := io.BytesIO(), format=kind, dpi=300)
    write_atomically(Path(path), picture.getvalue())


def _figure(report: Report) -> Any:
    from matplotlib.figure import Figure

    groups, pairs = report["groups"], report["pairs"]
    has_curves = any(group["curve"] for group in groups)
    lines = max([2, *(_pair_label(pair).count("\n") + 1 for pair in pairs)]) + 1
    rows_height = _LINE_HEIGHT * lines * max(len(groups), len(pairs))
    heights = [_CURVES_HEIGHT] * has_curves + [_AXIS_HEIGHT + rows_height]
    figure = Figure((_WIDTH, sum(heights)), layout="constrained")
    rows = figure.subfigures(len(heights), squeeze=False, height_ratios=heights)[:, 0]
    below = rows[-1].subplots(1, 1 + bool(pairs), squeeze=False)[0]
    for axes in below:
        axes.set_xlabel(_axis_label(report))
    if has_curves:
        _draw_curves(rows[0].subplots(), report)
    _draw_panel(below[0], report)
    if pairs:
        _draw_pairs(below[1], report)
    return figure


def _draw_curves(axes: Any, report: Report) -> None:
    lines, labels = [], []
    for place, group in enumerate(report["groups"]):
        if not (curve := group["curve"]):
            continue
        steps, mean, low, high = (
            np.array([point[key] for point in curve], float) for key in ("steps", "mean", "low", "high")
        )
        colour, dashes, is_point = _colour(place), _DASHES[place % len(_DASHES)], len(curve) == 1
        lines += axes.plot(steps / 1e6, 100 * mean, color=colour, ls=dashes, marker="o" * is_point)
        axes.fill_between(steps / 1e6, 100 * low, 100 * high, color=colour, alpha=0.18, lw=4 * is_point)
        labels.append(f"{_wrapped(group['name'])} (n = {len(group['runs'])})")
    axes.set(xlabel="Decisions of training (millions)", ylabel=_axis_label(report), xlim=(0, None))
    axes.set_title(f"During training, against {_wrapped(report['curves_against'], 60)}")
    axes.grid(axis="y")
    axes.legend(lines, labels, frameon=False, loc="center left", bbox_to_anchor=(1, 0.5))


def _draw_panel(axes: Any, report: Report) -> None:
    for place, group in enumerate(report["groups"]):
        _draw_estimate(axes, place, group["panel"], [run["panel"] for run in group["runs"]], _colour(place))
    rivals = _wrapped(report["panel"][0]) if len(report["panel"]) == 1 else "the panel"
    _label_rows(
        axes, [_wrapped(group["name"]) for group in report["groups"]], f"At the end, against {rivals}"
    )


def _draw_pairs(axes: Any, report: Report) -> None:
    axes.axvline(50, color="0.5", lw=0.8, ls=":")
    for place, pair in enumerate(report["pairs"]):
        _draw_estimate(axes, place, pair["win_rate"], np.ravel(pair["win_rates"]).tolist(), "0.2")
    _label_rows(axes, list(map(_pair_label, report["pairs"])), "Head to head")
    chances = [f"{pair['probability_of_improvement']['mean']:.2f}" for pair in report["pairs"]]
    right = axes.secondary_yaxis("right")
    right.set_ticks(range(len(chances)), chances)
    right.set_ylabel("P(improvement)")
    right.tick_params(length=0)
    right.spines["right"].set_visible(False)


def _draw_estimate(axes: Any, row: int, estimate: Mapping[str, Any], rates: list[float], colour: str) -> None:
    """The mean as a dot, its interval as a bar, and each run or match as a tick below them."""
    if estimate["low"] is not None:
        axes.plot([100 * estimate["low"], 100 * estimate["high"]], [row, row], color=colour)
    axes.plot(100 * estimate["mean"], row, "o", color=colour, markersize=4)
    axes.plot(100 * np.array(rates), [row + 0.24] * len(rates), "|", color=colour, markersize=4, alpha=0.7)


def _label_rows(axes: Any, labels: list[str], title: str) -> None:
    axes.set_yticks(range(len(labels)), labels)
    axes.set(ylim=(len(labels) - 0.4, -0.5), title=title)
    axes.tick_params(axis="y", length=0)
    axes.grid(axis="x")


def _axis_label(report: Report) -> str:
    return f"{SCORES[report['measure']].capitalize()} (%)"


def _pair_label(pair: Mapping[str, Any]) -> str:
    return f"{_wrapped(pair['first'])}\nvs {_wrapped(pair['second'])}"


def _colour(place: int) -> str:
    return _COLOURS[place % len(_COLOURS)]


def _wrapped(name: str, width: int = 24) -> str:
    return textwrap.fill(printable(name), width)
