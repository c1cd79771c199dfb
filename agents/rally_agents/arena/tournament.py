"""A tournament from start to end."""

import contextlib
import warnings
from collections.abc import Callable, Mapping, Sequence
from numbers import Real
from pathlib import Path
from types import EllipsisType
from typing import Any, NamedTuple

from rally_agents.arena.matches.dispatch import play_blocks
from rally_agents.arena.matches.line_file import LineFile
from rally_agents.arena.matches.log import Log
from rally_agents.arena.matches.match import Lines, Match, check_size, entrants
from rally_agents.arena.matches.recording import Recording
from rally_agents.arena.matches.sealing import GUESSABLE, key_file, new_salt, new_seed, seal_of, secret_for
from rally_agents.arena.matches.transcripts import TRANSCRIPTS, start_transcribing
from rally_agents.arena.probing import first_playing_otherwise
from rally_agents.arena.scoring.statistics import SequentialTest
from rally_agents.arena.scoring.tally import Report, Tally
from rally_agents.bots.base import Outage
from rally_agents.bots.credentials import redacted
from rally_agents.bots.data_files import DataFiles
from rally_agents.bots.identity import fingerprints_in_play, is_remote
from rally_agents.bots.judge import Judge
from rally_agents.bots.naming import name_of, source_of
from rally_agents.bots.roster import is_yardstick
from rally_agents.zoo import GameLike, load_game
from rally_env import RallyError
from rally_env.core.chance import checked_seed
from rally_env.core.registry import AnyGame
from rally_env.support.checks import checked_count
from rally_env.support.file_kinds import Kind
from rally_env.support.outputs import check_outputs, note_inputs, sparing_inputs

DEFAULT_GAMES = 1000
MOST_GAMES_UNDECIDED = 100_000
_MOST_REPEATS = 256
"""A match until decided gives up after so many games that only repeat earlier ones."""


