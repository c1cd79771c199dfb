"""The trials of each game's standard suites. A change to one, or to its opponent, makes a new version."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from rally_agents.bots.asking import Actions, Seeds
from rally_agents.bots.base import BatchBot
from rally_agents.bots.games.rabbit.optimum import least_turns
from rally_env import RallyError
from rally_env.core.engine import Engine
from rally_env.core.registry import AnyGame, find_engine
from rally_env.core.state import Mask, Observation
from rally_env.support.checks import checked_count

SEED = 2**42


class Trial(NamedTuple):
    title: str
    opponent: Any
    """The bot in all other seats. A network is named by its file, so that it stays when `ppo` changes."""
    rules: dict[str, Any]
    bound: Callable[..., float] | None = None
    """For a trial of speed: the least mean number of turns under `rules`. The score leaves it out."""
    seed: int = SEED


class Suite(NamedTuple):
    title: str
    engine: Engine
    trials: list[Trial]


class Idler(BatchBot):
    """A rabbit that calls from the start island for ever, and so leaves the lake to the other seat."""

    def act(self, observations: Observation, masks: Mask, seeds: Seeds) -> Actions:
        return np.asarray(masks).argmax(axis=1)


def _dealt_apart(*trials: Trial) -> list[Trial]:
    """Give each trial deals of its own. Independent luck narrows the score's interval."""
    return [trial._replace(seed=SEED + number) for number, trial in enumerate(trials, 1)]


def _machbox_trials(remark: str, ppo: str, rules: dict[str, Any]) -> list[Trial]:
    return [
        Trial(f"greedy{remark}", "greedy", rules),
        Trial(f"3 greedy{remark}", "greedy", rules | {"players": 4}),
        Trial(f"easy{remark}", "builtin:machbox_v1_easy", rules),
        Trial(f"medium{remark}", "builtin:machbox_v1_medium", rules),
        Trial(f"ppo{remark}", ppo, rules),
        Trial(f"3 ppo{remark}", ppo, rules | {"players": 4}),
    ]


_MACHBOX_PPO, _RABBIT_PPO = "builtin:machbox_v1_ppo_local", "builtin:rabbit_ppo_local"
_ALONE = Trial("alone", Idler(), {}, least_turns), Trial("alone, risk", Idler(), {"risk": True}, least_turns)

SUITES: dict[str, dict[int, list[Trial]]] = {
    "machbox_v0": {
        1: [
            Trial("random", "random", {}),
            Trial("greedy", "greedy", {}),
            Trial("2 greedy", "greedy", {"players": 3}),
            Trial("3 greedy", "greedy", {"players": 4}),
            Trial("easy", "builtin:machbox_ppo,temperature=8.0", {}),
            Trial("medium", "builtin:machbox_ppo,temperature=5.5", {}),
            Trial("ppo", "builtin:machbox_ppo", {}),
            Trial("3 ppo", "builtin:machbox_ppo", {"players": 4}),
        ]
    },
    "machbox_v1": {
        2: [
            *_machbox_trials("", "builtin:machbox_v1_ppo", {}),
            *_machbox_trials(", recovery", "builtin:machbox_v1_ppo_recovery", {"recovery": True}),
        ],
        3: _dealt_apart(
            Trial("greedy", "greedy", {}),
            Trial("3 greedy", "greedy", {"players": 4}),
            Trial("easy", "builtin:machbox_v1_easy_local", {}),
            Trial("medium", "builtin:machbox_v1_medium_local", {}),
            Trial("ppo", _MACHBOX_PPO, {}),
            Trial("medium, recovery", "builtin:machbox_v1_medium_local", {"recovery": True}),
            Trial("ppo, recovery", _MACHBOX_PPO, {"recovery": True}),
            Trial("3 ppo, recovery", _MACHBOX_PPO, {"recovery": True, "players": 4}),
        ),
    },
    "rabbit_v0": {
        1: [
            Trial("greedy", "greedy", {}),
            Trial("solver", "solver", {}),
            Trial("3 greedy", "greedy", {"players": 4}),
            Trial("greedy, risk", "greedy", {"risk": True}),
            Trial("greedy, 6 obstacles", "greedy", {"random_obstacles": 6}),
            Trial("ppo, 6 obstacles", "builtin:rabbit_ppo_obstacles", {"random_obstacles": 6}),
            *_ALONE,
        ],
        2: _dealt_apart(
            Trial("solver", "solver", {}),
            Trial("ppo", _RABBIT_PPO, {}),
            Trial("ppo, risk", _RABBIT_PPO, {"risk": True}),
            Trial("greedy, 6 obstacles", "greedy", {"random_obstacles": 6}),
            Trial("ppo, 6 obstacles", _RABBIT_PPO, {"random_obstacles": 6}),
            Trial("3 ppo, 6 obstacles", _RABBIT_PPO, {"random_obstacles": 6, "players": 4}),
            *_ALONE,
        ),
    },
}
"""For each game's id, the trials of each version of its suite."""


def find_suite(game: AnyGame, version: int | None = None) -> Suite:
    """A bare name means the newest version of the game that has such a suite, and None its newest suite."""
    engine = find_engine(game)
    is_bare = isinstance(game, str) and game.strip().lower() == engine.name
    ids = [each for each in SUITES if each == engine.id or (is_bare and engine.is_version_of(each))]
    if not ids:
        raise RallyError(f"{engine.id} has no suite; there is one for each of {', '.join(SUITES)}")
    known = {number: each for each in ids for number in SUITES[each]}
    number = max(known) if version is None else checked_count("suite_version", version)
    if number not in known:
        titles = ", ".join(f"{each} suite {number}" for number, each in known.items())
        raise RallyError(f"there is no version {number} of this suite, only {titles}")
    return Suite(f"{known[number]} suite {number}", find_engine(known[number]), SUITES[known[number]][number])
