"""The page's charts, as inline SVG."""

import math
from collections.abc import Callable, Mapping, Sequence
from html import escape
from itertools import cycle

from rally_agents.arena.reporting.runs import Curve
from rally_agents.arena.scoring.tally import Report

WIDTH = 640
COLOURS = ("#2a7f9e", "#d9653b", "#3f9a5f", "#8a5fc0", "#b8901e", "#c4508c", "#5b6770")
_PEN = 'fill="none" stroke-width="2.5" stroke-linecap="round" stroke-linejoin="round"'


def rating_chart(report: Report) -> str:
    """A table, so that names wrap as text does. Its bars are drawn in percent of their cells."""
    bots = report["bots"]
    ticks = _ticks(min(bot["rating_low"] for bot in bots), max(bot["rating_high"] for bot in bots), 4)
    x = _scale(ticks, 8, 92)

    def rule(start: float, end: float, top: int, bottom: int, pen: str) -> str:
        return f'<line x1="{x(start):.1f}%" x2="{x(end):.1f}%" y1="{top}%" y2="{bottom}%" {pen}/>'

    grid = "".join(rule(tick, tick, 0, 100, 'stroke="#dde2e6"') for tick in ticks)
    rows = [
        (
            bot["name"],
            grid
            + rule(bot["rating_low"], bot["rating_high"], 50, 50, f'stroke="{COLOURS[0]}" {_PEN}')
            + f'<circle cx="{x(bot["rating"]):.1f}%" cy="50%" r="4.5" fill="{COLOURS[0]}"/>',
        )
        for bot in bots
    ]
    axis = "".join(f'<text x="{x(tick):.1f}%" y="18" text-anchor="middle">{tick:g}</text>' for tick in ticks)
    cells = "".join(
        f"<tr><td>{escape(name)}</td><td><svg>{art}</svg></td></tr>" for name, art in [*rows, ("", axis)]
    )
    return f'<table class="bars" role="img" aria-label="Ratings with 95% intervals">{cells}</table>'


def curve_chart(curves: Mapping[str, Curve], are_rates: bool) -> str:
    """Win rates or ratings over millions of decisions, each in the band of its intervals."""
    top, bottom, left, right = 10, 270, 50, WIDTH - 20
    steps, _, lows, highs = zip(*(point for curve in curves.values() for point in curve), strict=True)
    ticks = _ticks(0, max(steps) / 1e6)
    levels = [0, 0.25, 0.5, 0.75, 1] if are_rates else _ticks(min(lows), max(highs))
    x, y = _scale(ticks, left, right), _scale(levels, bottom, top)
    parts = [_text(f"{tick:g}", x(tick), bottom + 18) for tick in ticks]
    parts.append(_text("million decisions", (left + right) / 2, bottom + 38))
    for level in levels:
        label = f"{level:.0%}" if are_rates else f"{level:g}"
        parts.append(
            f'<path d="M{left} {y(level):.1f}H{right}" stroke="#dde2e6"/>'
            + _text(label, left - 8, y(level) + 4, "end")
        )
    keys = []
    for (name, curve), colour in zip(curves.items(), cycle(COLOURS)):
        means, lower, upper = (
            [f"{x(at[0] / 1e6):.1f},{y(at[part]):.1f}" for at in sorted(curve)] for part in (1, 2, 3)
        )
        band = " ".join(lower + upper[::-1])
        parts += [
            f'<polygon points="{band}" fill="{colour}" stroke="{colour}" opacity=".2"/>',
            f'<polyline points="{" ".join(means[:1] + means)}" stroke="{colour}" {_PEN}/>',
        ]
        keys.append(f'<p class="key" style="border-color: {colour}">{escape(name)}</p>')
    opening = f'<svg viewBox="0 0 {WIDTH} {bottom + 46}" role="img" aria-label="Learning curves">'
    return "".join([opening, *parts, "</svg>", *keys])


def _ticks(low: float, high: float, about: int = 8) -> list[float]:
    """A few round numbers that span the range."""
    rough = (high - low or 1) / about
    power = 10 ** math.floor(math.log10(rough))
    step = next(power * size for size in (1, 2, 5, 10) if power * size >= rough)
    first = math.floor(low / step)
    return [step * number for number in range(first, max(math.ceil(high / step), first + 1) + 1)]


def _scale(ticks: Sequence[float], start: float, end: float) -> Callable[[float], float]:
    return lambda value: start + (end - start) * (value - ticks[0]) / (ticks[-1] - ticks[0])


def _text(words: str, x: float, y: float, anchor: str = "middle") -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}">{escape(words)}</text>'