@sparing_inputs()
def run_arena(
    game: GameLike,
    bots: Sequence[Any] | Mapping[str, Any],
    games: int | None = None,
    seed: int | EllipsisType | None = ...,
    *,
    until_decided: bool = False,
    move_time: float | None = None,
    workers: int = 1,
    cluster: str | None = None,
    record: Recording | str | Path | None = None,
    sealed: bool = False,
    log: str | Path | None = None,
    resume: bool = False,
    transcripts: str | Path | None = None,
    judge: Any = None,
    on_progress: Callable[[int, int], None] | None = None,
    **rules: Any,
) -> Report:
    """Play at every table that the bots can make, on the same deals, with the seats rotated.

    In a game with no chance, each deal is a different opening.

    Args:
        game: What `load_game` takes.
        bots: Objects, or whatever `load_bot` takes. A mapping gives them names.
        games: At each table; 1,000 by default.
        seed: Names the deals. By default it is 0, but if a command or a URL plays, the match is sealed.
        until_decided: Stop a match of two bots once it is clear which is stronger.
        move_time: The seconds that a bot may take over a move before it forfeits the game.
        workers: Processes to play in.
        cluster: Or the address of a Dask scheduler.
        record: A folder for replays, or a `Recording`.
        sealed: Deal each game anew, from a seed that only the finished report tells.
        log: A file that gets a line of JSON for each game.
        resume: Go on from the games in `log`.
        transcripts: A file that gets all that the language models were asked, and all that they replied.
        judge: A bot that gives win chances. It weighs every decision, for each bot's `judged` figures.
        on_progress: Gets the games played and planned.
        **rules: The game's options.

    Returns:
        The report, ready for JSON. After Ctrl-C, or with a warning after a failure of the workers or
        of a bot's endpoint, it covers the deals finished so far.

    Raises:
        RallyError: An argument will not do, a bot cannot play at this table, or the log is in use or is
            another match's.
    """
    variant = load_game(game, **rules)
    if move_time is not None and not (isinstance(move_time, Real) and 0 < move_time < 1e6):
        raise RallyError(f"move_time must be a number of seconds above 0, not {move_time!r}")
    if until_decided and (len(bots), variant.players) != (2, 2):
        raise RallyError("a match until decided is between two bots, at a table of two")
    if games is None:
        games = MOST_GAMES_UNDECIDED if until_decided else DEFAULT_GAMES
    deals = -(-checked_count("games", games) // variant.players)
    recording = record if isinstance(record, Recording | None) else Recording(record)
    check_size(variant, len(bots), deals)
    if isinstance(bots, str) or len(bots) < variant.players:
        raise RallyError(
            f"{variant.players} seats need a list of at least {variant.players} bots; a name may repeat"
        )
    if resume and log is None:
        raise RallyError("a match resumes from its log: name that too")
    if recording or judge is not None:
        variant.engine.check_compiled("a replay" if recording else "a judge")
    if resume:
        variant.engine.check_repeats(variant, "checking a log")
    check_outputs(log, kind=Kind.LOG)
    check_outputs(transcripts, kind=Kind.TRANSCRIPTS)
    if recording:
        recording.check_folder()
    entries = list(bots.values() if isinstance(bots, Mapping) else bots)
    names = [redacted(str(name)) for name in bots] if isinstance(bots, Mapping) else list(map(name_of, bots))
    with contextlib.ExitStack() as held:
        journal = None if log is None else held.enter_context(Log(Path(log), resume))
        players, chats = entrants(variant, entries), None
        if transcripts is not None:
            is_ours = resume and TRANSCRIPTS.is_in(Path(transcripts))
            chats = held.enter_context(LineFile(Path(transcripts), TRANSCRIPTS, is_ours))
            start_transcribing(players)
        loaded, logged = [player.bot for player in players], journal.match if journal else None
        dealing = _dealing(seed, bool(sealed), any(map(is_remote, loaded)), journal)
        match = Match(
            variant,
            players,
            names,
            dealing.seed,
            move_time,
            recording,
            is_sealed=dealing.is_sealed,
            is_logged=bool(journal),
            yardsticks=_yardsticks(entries, loaded, variant),
            is_transcribed=bool(chats),
            judge=None if judge is None else Judge(judge, variant),
            varies_openings=not logged or bool(logged.get("varies_openings")),
        )
        planned = deals * variant.players
        if logged and dealing.salt and not sealed and logged.get("games") in range(1, planned):
            planned = logged["games"]
            match.sequel = planned * len(match.lineups), secret_for(f"after {dealing.salt}")
        if journal:
            fingerprints = held.enter_context(fingerprints_in_play(loaded, variant))
            description = _description(match, fingerprints, planned, until_decided, dealing.salt)
            journal.claim(description, match.numbers(range(deals)), list(map(DataFiles, loaded)))
            journal.check_games(match.fixtures, names)
            if name := first_playing_otherwise(match, journal):
                raise journal.refusal(f"{name} has changed since, for it does not make its logged moves")
        workers = checked_count("workers", workers)
        report = _play(match, deals, until_decided, workers, cluster, journal, chats, on_progress)
    judged_by = {} if judge is None else {"judge": name_of(judge)}
    return report | {"sources": list(map(source_of, entries))} | judged_by


def _yardsticks(entries: list[Any], loaded: list[Any], game: AnyGame) -> list[int]:
    """Return the places of the entrants that are the game's own `greedy`, whatever their labels."""
    bots = (source_of(entry) if isinstance(entry, str) else loaded[n] for n, entry in enumerate(entries))
    return [place for place, bot in enumerate(bots) if is_yardstick(bot, game)]


class _Dealing(NamedTuple):
    seed: int
    is_sealed: bool
    salt: str | None = None
    """That from which a logged, sealed match can find its seed again."""


def _dealing(seed: int | EllipsisType | None, sealed: bool, has_remote: bool, log: Log | None) -> _Dealing:
    """Seal a match if asked to, or if a command or a URL plays and neither caller nor log gives a seed."""
    logged = log.match if log else None
    if seed is not ... and seed is not None:
        if sealed and checked_seed(seed) < GUESSABLE:
            problem = f"the seed {seed} could be guessed; leave it out, and a secret one is drawn"
            if has_remote:
                raise RallyError(problem)
            warnings.warn(problem, stacklevel=3)
        return _Dealing(checked_seed(seed), sealed, logged.get("salt") if logged else None)
    if not (sealed or (has_remote and (not logged or logged.get("sealed")))):
        return _Dealing(0 if seed is ... else new_seed(), False)
    if log is None:
        return _Dealing(new_seed(), True)
    salt = logged.get("salt") if logged else new_salt()
    note_inputs(key_file())
    return _Dealing(secret_for(str(salt)), True, salt)


def _description(
    match: Match, fingerprints: list[str], games: int, until_decided: bool, salt: str | None
) -> dict[str, Any]:
    """Return all that the results depend on, which a resumed match must have in common with its log.

    The number of games counts only in a sealed match, whose seed may be public by the time that it resumes.
    """
    dealing: dict[str, Any] = {"seed": str(match.seed)}
    if match.is_sealed:
        dealing = {"games": games, "salt": salt, "seal": seal_of(match.seed)}
    return {
        "game": match.variant.engine.id,
        "rules": match.variant.rules,
        "bots": match.names,
        "fingerprints": fingerprints,
        "move_time": match.move_time and float(match.move_time),
        "until_decided": bool(until_decided),
        "varies_openings": match.varies_openings,
        "sealed": match.is_sealed,
        **dealing,
    }


def _play(
    match: Match,
    deals: int,
    until_decided: bool,
    workers: int,
    cluster: str | None,
    log: Log | None,
    transcripts: LineFile | None,
    on_progress: Callable[[int, int], None] | None,
) -> Report:
    def write(lines: Lines) -> None:
        """The log comes last, so that a game that it holds has its transcript even after a crash."""
        for file, new in ((transcripts, lines.transcripts), (log, lines.log)):
            if file:
                file.write(new)

    tally, recording = Tally(match), match.recording
    test = SequentialTest(tally.measure.stake) if until_decided else None
    interrupted, failure = False, None
    recorded: list[str] = []
    work = (
        (each, log.known(match.numbers(each)) if log else {}) for each in match.blocks(deals, until_decided)
    )
    try:
        with contextlib.closing(play_blocks(match, work, workers, cluster, write)) as blocks:
            for block in blocks:
                for lines in block.lines:
                    write(lines)
                shares = tally.add(block)
                recorded += recording.save(block.replays, already=len(recorded)) if recording else []
                if on_progress:
                    on_progress(tally.games, deals * match.games_a_deal)
                if test:
                    test.add(shares)
                    if test.verdict != "undecided" or tally.repeats >= _MOST_REPEATS:
                        break
    except (KeyboardInterrupt, Outage) as stop:
        interrupted, failure = True, str(stop) if isinstance(stop, Outage) else None
        advice = ". To go on from the log, add --resume" * bool(log)
        if not tally.games:
            raise type(stop)(f"{stop}{advice}") from None
    if failure:
        warnings.warn(
            f"{failure}. The report covers the {tally.games:,} games before that{advice}", stacklevel=3
        )
    is_secret = match.is_sealed and (interrupted or match.sequel)
    ending = {"interrupted": interrupted, "failure": failure, "replays": recorded}
    return tally.report(test) | ending | ({"seed": None} if is_secret else {})
