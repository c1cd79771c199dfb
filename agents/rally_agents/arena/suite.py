"""Putting a bot through a game's standard suite, and making its score card."""

import os
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

from rally_agents.arena.matches.sealing import usual_seed
from rally_agents.arena.migrations import CARD
from rally_agents.arena.scoring.statistics import Estimate, mean_of
from rally_agents.arena.scoring.tally import Report
from rally_agents.arena.tournament import run_arena
from rally_agents.arena.trials import SUITES, Suite, Trial, find_suite
from rally_agents.bots.base import Outage
from rally_agents.bots.data_files import DataFiles
from rally_agents.bots.errors import BotError
from rally_agents.bots.identity import fingerprint, fingerprints_in_play, with_files
from rally_agents.bots.loading import load_bot, load_player
from rally_agents.bots.naming import name_of, source_of
from rally_agents.bots.player import Player
from rally_agents.bots.roster import default_opponent
from rally_env import RallyError, Variant, __version__
from rally_env.core.engine import Engine
from rally_env.core.registry import AnyGame
from rally_env.support.checks import checked_count

GAMES = 2000
_SCORE = "score", "score_low", "score_high"

Progress = Callable[[int, int], None] | None
Row = dict[str, Any]


def run_suite(
    game: AnyGame,
    bot: Any,
    games: int | None = None,
    on_progress: Progress = None,
    *,
    suite_version: int | None = None,
    **options: Any,
) -> Report:
    """Put a bot through the standard trials. A command or a URL plays them on secret deals.

    Args:
        game: A bare name means the newest version that has a suite.
        bot: An object, or whatever `load_bot` takes.
        games: In each trial; 2,000 by default.
        on_progress: Gets the games played and planned.
        suite_version: That of the game's suite; by default the newest.
        **options: `run_arena`'s `move_time`, `workers` and `cluster`.

    Returns:
        A score card. Its `score` is the bot's mean win rate over the trials, where one that it cannot play
        counts as lost, or None if the run was interrupted. The card is `standard` if every trial was played,
        with the usual number of games, and no opponent forfeited.

    Raises:
        RallyError: The game has no such suite, or the bot cannot be loaded or can play none of the trials.
    """
    suite = find_suite(game, suite_version)
    return _card(suite, suite.engine.variant({}), bot, games, on_progress, **options)


def card_of(variant: Variant, bot: Any, games: int | None, on_progress: Progress) -> Report:
    """The card of the game's suite. Under other rules, or with none, a trial against the usual rival."""
    engine, rival = variant.engine, default_opponent(variant)
    if engine.id in SUITES and variant.rules == engine.variant({}).rules:
        return run_suite(engine.id, bot, games, on_progress)
    match = Suite(f"{engine.id} against {rival}", engine, [Trial(rival, rival, variant.rules)])
    return _card(match, variant, bot, games, on_progress) | {"standard": False, "rules": variant.rules}


def _card(
    suite: Suite, usual: Variant, bot: Any, games: int | None, on_progress: Progress, **options: Any
) -> Report:
    """Play a suite. The bot's fingerprint is the one that it has under the `usual` rules."""
    games, loaded = checked_count("games", GAMES if games is None else games), bot
    if isinstance(bot, str | os.PathLike):  # a name that does not exist is an error, not a card of refusals
        loaded = load_bot(bot, suite.engine)
    files = DataFiles(loaded := loaded.bot if isinstance(loaded, Player) else loaded)
    with fingerprints_in_play([loaded], usual) as (before_play,):
        rows, scores, ending = _play(suite, bot, games, on_progress, **options)
    if all("refused" in row for row in rows):
        raise RallyError(f"{name_of(bot)} has no result in any trial: {rows[0]['refused']}")
    is_whole = not ending["interrupted"] and not any("refused" in row or row["walkovers"] for row in rows)
    return {
        CARD.version_key: CARD.version,
        "suite": suite.title,
        "bot": name_of(bot),
        "source": source_of(bot),
        **(dict.fromkeys(_SCORE) if ending["interrupted"] else _score(suite.trials, scores)),
        "fingerprint": with_files(before_play, files.unwritten()),
        "version": __version__,
        "games": games,
        "standard": is_whole and games == GAMES,
        **ending,
        "trials": rows,
    }


