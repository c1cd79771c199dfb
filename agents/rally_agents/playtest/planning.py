"""From the options to vary to a study's variants, and an estimate of the time that they will take."""

import json
import math
import time
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice, product
from typing import Any, NamedTuple

import numpy as np

from rally_agents.arena.matches.openings import openings_for
from rally_agents.bots.base import RandomBot
from rally_agents.bots.kernels import NO_ACTION
from rally_agents.bots.loading import load_player
from rally_agents.bots.player import Player, bind
from rally_agents.bots.restricted import covered_by, unknown_action
from rally_agents.config import Config
from rally_agents.playtest import duels
from rally_agents.playtest.games import Games
from rally_agents.playtest.kinds import MOST_KINDS, kinds_of
from rally_agents.playtest.study import Study, Subject
from rally_env import InvalidRules, RallyError
from rally_env.core.engine import Engine
from rally_env.core.state import MOST_MOVES

MOST_VARIANTS = 64
_FEWEST_DEALS, _MOST_DEALS, _MOST_NUMBERS = 50, 1000, 50_000_000
_PILOT_GAMES, _TIMED_SECONDS = 64, 1.0
_SECONDS_A_MOVE, _SECONDS_A_STEP, _SECONDS_TO_START = 2e-6, 2.5e-5, 3.0
"""Rough costs on one core: a network's move, a decision of training, and setting up a trainer."""


class Request(NamedTuple):
    """What `run_playtest` was asked for."""

    engine: Engine
    rules: dict[str, Any]
    vary: Mapping[str, Sequence[Any]]
    bots: list[Any]
    """The bot and perhaps its earlier self; none if bots are to be trained."""
    recipe: Config
    runs: int
    games: int
    seed: int
    kinds: Sequence[str]


class _Pilot(NamedTuple):
    """What some random games show of a variant."""

    moves: np.ndarray  # of each game
    turns: float
    taken: Counter[str]
    has_choices: bool


def plan_study(asked: Request, workers: int, most_hours: float) -> tuple[Study, float]:
    """Return the study, and the seconds that it would take one worker. One that is too long is refused."""
    count, subjects = math.prod(map(len, asked.vary.values())), list[Subject]()
    seconds, taken = 0.0, Counter[str]()
    for subject, pilot in _subjects(asked):
        subjects.append(subject)
        taken, seconds = taken + pilot.taken, seconds + _seconds_for(subject, pilot, asked)
        if (
            expected := seconds / len(subjects) * count / workers
        ) > most_hours * 3600 or count > MOST_VARIANTS:
            way_out = f"Ask for less, or raise --max-hours from {most_hours:g}"
            raise RallyError(
                f"{count:,} variant{'s' * (count > 1)} would take {duration(expected)} on {workers} "
                f"worker{'s' * (workers > 1)}. "
                + (f"A study may have at most {MOST_VARIANTS}" if count > MOST_VARIANTS else way_out)
            )
    kinds = _checked_kinds(asked.kinds, subjects) or _usual_kinds(subjects, taken)
    return Study(subjects, kinds, asked.recipe, asked.runs, asked.games, asked.seed), seconds


def duration(seconds: float) -> str:
    for unit, size in (("days", 86_400), ("hours", 3600), ("minutes", 60)):
        if seconds >= 2 * size:
            return f"about {seconds / size:,.0f} {unit}"
    return "a minute or two" if seconds > 45 else "under a minute"


