"""The standard suites. A change to a trial, or to an opponent in one, makes a new version."""

import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from rally_agents.arena.scoring.tally import Report
from rally_agents.arena.tournament import run_arena
from rally_agents.bots.base import Actions, BatchBot, BotError, Outage, Seeds
from rally_agents.bots.games.rabbit.optimum import least_turns
from rally_agents.bots.loading import load_bot, load_player
from rally_agents.bots.naming import name_of
from rally_agents.bots.networks.shipped import Shipped, Weights
from rally_env import RallyError
from rally_env.core.engine import Engine
from rally_env.core.registry import AnyGame, find_engine
from rally_env.core.state import Mask, Observation

VERSION = 2
"""The newest."""
SEED = 2**42
GAMES = 2000


class Pinned(NamedTuple):
    """A shipped network by its file, so that it stays the same whatever `ppo` and the levels come to mean."""

    name: str
    temperature: float = 0.0

    def load(self) -> Shipped:
        return Shipped(Weights((self.name,), {}), self.temperature)


class Trial(NamedTuple):
    title: str
    opponent: Any
    """It fills all other seats: a name, a bot, or a `Pinned` network."""
    rules: dict[str, Any]
    bound: Callable[..., float] | None = None
    """For a trial of speed: the least mean number of turns under `rules`."""

    def rival(self) -> Any:
        return self.opponent.load() if isinstance(self.opponent, Pinned) else self.opponent


class Idler(BatchBot):
    """In Rabbit it calls for ever from the start island, and so leaves the lake to the other seat."""

    def act(self, observations: Observation, masks: Mask, seeds: Seeds) -> Actions:
        return np.asarray(masks).argmax(axis=1)


def _machbox_trials(remark: str, ppo: Pinned, rules: dict[str, Any]) -> list[Trial]:
    return [
        Trial(f"greedy{remark}", "greedy", rules),
        Trial(f"3 greedy{remark}", "greedy", rules | {"players": 4}),
        Trial(f"easy{remark}", Pinned("machbox_v1_easy"), rules),
        Trial(f"medium{remark}", Pinned("machbox_v1_medium"), rules),
        Trial(f"ppo{remark}", ppo, rules),
        Trial(f"3 ppo{remark}", ppo, rules | {"players": 4}),
    ]


VERSIONS = {"machbox_v0": 1, "rabbit_v0": 1, "machbox_v1": 2}
SUITES = {
    "machbox_v0": [
        Trial("random", "random", {}),
        Trial("greedy", "greedy", {}),
        Trial("2 greedy", "greedy", {"players": 3}),
        Trial("3 greedy", "greedy", {"players": 4}),
        Trial("easy", Pinned("machbox_ppo", 8.0), {}),
        Trial("medium", Pinned("machbox_ppo", 5.5), {}),
        Trial("ppo", Pinned("machbox_ppo"), {}),
        Trial("3 ppo", Pinned("machbox_ppo"), {"players": 4}),
    ],
    "machbox_v1": [
        *_machbox_trials("", Pinned("machbox_v1_ppo"), {}),
        *_machbox_trials(", recovery", Pinned("machbox_v1_ppo_recovery"), {"recovery": True}),
    ],
    "rabbit_v0": [
        Trial("greedy", "greedy", {}),
        Trial("solver", "solver", {}),
        Trial("3 greedy", "greedy", {"players": 4}),
        Trial("greedy, risk", "greedy", {"risk": True}),
        Trial("greedy, 6 obstacles", "greedy", {"random_obstacles": 6}),
        Trial("ppo, 6 obstacles", Pinned("rabbit_ppo_obstacles"), {"random_obstacles": 6}),
        Trial("alone", Idler(), {}, least_turns),
        Trial("alone, risk", Idler(), {"risk": True}, least_turns),
    ],
}


def run_suite(
    game: AnyGame,
    bot: Any,
    games: int | None = None,
    on_progress: Callable[[int, int], None] | None = None,
    **options: Any,
) -> Report:
    """Put a bot through the standard trials.

    Args:
        game: A bare name means the newest version that has a suite.
        bot: An object, or whatever `load_bot` takes.
        games: In each trial; 2,000 by default.
        on_progress: Gets the games played and planned.
        **options: `run_arena`'s `move_time`, `workers` and `cluster`.

    Returns:
        A score card. It is `standard` if every trial was played, with the usual number of games.

    Raises:
        RallyError: The game has no suite, or the bot cannot be loaded.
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
        except KeyboardInterrupt:
            interrupted = True
        except Outage as error:
            if not rows:
                raise
            interrupted, failure = True, str(error)
            warnings.warn(f"{failure}. The card has the trials before that", stacklevel=2)
        if interrupted:
            break
    is_whole = not interrupted and not any("refused" in row for row in rows)
    card = {
        "suite": f"{engine.id} suite {VERSIONS[engine.id]}",
        "bot": name_of(bot),
        "standard": is_whole and games == GAMES,
    }
    return card | {"interrupted": interrupted, "failure": failure, "trials": rows}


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
    report = run_arena(variant, [entrant, *[trial.rival()] * (variant.players - 1)], games, SEED, **options)
    own = report["bots"][0]
    row = {"games": report["games"], "forfeits": sum(own["forfeits"].values())}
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