def _play(
    suite: Suite, bot: Any, games: int, on_progress: Progress, **options: Any
) -> tuple[list[Row], list[list[float]], dict[str, Any]]:
    """Return each trial's row, its score with the interval, and whether and why the run ended early."""
    rows: list[Row] = []
    scores, interrupted, failure = [], False, None
    for number, trial in enumerate(suite.trials):

        def progress(played: int, planned: int, before: int = number) -> None:
            if on_progress:
                on_progress(before * planned + played, len(suite.trials) * planned)

        try:
            row, report = _attempt(suite.engine, bot, trial, games, on_progress=progress, **options)
            rows.append({"trial": trial.title, **row})
            scores.append(_earned(report) if report else [0.0, 0.0, 0.0])
            interrupted, failure = report.get("interrupted", False), report.get("failure")
        except (KeyboardInterrupt, Outage) as stop:
            if not rows:
                raise
            interrupted, failure = True, str(stop) if isinstance(stop, Outage) else None
            if failure:
                warnings.warn(f"{failure}. The card has the trials before that", stacklevel=4)
        if interrupted:
            break
    return rows, scores, {"interrupted": interrupted, "failure": failure}


def _attempt(engine: Engine, bot: Any, trial: Trial, games: int, **options: Any) -> tuple[Row, Report]:
    variant = engine.variant(trial.rules)
    try:
        entrant = load_player(bot, variant)
    except BotError as error:
        return {"refused": str(error)}, {}
    bots = [entrant, *[trial.opponent] * (variant.players - 1)]
    report = run_arena(variant, bots, games, usual_seed(trial.seed, [entrant]), **options)
    own = report["bots"][0]
    row = {
        "opponent": fingerprint(load_player(trial.opponent, variant).bot, variant),
        "games": report["games"],
        "forfeits": sum(own["forfeits"].values()),
        "first_foul": own["first_foul"],
        "walkovers": own["walkovers"],
        "sealed": report["sealed"],
    }
    if report["measure"] == "reward":
        row |= {"mean_reward": own["mean_reward"], "low": own["reward_low"], "high": own["reward_high"]}
    elif trial.bound is None:
        row |= {"even": 1 / variant.players}
        row |= zip(("win_rate", "low", "high"), _earned(report), strict=True)
    elif row["forfeits"]:
        row = {"refused": f"it forfeited {row['forfeits']} games: {own['first_foul']}"}
    elif row["walkovers"]:
        row = {"refused": f"the other seat forfeited {row['walkovers']} games, which cut them short"}
    else:
        # `rounds` leaves out the last turn, and half of the games begin with the other seat's.
        turns, low, high = (report["rounds"][key] + 0.75 for key in ("mean", "low", "high"))
        bound = trial.bound(**trial.rules)
        row |= {"turns": turns, "low": low, "high": high, "bound": bound, "over_bound": turns / bound - 1}
    return row, report


def _earned(report: Report) -> list[float]:
    """Return the first bot's score and its interval, without the wins that its opponents' forfeits gave it.

    A short `move_time` can make them forfeit. The interval allows for any end to those games.
    """
    own, opponents = report["bots"][0], len(report["bots"]) - 1
    given = own["walkovers"] / opponents / report["games"]
    top = min(1.0, own["score_high"] + given * (opponents - 1))
    return [max(0.0, own["score"] - given), max(0.0, own["score_low"] - given), top]


def _score(trials: list[Trial], scores: list[list[float]]) -> dict[str, float]:
    counted = [number for number, trial in enumerate(trials) if trial.bound is None]
    estimate = mean_of(Estimate(*np.array(scores)[counted].T), [trials[number].seed for number in counted])
    return dict(zip(_SCORE, np.clip(estimate, 0, 1).tolist(), strict=True))
