"""The charts of an HTML report, as inline SVG. Places are percentages, so text keeps its size on a phone."""

import math
from collections.abc import Callable, Mapping, Sequence
from html import escape
from itertools import cycle

from rally_agents.arena.reporting.runs import Curve
from rally_agents.arena.scoring.tally import Report

COLOURS = ("#2a7f9e", "#d9653b", "#3f9a5f", "#8a5fc0", "#b8901e", "#c4508c", "#5b6770")
_PEN = 'fill="none" stroke-width="2.5" stroke-linecap="round" stroke-linejoin="round"'
_GRID = 'stroke="#dde2e6"'


def rating_chart(report: Report) -> str:
    """Each bot's rating and its interval. It is laid out as a table, so that long names wrap."""
    bots = report["bots"]
    ticks = _ticks(min(bot["rating_low"] for bot in bots), max(bot["rating_high"] for bot in bots), 3)
    x = _scale(ticks, 10, 90)

    def rule(start: float, end: float, top: int, bottom: int, pen: str) -> str:
        return f'<line x1="{x(start):.1f}%" x2="{x(end):.1f}%" y1="{top}%" y2="{bottom}%" {pen}/>'

    grid = "".join(rule(tick, tick, 0, 100, _GRID) for tick in ticks)
    rows = [
        (
            bot["name"],
            grid
            + rule(bot["rating_low"], bot["rating_high"], 50, 50, f'stroke="{COLOURS[0]}" {_PEN}')
            + f'<circle cx="{x(bot["rating"]):.1f}%" cy="50%" r="4.5" fill="{COLOURS[0]}"/>',
        )
        for bot in bots
    ]
    axis = "".join(_label(f"{tick:g}", x(tick), 60) for tick in ticks)
    rows += [("", axis), ("", _label("Elo points", 50, 40))]
    cells = "".join(f"<tr><td>{escape(name)}</td><td><svg>{art}</svg></td></tr>" for name, art in rows)
    return f'<table class="bars" role="img" aria-label="Ratings with 95% intervals">{cells}</table>'


def curve_chart(curves: Mapping[str, Curve], score: str | None) -> str:
    """The named score, or else ratings, against the decisions trained, in the bands of their intervals."""
    steps, _, lows, highs = zip(*(point for curve in curves.values() for point in curve), strict=True)
    ticks = _ticks(0, max(steps), 4)
    levels = [0, 0.25, 0.5, 0.75, 1] if score else _ticks(min(lows), max(highs), 6)
    x, y = _scale(ticks, 0, 100), _scale(levels, 100, 0)
    unit, prefix = (1e6, "million") if ticks[-1] >= 1e6 else (1e3, "thousand")
    axes = [_label(f"{tick / unit:,g}", x(tick), 106) for tick in ticks]
    axes.append(_label(f"{prefix} decisions of training", 50, 114))
    axes.append(_label(score or "Elo points", 0, -8))
    for level in levels:
        axes.append(f'<line x2="100%" y1="{y(level):.1f}%" y2="{y(level):.1f}%" {_GRID}/>')
        axes.append(_label(f"{level:.0%}" if score else f"{level:g}", -1.5, y(level), "end"))
    lines, keys = [], []
    for (name, curve), colour in zip(curves.items(), cycle(COLOURS)):
        means, lower, upper = (
            [f"{x(at[0]):.2f},{y(at[part]):.2f}" for at in sorted(curve)] for part in (1, 2, 3)
        )
        band = " ".join(lower + upper[::-1])
        lines += [
            f'<polygon points="{band}" fill="{colour}" stroke="{colour}" opacity=".2"/>',
            f'<polyline points="{" ".join(means[:1] + means)}" stroke="{colour}" {_PEN}/>',
        ]
        keys.append(f'<p class="key" style="border-color: {colour}">{escape(name)}</p>')
    plot = f'<svg viewBox="0 0 100 100" preserveAspectRatio="none">{"".join(lines)}</svg>'
    picture = f'<svg role="img" aria-label="Learning curves">{"".join(axes)}{plot}</svg>'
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


def _label(words: str, x: float, y: float, anchor: str = "middle") -> str:
    return f'<text x="{x:.1f}%" y="{y:.1f}%" text-anchor="{anchor}">{escape(words)}</text>'
