"""The trials of each game's standard suite. A change to one, or to its opponent, makes a new version."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from rally_agents.bots.asking import Actions, Seeds
from rally_agents.bots.base import BatchBot
from rally_agents.bots.games.rabbit.optimum import least_turns
from rally_env.core.state import Mask, Observation


class Trial(NamedTuple):
    title: str
    opponent: Any
    """The bot in all other seats. A network is named by its file, so that it stays when `ppo` changes."""
    rules: dict[str, Any]
    bound: Callable[..., float] | None = None
    """For a trial of speed: the least mean number of turns under `rules`."""


class Idler(BatchBot):
    """A rabbit that calls from the start island for ever, and so leaves the lake to the other seat."""

    def act(self, observations: Observation, masks: Mask, seeds: Seeds) -> Actions:
        return np.asarray(masks).argmax(axis=1)


def _machbox_trials(remark: str, ppo: str, rules: dict[str, Any]) -> list[Trial]:
    return [
        Trial(f"greedy{remark}", "greedy", rules),
        Trial(f"3 greedy{remark}", "greedy", rules | {"players": 4}),
        Trial(f"easy{remark}", "builtin:machbox_v1_easy", rules),
        Trial(f"medium{remark}", "builtin:machbox_v1_medium", rules),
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
        Trial("easy", "builtin:machbox_ppo,temperature=8.0", {}),
        Trial("medium", "builtin:machbox_ppo,temperature=5.5", {}),
        Trial("ppo", "builtin:machbox_ppo", {}),
        Trial("3 ppo", "builtin:machbox_ppo", {"players": 4}),
    ],
    "machbox_v1": [
        *_machbox_trials("", "builtin:machbox_v1_ppo", {}),
        *_machbox_trials(", recovery", "builtin:machbox_v1_ppo_recovery", {"recovery": True}),
    ],
    "rabbit_v0": [
        Trial("greedy", "greedy", {}),
        Trial("solver", "solver", {}),
        Trial("3 greedy", "greedy", {"players": 4}),
        Trial("greedy, risk", "greedy", {"risk": True}),
        Trial("greedy, 6 obstacles", "greedy", {"random_obstacles": 6}),
        Trial("ppo, 6 obstacles", "builtin:rabbit_ppo_obstacles", {"random_obstacles": 6}),
        Trial("alone", Idler(), {}, least_turns),
        Trial("alone, risk", Idler(), {"risk": True}, least_turns),
    ],
}
