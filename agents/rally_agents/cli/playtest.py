"""`rally playtest`."""

import contextlib
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Annotated, Any

import typer

from rally_agents.cli.options import (
    Cluster,
    ConfigFile,
    GameName,
    Players,
    Rules,
    Settings,
    count_option,
    gather_config,
)
from rally_agents.cli.output import progress_bar, show
from rally_agents.values import read_value
from rally_env import RallyError


def playtest(
    game: GameName,
    out: Annotated[
        Path, typer.Option(help="The study's folder. The same command goes on with a stopped one.")
    ],
    vary: Annotated[
        list[str] | None, typer.Option(metavar="NAME=A,B", help="A rule option and its values; repeatable.")
    ] = None,
    players: Players = None,
    rule: Rules = None,
    bot: Annotated[str | None, typer.Option(help="Play with this bot, and train none.")] = None,
    minutes: Annotated[float | None, typer.Option(help="How long to train each bot; 0.6 by default.")] = None,
    steps: Annotated[int | None, count_option("Or for how many decisions, such as 2e6.")] = None,
    runs: Annotated[int | None, count_option("Bots to train for each variant; 4 by default.")] = None,
    games: Annotated[
        int | None, count_option("Games of self-play for each variant; 4,000 by default.")
    ] = None,
    action: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="A kind of action to measure; repeatable.")
    ] = None,
    seed: Annotated[int, typer.Option(help="Decides the deals and the training.")] = 0,
    config: ConfigFile = None,
    settings: Settings = None,
    workers: Annotated[int | None, typer.Option(help="Processes to work in; by default one a core.")] = None,
    cluster: Cluster = None,
    max_hours: Annotated[float | None, typer.Option(help="Refuse a longer study; 2 by default.")] = None,
    resume: Annotated[bool, typer.Option("--resume", help="Only go on with a study; begin none.")] = False,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace the study in --out.")] = False,
) -> None:
    """Find what a rule changes and what each action is worth, and write a page about it."""
    from rally_agents.playtest import run_playtest

    recipe = gather_config(game, config, players, rule, settings).overridden(minutes=minutes, steps=steps)
    sizes: dict[str, Any] = {"runs": runs, "games": games, "max_hours": max_hours}
    with _progress(out) as on_progress:
        report = run_playtest(
            str(recipe.game),
            out,
            _grid(vary or []),
            bot=bot,
            config=recipe,
            seed=seed,
            actions=action or (),
            workers=workers,
            cluster=cluster,
            resume=resume,
            overwrite=overwrite,
            on_progress=on_progress,
            **{name: size for name, size in sizes.items() if size is not None},
        )
    for finding in report["findings"]:
        show([], [finding["heading"], *(f"- {sentence}" for sentence in finding["sentences"]), ""])
    show([], [f"Open {out / 'index.html'} for the figures and replays."])


def _grid(texts: list[str]) -> dict[str, list[Any]]:
    grid: dict[str, list[Any]] = {}
    for text in texts:
        name, _, values = (part.strip() for part in text.partition("="))
        if not (name and all(words := _split(values))):
            raise RallyError(f"--vary takes NAME=A,B, as in hand_size=5,7, not {text!r:.60}")
        if name in grid:
            raise RallyError(f"--vary: {name} is given twice; list all its values at once")
        grid[name] = list(map(read_value, words))
    return grid


def _split(values: str) -> list[str]:
    """Split at each comma that is in no list or table."""
    words, depth = [""], 0
    for letter in values:
        depth += (letter in "[{(") - (letter in "]})")
        words[-1:] = [words[-1], ""] if letter == "," and not depth else [words[-1] + letter]
    return [word.strip() for word in words]


@contextlib.contextmanager
def _progress(out: Path) -> Iterator[Callable[[int, int, float], None]]:
    """A terminal gets a bar after the first line, and a log a line for each part."""
    from rally_agents.playtest.planning import duration

    told = list[int]()
    with progress_bar("parts") as move_bar:

        def tell(done: int, parts: int, seconds: float) -> None:
            if done < parts and not (told and sys.__stderr__ and sys.__stderr__.isatty()):
                print(f"{done} of {parts} parts are done; {duration(seconds)} to go.", file=sys.stderr)
            told.append(done)
            move_bar(done, parts)

        try:
            yield tell
        except KeyboardInterrupt:
            if told:
                print(f"{out} has the parts so far. The same command goes on from them.", file=sys.stderr)
            raise
