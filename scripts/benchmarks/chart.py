"""The ratios as a picture."""

from pathlib import Path

from matplotlib.figure import Figure

from benchmarks.timing import Row


def draw_chart(rows: list[Row], path: Path) -> None:
    rows = rows[::-1]
    figure = Figure(figsize=(8, 0.9 + 0.55 * len(rows)), layout="constrained")
    axes, labels = figure.subplots(), [f"{row.what}\nagainst {row.peer}" for row in rows]
    bars = axes.barh(labels, [row.ratio for row in rows], color="#2a7f9e", height=0.6)
    axes.bar_label(bars, fmt="%.0f×", padding=6)
    axes.set_xlabel("times as many decisions a second as the peer")
    axes.set_xscale("log")
    axes.set_xlim(1, 2.5 * max(row.ratio for row in rows))
    axes.xaxis.set_major_formatter("{x:g}")
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, dpi=110)
