"""The page's charts, as inline SVG."""

import math
from collections.abc import Callable, Mapping, Sequence
from html import escape

from rally_agents.arena.tally import Report

WIDTH, LEFT, RIGHT, ROW = 760, 200, 30, 28
COLOURS = ("#2a7f9e", "#d9653b", "#3f9a5f", "#8a5fc0", "#b8901e", "#c4508c", "#5b6770")
_PEN = 'fill="none" stroke-width="3" stroke-linecap="round"'
Curve = Sequence[tuple[float, float]]


def rating_chart(report: Report) -> str:
    bots = sorted(report["bots"], key=lambda bot: -bot["rating"])
    height = ROW * len(bots) + 10
    ticks = _ticks(min(bot["rating_low"] for bot in bots), max(bot["rating_high"] for bot in bots))
    x = _scale(ticks, LEFT, WIDTH - RIGHT)
    parts = [_line(x(tick), 0, x(tick), height) + _text(f"{tick:g}", x(tick), height + 16) for tick in ticks]
    for place, bot in enumerate(bots):
        y = ROW * place + 18
        parts += [
            _text(_short(bot["name"]), LEFT - 12, y + 4, "end"),
            _line(x(bot["rating_low"]), y, x(bot["rating_high"]), y, COLOURS[0], 3),
            f'<circle cx="{x(bot["rating"]):.1f}" cy="{y}" r="4.5" fill="{COLOURS[0]}"/>',
        ]
    return _svg("Ratings with 95% intervals", height + 26, parts)


def learning_chart(curves: Mapping[str, Curve]) -> str:
    """Win rates over millions of decisions."""
    top, bottom, left, right = 10, 270, 50, WIDTH - LEFT
    ticks = _ticks(0, max(steps for curve in curves.values() for steps, _ in curve) / 1e6)
    x, y = _scale(ticks, left, right), _scale([0, 1], bottom, top)
    parts = [_text(f"{tick:g}", x(tick), bottom + 18) for tick in ticks]
    parts.append(_text("million decisions", (left + right) / 2, bottom + 38))
    for rate in (0, 0.25, 0.5, 0.75, 1):
        parts += [_line(left, y(rate), right, y(rate)), _text(f"{rate:.0%}", left - 8, y(rate) + 4, "end")]
    for number, (name, curve) in enumerate(curves.items()):
        colour, key = COLOURS[number % len(COLOURS)], top + 12 + 20 * number
        spots = [f"{x(steps / 1e6):.1f},{y(rate):.1f}" for steps, rate in [curve[0], *curve]]
        parts += [
            f'<polyline points="{" ".join(spots)}" stroke="{colour}" {_PEN}/>',
            _line(right + 14, key - 4, right + 30, key - 4, colour, 3),
            _text(_short(name), right + 36, key, "start"),
        ]
    return _svg("Learning curves", bottom + 46, parts)


def _ticks(low: float, high: float) -> list[float]:
    """A few round numbers that span the range."""
    rough = (high - low or 1) / 8
    power = 10 ** math.floor(math.log10(rough))
    step = next(power * size for size in (1, 2, 5, 10) if power * size >= rough)
    first = math.floor(low / step)
    return [step * number for number in range(first, max(math.ceil(high / step), first + 1) + 1)]


def _scale(ticks: Sequence[float], start: float, end: float) -> Callable[[float], float]:
    return lambda value: start + (end - start) * (value - ticks[0]) / (ticks[-1] - ticks[0])


def _short(name: str) -> str:
    return name if len(name) <= 24 else "…" + name[-23:]


def _line(x0: float, y0: float, x1: float, y1: float, colour: str = "#dde2e6", width: int = 1) -> str:
    return f'<path d="M{x0:.1f} {y0:.1f}L{x1:.1f} {y1:.1f}" stroke="{colour}" stroke-width="{width}"/>'


def _text(words: str, x: float, y: float, anchor: str = "middle") -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}">{escape(words)}</text>'


def _svg(label: str, height: float, parts: list[str]) -> str:
    return f'<svg viewBox="0 0 {WIDTH} {height}" role="img" aria-label="{label}">{"".join(parts)}</svg>'
