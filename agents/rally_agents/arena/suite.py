"""Putting a bot through a game's standard suite, and making its score card."""

import warnings
from collections.abc import Callable
from typing import Any

from rally_agents.arena.matches.sealing import usual_seed
from rally_agents.arena.scoring.tally import Report
from rally_agents.arena.tournament import run_arena
from rally_agents.arena.trials import SUITES, VERSIONS, Trial
from rally_agents.bots.base import Outage
from rally_agents.bots.errors import BotError
from rally_agents.bots.loading import load_bot, load_player
from rally_agents.bots.naming import name_of
from rally_agents.bots.roster import default_opponent
from rally_env import RallyError, Variant
from rally_env.core.engine import Engine
from rally_env.core.registry import AnyGame, find_engine

SEED = 2**42
GAMES = 2000
_FIGURES = {"place": ("win_rate", "low", "high"), "reward": ("mean_reward", "reward_low", "reward_high")}


def run_suite(
    game: AnyGame,
    bot: Any,
    games: int | None = None,
    on_progress: Callable[[int, int], None] | None = None,
    **options: Any,
) -> Report:
    """Put a bot through the standard trials. A command or a URL plays them on secret deals.

    Args:
        game: A bare name means the newest version that has a suite.
        bot: An object, or whatever `load_bot` takes.
        games: In each trial; 2,000 by default.
        on_progress: Gets the games played and planned.
        **options: `run_arena`'s `move_time`, `workers` and `cluster`.

    Returns:
        A score card. It is `standard` if every trial was played, with the usual number of games.

    Raises:
        RallyError: The game has no suite, or the bot cannot be loaded or can play none of the trials.
    """
    engine = _with_suite(game)
    trials, games, rows = SUITES[engine.id], GAMES if games is None else games, []
    if isinstance(bot, str):
        load_bot(bot, engine)  # a name that does not exist is an error, not a card of trials left out
    interrupted, failure = False, None
    for number, trial in enumerate(trials):

        def progress(played: int, planned: int, before: int = number) -> None:
            if on_progress:
                on_progress(before * planned + played, len(trials) * planned)

        try:
            row, report = _attempt(engine, bot, trial, games, on_progress=progress, **options)
            rows.append({"trial": trial.title, **row})
            interrupted, failure = report.get("interrupted", False), report.get("failure")
        except (KeyboardInterrupt, Outage) as stop:
            if not rows:
                raise
            interrupted, failure = True, str(stop) if isinstance(stop, Outage) else None
            if failure:
                warnings.warn(f"{failure}. The card has the trials before that", stacklevel=2)
        if interrupted:
            break
    if all("refused" in row for row in rows):
        raise RallyError(f"{name_of(bot)} has no result in any trial: {rows[0]['refused']}")
    is_whole = not interrupted and not any("refused" in row for row in rows)
    card = {
        "suite": f"{engine.id} suite {VERSIONS[engine.id]}",
        "bot": name_of(bot),
        "standard": is_whole and games == GAMES,
    }
    return card | {"interrupted": interrupted, "failure": failure, "trials": rows}


def card_of(
    variant: Variant, bot: Any, games: int | None, on_progress: Callable[[int, int], None] | None
) -> Report:
    """The card of the game's suite. Under other rules, or with none, a trial against the usual rival."""
    if any(map(variant.engine.is_version_of, SUITES)) and variant.rules == variant.engine.variant({}).rules:
        return run_suite(variant.engine.name, bot, games, on_progress)
    rival = default_opponent(variant)
    bots = [bot, *[rival] * (variant.players - 1)]
    report = run_arena(variant, bots, GAMES if games is None else games, SEED, on_progress=on_progress)
    own, (measure, low, high) = report["bots"][0], _FIGURES[report["measure"]]
    row = {"trial": f"against {rival}", "games": report["games"], measure: own[measure]}
    card = {"suite": variant.engine.id, "rules": variant.rules, "interrupted": report["interrupted"]}
    return card | {"standard": False, "trials": [row | {"low": own[low], "high": own[high]}]}


def _with_suite(game: AnyGame) -> Engine:
    engine = find_engine(game)
    versions = [version for version in SUITES if engine.is_version_of(version)]
    if engine.id in versions:
        return engine
    if versions and str(game).strip().lower() == engine.name:
        return find_engine(versions[-1])
    raise RallyError(f"{engine.id} has no suite; there is one for each of {', '.join(SUITES)}")


def _attempt(
    engine: Engine, bot: Any, trial: Trial, games: int, **options: Any
) -> tuple[dict[str, Any], Report]:
    variant = engine.variant(trial.rules)
    try:
        entrant = load_player(bot, variant)
    except BotError as error:
        return {"refused": str(error)}, {}
    bots = [entrant, *[trial.opponent] * (variant.players - 1)]
    report = run_arena(variant, bots, games, usual_seed(SEED, [entrant]), **options)
    own = report["bots"][0]
    row = {"games": report["games"], "forfeits": sum(own["forfeits"].values()), "sealed": report["sealed"]}
    if trial.bound is None:
        row |= {"even": 1 / variant.players, **{key: own[key] for key in ("win_rate", "low", "high")}}
    elif row["forfeits"]:
        row = {"refused": f"it forfeited {row['forfeits']} games: {own['first_foul']}"}
    else:
        # `rounds` leaves out the last turn, and half of the games begin with the other seat's.
        turns, low, high = (report["rounds"][key] + 0.75 for key in ("mean", "low", "high"))
        bound = trial.bound(**trial.rules)
        row |= {"turns": turns, "low": low, "high": high, "bound": bound, "over_bound": turns / bound - 1}
    return row, report