def _subjects(asked: Request) -> Iterator[tuple[Subject, _Pilot]]:
    seen = Counter[str]()
    for values in product(*asked.vary.values()):
        changes = dict(zip(asked.vary, values, strict=True))
        name = ", ".join(f"{key}={_typed(value)}" for key, value in changes.items()) or asked.engine.id
        seen[name] += 1
        try:
            variant = asked.engine.variant(_changed(asked.rules, changes))
        except InvalidRules as error:
            raise InvalidRules(f"{name:.200}: {error}") from None
        if variant.players < 2:
            raise RallyError(f"{name}: a playtest needs at least two seats")
        pilot = _pilot(random := bind(RandomBot(), variant))
        given = [load_player(bot, variant) for bot in asked.bots] or [random] * (not pilot.has_choices)
        most_moves = min(MOST_MOVES, 1000 + 20 * int(pilot.moves.max()))
        name += f" ({seen[name]})" * (seen[name] > 1)
        at_once = _deals_at_once(given, pilot.turns * variant.layout.size)
        yield Subject(name, changes, variant, not openings_for(variant, 0), most_moves, at_once, given), pilot


def _deals_at_once(given: list[Player], numbers_a_game: float) -> int:
    """Few for a bot that takes one position at a time; else as many as leave room for their observations."""
    if not all(player.needs.observation for player in given):
        return _FEWEST_DEALS
    return int(np.clip(_MOST_NUMBERS / (1 + numbers_a_game), _FEWEST_DEALS, _MOST_DEALS))


def _typed(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, separators=(",", ":"), default=str)


def _changed(rules: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """A name such as `pack.police` changes one key of an option that is a table."""
    rules = dict(rules)
    for name, value in changes.items():
        option, _, key = name.partition(".")
        if key and not isinstance(rules.get(option, {}), Mapping):
            raise InvalidRules(f"{option}: is not a table")
        rules[option] = _changed(rules.get(option, {}), {key: value}) if key else value
    return rules


def _pilot(random: Player) -> _Pilot:
    variant, has_choices = random.variant, False
    games, taken = Games(variant, [random], 0, np.arange(_PILOT_GAMES)), Counter[str]()
    for actions in games.play(MOST_MOVES):
        has_choices = has_choices or bool(games.games.masks.sum(axis=1).max() > 1)
        taken.update(variant.action_names[action] for action in actions[actions != NO_ACTION].tolist())
    return _Pilot(games.decisions.sum(axis=1), games.games.turns.mean(), taken, has_choices)


def _seconds_for(subject: Subject, pilot: _Pilot, asked: Request) -> float:
    kinds = len(asked.kinds) or min(len(kinds_of(subject.variant.action_names)), MOST_KINDS)
    moves = asked.games * (1 + duels.SHARE * (kinds + 2)) * pilot.moves.mean()
    if subject.given:
        return moves * (_SECONDS_A_MOVE if subject.given[0].is_quick else _pace_of(subject.given[0]))
    training = (asked.recipe.steps or 0) * _SECONDS_A_STEP + (asked.recipe.minutes or 0) * 60
    return moves * _SECONDS_A_MOVE + asked.runs * (training + _SECONDS_TO_START)


def _pace_of(player: Player) -> float:
    """The seconds that a bot takes for a move, timed over its first few."""
    player.prepare()
    games = Games(player.variant, [player], 0, np.arange(_PILOT_GAMES if player.needs.observation else 1))
    steps = games.play(MOST_MOVES)
    started = time.perf_counter()
    for _ in islice(steps, 1000):
        if time.perf_counter() - started > _TIMED_SECONDS:
            break
    return (time.perf_counter() - started) / max(1, int(games.decisions.sum()))


def _checked_kinds(kinds: Sequence[str], subjects: list[Subject]) -> list[str]:
    for kind in kinds:
        if not any(covered_by(kind, subject.variant).any() for subject in subjects):
            raise unknown_action("--action", kind, subjects[0].variant)
    return list(dict.fromkeys(kinds))


def _usual_kinds(subjects: list[Subject], taken: Counter[str]) -> list[str]:
    """If even their first words are too many, those that random play takes most."""
    kinds = kinds_of(dict.fromkeys(name for subject in subjects for name in subject.variant.action_names))
    if len(kinds) <= MOST_KINDS:
        return kinds
    by_verb = Counter[str]()
    for name, count in taken.items():
        by_verb[name.partition(":")[0]] += count
    return [verb for verb, _ in by_verb.most_common(MOST_KINDS)]
