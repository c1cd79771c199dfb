"""Time rally-env and its peers in one run. Needs the `bench` extra, and an otherwise idle machine."""

from pathlib import Path
from typing import Annotated

import typer

from benchmarks import collecting, ecosystem, engines, footprint, javascript, learning, server
from benchmarks.chart import draw_chart
from benchmarks.timing import Stopwatch

AGAINST_PEERS = {
    "batch": engines.batches,
    "aec": engines.aec,
    "vector": ecosystem.vector,
    "trainer": learning.trainer,
    "move": learning.move,
}
RATIOS = AGAINST_PEERS | {
    "options": engines.options,
    "threads": engines.threads,
    "scaling": learning.scaling,
    "extras": learning.extras,
    "datasets": collecting.datasets,
}
FACTS = {
    "strength": learning.time_to_strength,
    "start-up": footprint.start_up,
    "memory": footprint.memory,
    "arena": ecosystem.arena,
    "server": server.latency,
    "javascript": javascript.package,
}
PARTS = [*RATIOS, *FACTS]


def main(
    parts: Annotated[
        list[str] | None, typer.Argument(help=f"Any of {', '.join(PARTS)}; all by default.")
    ] = None,
    rounds: Annotated[int, typer.Option(min=1, help="Turns that each side gets.")] = 7,
    seconds: Annotated[float, typer.Option(min=0, help="The length of a turn.")] = 0.25,
    chart: Annotated[
        Path | None, typer.Option(help="Draw the ratios to other libraries into this picture.")
    ] = None,
) -> None:
    if unknown := set(parts or ()) - set(PARTS):
        raise typer.BadParameter(f"no part is called {unknown.pop()!r}; the parts are {', '.join(PARTS)}")
    rows = []
    print("| what | a second | peer | a second | ratio |\n|---|---|---|---|---|")
    for part in (part for part in parts or PARTS if part in RATIOS):
        for row in RATIOS[part](Stopwatch(rounds, seconds)):
            rows += [row] * (part in AGAINST_PEERS)
            cells = row.what, f"{row.ours:,.0f}", row.peer, f"{row.theirs:,.0f}", f"{row.ratio:.3g}×"
            print(f"| {' | '.join(cells)} |", flush=True)
    for part in (part for part in parts or PARTS if part in FACTS):
        for fact in FACTS[part]():
            print(f"- {fact}", flush=True)
    if chart and rows:
        draw_chart(rows, chart)


if __name__ == "__main__":
    typer.run(main)
