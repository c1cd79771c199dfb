"""`rally arena`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from rally_agents.cli.options import (
    Cluster,
    ConfigFile,
    GameName,
    Players,
    Rules,
    Workers,
    count_option,
    gather_config,
    variant_in,
)
from rally_agents.cli.output import (
    CsvFile,
    HtmlFile,
    JsonFile,
    check_reports,
    check_rows,
    progress_bar,
    show,
    writing,
)
from rally_env import RallyError

FAILED, INTERRUPTED = 2, 130


def arena(
    game: GameName,
    bots: Annotated[
        list[str] | None, typer.Argument(help="Names, files, runs, module:Class, URLs, cmd:… or llm:MODEL.")
    ] = None,
    games: Annotated[int | None, count_option("Games a table; 1,000 by default.")] = None,
    config: ConfigFile = None,
    players: Players = None,
    rule: Rules = None,
    seed: Annotated[
        int | None,
        typer.Option(help="Names the deals; by default 0, or a secret if a command or a URL plays."),
    ] = None,
    until_decided: Annotated[
        bool, typer.Option("--until-decided", help="Stop once it is clear who is stronger.")
    ] = False,
    suite: Annotated[
        bool,
        typer.Option(
            "--suite", help="Score one bot by the standard trials; with no bot, list the references."
        ),
    ] = False,
    suite_version: Annotated[
        int | None, typer.Option(metavar="N", help="The same, by an earlier version of the suite.")
    ] = None,
    move_time: Annotated[float | None, typer.Option(help="Seconds a move, or the game is forfeit.")] = None,
    workers: Workers = 1,
    cluster: Cluster = None,
    json_file: JsonFile = None,
    csv_file: CsvFile = None,
    html_file: HtmlFile = None,
    markdown: Annotated[Path | None, typer.Option(help="Write the suite's card as a table's row.")] = None,
    latex: Annotated[Path | None, typer.Option(help="The same, in LaTeX.")] = None,
    record: Annotated[Path | None, typer.Option(metavar="FOLDER", help="Keep replays here.")] = None,
    record_only: Annotated[
        str, typer.Option(help="all, losses (the first bot's), forfeits or cut-offs.")
    ] = "all",
    record_limit: Annotated[int, typer.Option(help="How many replays at most.")] = 20,
    sealed: Annotated[
        bool, typer.Option("--sealed", help="Deal each game anew, from a secret seed that the report tells.")
    ] = False,
    log: Annotated[Path | None, typer.Option(help="Write a line of JSON for each game as it ends.")] = None,
    resume: Annotated[bool, typer.Option("--resume", help="Go on from the games in the log.")] = False,
    transcripts: Annotated[
        Path | None, typer.Option(help="Write the language models' prompts and replies here.")
    ] = None,
    judge: Annotated[
        str | None, typer.Option(metavar="BOT", help="Have search or a network weigh every decision.")
    ] = None,
) -> None:
    """Play bots against each other, seats rotated, and report with 95% intervals."""
    from rally_agents.arena import Recording, as_latex, as_markdown, run_arena, run_suite

    recipe, bots = gather_config(game, config, players, rule), bots or []
    check_reports(json_file, csv_file, html_file)
    suite = suite or suite_version is not None
    if (markdown or latex) and not suite:
        raise RallyError("--markdown and --latex write a suite's card: add --suite")
    check_rows(markdown, latex)
    if suite and (
        len(bots) > 1
        or seed is not None
        or any((recipe.rules, until_decided, record, sealed, log, resume, transcripts, judge))
    ):
        raise RallyError(
            "--suite takes one bot, and no rules, --seed, --until-decided, --record, "
            "--sealed, --log, --resume, --transcripts or --judge"
        )
    if suite and not bots:
        if any((games, json_file, csv_file, html_file, markdown, latex)):
            raise RallyError("--suite needs a bot to play games, or to write a card")
        _show_references(str(recipe.game), suite_version)
        return
    options: dict[str, Any] = {"move_time": move_time, "workers": workers, "cluster": cluster}
    with progress_bar() as options["on_progress"]:
        if suite:
            report = run_suite(str(recipe.game), bots[0], games, suite_version=suite_version, **options)
        else:
            report = run_arena(
                variant_in(recipe),
                bots,
                games,
                ... if seed is None else seed,
                until_decided=until_decided,
                record=Recording(record, record_only, record_limit) if record else None,
                sealed=sealed,
                log=log,
                resume=resume,
                transcripts=transcripts,
                judge=judge,
                **options,
            )
    with writing(report, json_file, csv_file, html_file, (markdown, as_markdown), (latex, as_latex)):
        _show(report)
    if report["interrupted"]:
        raise typer.Exit(FAILED if report["failure"] else INTERRUPTED)


def _show_references(game: str, version: int | None) -> None:
    from rally_agents.arena import reference_cards
    from rally_agents.arena.reporting import cards

    if not (references := reference_cards(game, version)):
        raise RallyError("this suite has no reference cards; name a bot to play it")
    show([cards.scores(references)], [cards.SCALE], justify="left")


def _show(report: dict[str, Any]) -> None:
    from rally_agents.arena.reporting import cards, tables

    if "trials" in report:
        shown = [cards.trials(report), cards.beside_references(report)]
        show(shown, cards.notes(report), justify="left", headlines=cards.headlines(report))
        return
    pairs = [tables.head_to_head(report), tables.p_values(report)] if len(report["bots"]) > 2 else []
    shown = [tables.standings(report), *pairs, tables.judged(report), tables.style(report)]
    show(shown, tables.notes(report), headlines=tables.headlines(report))
