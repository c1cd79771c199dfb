"""The ratios as a picture."""

from pathlib import Path

from matplotlib.figure import Figure

from benchmarks.timing import Row


def draw_chart(rows: list[Row], path: Path) -> None:
    """Bars for the comparisons with other libraries, each with its target."""
    rows = [row for row in reversed(rows) if row.target and row.target >= 10]
    figure = Figure(figsize=(8, 0.9 + 0.55 * len(rows)), layout="constrained")
    axes, labels = figure.subplots(), [f"{row.what}\nagainst {row.peer}" for row in rows]
    bars = axes.barh(labels, [row.ratio for row in rows], color="#2a7f9e", height=0.6)
    axes.bar_label(bars, fmt="%.0f×", padding=6)
    axes.scatter(
        [row.target or 0 for row in rows], labels, marker="|", s=400, color="#f2b134", label="target"
    )
    axes.set_xlabel("times as many decisions a second as the peer")
    axes.spines[["top", "right"]].set_visible(False)
    axes.margins(x=0.1)
    axes.legend(frameon=False, markerscale=0.6)
    figure.savefig(path, dpi=110)
