"""`rally replay` and `rally review`."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer

from rally_agents.cli.output import progress_bar, show
from rally_env import RallyError, Replay
from rally_env.support.file_kinds import Kind
from rally_env.support.files import write_atomically
from rally_env.support.outputs import check_outputs, note_inputs

ReplayFile = Annotated[Path, typer.Argument(help="A replay, as --record writes them, or an arena's log.")]
Line = Annotated[int | None, typer.Option(help="Which game of a log, counted from 1.")]
LEAST_COST = 0.005
_BAR = 20


def replay(
    file: ReplayFile,
    gif: Annotated[Path | None, typer.Option(help="Write an animation, and not words.")] = None,
    line: Line = None,
    transcripts: Annotated[
        Path | None, typer.Option(help="Show the language models' prompts and replies from this file.")
    ] = None,
) -> None:
    """Tell a recorded game in words, or draw it."""
    from rally_agents.arena.matches.transcripts import transcript_of

    if gif and transcripts:
        raise RallyError("--transcripts are shown beside the words, so leave out --gif")
    recorded, told = _load(file, line)
    if transcripts:
        note_inputs(transcripts)
        told = transcript_of(transcripts, recorded)
    if gif:
        check_outputs(gif, kind=Kind.OTHER)
        recorded.save_gif(gif)
        print(f"Wrote {gif}.")
    else:
        games = recorded.games()
        print(next(games).render(), "", *told.narrate(), "", recorded.game().render(), sep="\n")


def review(
    file: ReplayFile,
    bot: Annotated[str, typer.Option(help="The judge: search, or a network.")] = "search",
    seat: Annotated[int | None, typer.Option(help="List only this seat's mistakes.")] = None,
    top: Annotated[int, typer.Option(min=1, help="How many mistakes to list.")] = 5,
    line: Line = None,
    json_file: Annotated[Path | None, typer.Option("--json", help="Write a row for each decision.")] = None,
) -> None:
    """Give the win chance through a recorded game, and the moves that cost most."""
    from rally_agents import arena
    from rally_agents.arena.reporting.tables import Table

    recorded, _ = _load(file, line)
    players = (game := recorded.game()).players
    if seat is not None and not 0 <= seat < players:
        raise RallyError(f"--seat: there is no seat {seat}: they run from 0 to {players - 1}")
    check_outputs(json_file, kind=Kind.JSON)
    with progress_bar("moves") as on_progress:
        rows = arena.review(recorded, bot, on_progress)
    if not rows:
        raise RallyError(f"{file}: this game has no decision to review")
    if json_file:
        write_atomically(json_file, json.dumps(rows, indent=2) + "\n")
    judged = [row for row in rows if seat in (None, row["seat"])]
    costly = sorted((row for row in judged if (row["cost"] or 0) >= LEAST_COST), key=lambda row: -row["cost"])
    mistakes = [
        [
            str(row["move"]),
            str(row["turn"] // players + 1),
            recorded.who(row["seat"]),
            f"{row['action']} ({row['words']})",
            row["best"],
            f"{row['cost']:.1%}",
        ]
        for row in costly[:top]
    ]
    rewards = ", ".join(f"{recorded.who(each)} {reward:+g}" for each, reward in enumerate(recorded.rewards()))
    notes = [f"Rewards: {rewards}." if game.is_over or recorded.forfeit else "The game is unfinished."]
    notes += list(recorded.narrate())[-1:] if recorded.forfeit else []
    notes += [f"No move cost as much as {LEAST_COST:.1%}."] * (not costly)
    if unjudged := sum(row["cost"] is None for row in judged):
        notes.append(f"Moves that were made by hand, and that no bot can weigh: {unjudged}.")
    seats = [recorded.who(each) for each in range(players)]
    figure = "expected reward" if any(row["win_chance"] is None for row in rows) else "win chance"
    tables = (
        Table(
            f"Each seat's {figure} as its turn begins, by what it knew",
            ["round", *seats],
            _chances(rows, players),
        ),
        Table("The moves that cost most", ["move", "round", "by", "played", "better", "cost"], mistakes),
    )
    show(tables, notes, justify="left")


def _chances(rows: list[dict[str, Any]], players: int) -> list[list[str]]:
    rounds: dict[int, list[str]] = {}
    for row in reversed(rows):
        if (chance := row["win_chance"]) is None:
            cell = f"{row['value']:+.2f} {'#' * round((row['value'] + 1) * _BAR / players)}"
        else:
            cell = f"{chance:4.0%} {'#' * round(chance * _BAR * 2 / players)}"
        rounds.setdefault(row["turn"] // players + 1, [""] * players)[row["seat"]] = cell
    return [[str(number), *cells] for number, cells in sorted(rounds.items())]


def _load(file: Path, line: int | None) -> tuple[Replay, Any]:
    """Return a game, and what narrates it: its transcript if that is what the file holds."""
    from rally_agents.arena.matches.log import ENTRIES, replay_from_log
    from rally_agents.arena.matches.transcripts import TRANSCRIPTS

    note_inputs(file)
    if line is not None and TRANSCRIPTS.is_in(file):
        return (transcript := TRANSCRIPTS.on_line(file, line)).replay, transcript
    for form in (ENTRIES, TRANSCRIPTS):
        if line is None and form.is_in(file):
            raise RallyError(f"{file} holds {form.kind.words}: pick one of its games with --line N")
    recorded = Replay.load(file) if line is None else replay_from_log(file, line)
    return recorded, recorded
