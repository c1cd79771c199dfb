"""Time rally-env and its peers in one run. Needs the `bench` extra, and an otherwise idle machine."""

from pathlib import Path
from pkgutil import resolve_name
from typing import Annotated, Any

import typer

from benchmarks.timing import Stopwatch

AGAINST_PEERS = {
    "same-games": "peers:same_games",
    "batch": "engines:batches",
    "aec": "engines:aec",
    "vector": "ecosystem:vector",
    "move": "learning:move",
}
RATIOS = AGAINST_PEERS | {
    "options": "engines:options",
    "threads": "engines:threads",
    "scaling": "learning:scaling",
    "extras": "learning:extras",
    "datasets": "collecting:datasets",
}
FACTS = {
    "trainer": "learning:trainer",
    "strength": "learning:time_to_strength",
    "start-up": "footprint:start_up",
    "memory": "footprint:memory",
    "arena": "ecosystem:arena",
    "server": "server:latency",
    "javascript": "javascript:package",
}
PARTS = [*RATIOS, *FACTS]


def imported(name: str) -> Any:
    """Each part is imported when it is used, since every worker process imports this file again."""
    return resolve_name(f"benchmarks.{name}")


def rounded(number: float) -> str:
    """To three significant digits."""
    return f"{float(f'{number:.3g}'):,.0f}"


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
        for row in imported(RATIOS[part])(Stopwatch(rounds, seconds)):
            rows += [row] * (part in AGAINST_PEERS)
            cells = row.what, rounded(row.ours), row.peer, rounded(row.theirs), f"{row.ratio:.3g}×"
            print(f"| {' | '.join(cells)} |", flush=True)
    for part in (part for part in parts or PARTS if part in FACTS):
        for fact in imported(FACTS[part])():
            print(f"- {fact}", flush=True)
    if chart and rows:
        imported("chart:draw_chart")(rows, chart)


if __name__ == "__main__":
    typer.run(main)
