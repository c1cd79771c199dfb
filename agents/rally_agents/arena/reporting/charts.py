"""The charts of an HTML report, as inline SVG. Places are percentages, so text keeps its size on a phone."""

import math
from collections.abc import Callable, Mapping, Sequence
from html import escape
from itertools import cycle
from typing import NamedTuple

from rally_agents.arena.reporting.runs import Curve
from rally_agents.arena.scoring.tally import Report

COLOURS = ("#2a7f9e", "#d9653b", "#3f9a5f", "#8a5fc0", "#b8901e", "#c4508c", "#5b6770")
_PEN = 'fill="none" stroke-width="2.5" stroke-linecap="round" stroke-linejoin="round"'
_GRID = 'stroke="#dde2e6"'


class Axis(NamedTuple):
    title: str
    ticks: Mapping[float, str]


def rating_chart(report: Report) -> str:
    bars = [(bot["name"], bot["rating"], bot["rating_low"], bot["rating_high"]) for bot in report["bots"]]
    return interval_chart(bars, "Ratings", "Elo points")


def interval_chart(bars: Sequence[tuple[str, float, float, float]], title: str, unit: str) -> str:
    """A name, a mean and its interval in each row. It is laid out as a table, so that long names wrap."""
    ticks = _ticks(min(low for _, _, low, _ in bars), max(high for *_, high in bars), 3)
    x = _scale(ticks, 10, 90)

    def rule(start: float, end: float, top: int, bottom: int, pen: str) -> str:
        return f'<line x1="{x(start):.1f}%" x2="{x(end):.1f}%" y1="{top}%" y2="{bottom}%" {pen}/>'

    grid = "".join(rule(tick, tick, 0, 100, _GRID) for tick in ticks)
    rows = [
        (
            name,
            grid + rule(low, high, 50, 50, f'stroke="{COLOURS[0]}" {_PEN}') + _dot(x(mean), 50, COLOURS[0]),
        )
        for name, mean, low, high in bars
    ]
    axis = "".join(_label(f"{tick:g}", x(tick), 60) for tick in ticks)
    rows += [("", axis), ("", _label(unit, 50, 40))]
    cells = "".join(f"<tr><td>{escape(name)}</td><td><svg>{art}</svg></td></tr>" for name, art in rows)
    return f'<table class="bars" role="img" aria-label="{escape(title)} with 95% intervals">{cells}</table>'


def curve_chart(curves: Mapping[str, Curve], score: str | None) -> str:
    """The named score, or else ratings, against the decisions trained, in the bands of their intervals."""
    steps, _, lows, highs = zip(*(point for curve in curves.values() for point in curve), strict=True)
    ticks = _ticks(0, max(steps), 4)
    levels = [0, 0.25, 0.5, 0.75, 1] if score else _ticks(min(lows), max(highs), 6)
    unit, prefix = (1e6, "million") if ticks[-1] >= 1e6 else (1e3, "thousand")
    across = Axis(f"{prefix} decisions of training", {tick: f"{tick / unit:,g}" for tick in ticks})
    up = Axis(score or "Elo points", {level: format(level, ".0%" if score else "g") for level in levels})
    return band_chart(curves, "Learning curves", across, up)


def band_chart(curves: Mapping[str, Sequence[Sequence[float]]], title: str, across: Axis, up: Axis) -> str:
    """Lines in the bands of their intervals. A point is a place across, a mean, a low and a high.

    A curve of one point is a dot on a bar.
    """
    x, y = _scale(list(across.ticks), 0, 100), _scale(list(up.ticks), 100, 0)
    axes = [_label(words, x(tick), 106) for tick, words in across.ticks.items()]
    axes += [_label(across.title, 50, 114), _label(up.title, 0, -8)]
    for level, words in up.ticks.items():
        axes.append(f'<line x2="100%" y1="{y(level):.1f}%" y2="{y(level):.1f}%" {_GRID}/>')
        axes.append(_label(words, -1.5, y(level), "end"))
    lines, dots, keys = [], [], []
    for (name, curve), colour in zip(curves.items(), cycle(COLOURS)):
        keys.append(f'<p class="key" style="border-color: {colour}">{escape(name)}</p>')
        if len(curve) == 1:
            place, (mean, low, high) = x(curve[0][0]), map(y, curve[0][1:])
            lines.append(f'<path d="M{place:.2f},{low:.2f}V{high:.2f}" stroke="{colour}" {_PEN}/>')
            dots.append(_dot(place, mean, colour))
            continue
        means, lower, upper = (
            [f"{x(at[0]):.2f},{y(at[part]):.2f}" for at in sorted(curve, key=tuple)] for part in (1, 2, 3)
        )
        band = " ".join(lower + upper[::-1])
        lines += [
            f'<polygon points="{band}" fill="{colour}" stroke="{colour}" opacity=".2"/>',
            f'<polyline points="{" ".join(means)}" stroke="{colour}" {_PEN}/>',
        ]
    plot = f'<svg viewBox="0 0 100 100" preserveAspectRatio="none">{"".join(lines)}</svg>'
    picture = f'<svg role="img" aria-label="{escape(title)}">{"".join(axes)}{plot}{"".join(dots)}</svg>'
    return f'<figure class="curves">{picture}</figure>{"".join(keys)}'


def _ticks(low: float, high: float, about: int) -> list[float]:
    """Round numbers that span the range, in about so many steps."""
    rough = (high - low or 1) / about
    power = 10 ** math.floor(math.log10(rough))
    step = next(power * size for size in (1, 2, 5, 10) if power * size >= rough)
    first = math.floor(low / step)
    return [step * number for number in range(first, max(math.ceil(high / step), first + 1) + 1)]


def _scale(ticks: Sequence[float], start: float, end: float) -> Callable[[float], float]:
    return lambda value: start + (end - start) * (value - ticks[0]) / (ticks[-1] - ticks[0])


def _dot(x: float, y: float, colour: str) -> str:
    return f'<circle cx="{x:.1f}%" cy="{y:.1f}%" r="4.5" fill="{colour}"/>'


def _label(words: str, x: float, y: float, anchor: str = "middle") -> str:
    return f'<text x="{x:.1f}%" y="{y:.1f}%" text-anchor="{anchor}">{escape(words)}</text>'
