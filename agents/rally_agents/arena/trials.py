"""The trials of each game's standard suite. A change to one, or to its opponent, makes a new version."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from rally_agents.bots.base import Actions, BatchBot, Seeds
from rally_agents.bots.games.rabbit.optimum import least_turns
from rally_agents.bots.networks.shipped import Shipped
from rally_env.core.state import Mask, Observation


class Pinned(NamedTuple):
    """A shipped network named by its file, so that it stays the same when `ppo` and the levels change."""

    name: str
    temperature: float = 0.0

    def load(self) -> Shipped:
        return Shipped(self.name, self.temperature)


class Trial(NamedTuple):
    title: str
    opponent: Any
    """The bot in all other seats: a name, a bot, or a `Pinned` network."""
    rules: dict[str, Any]
    bound: Callable[..., float] | None = None
    """For a trial of speed: the least mean number of turns under `rules`."""

    def rival(self) -> Any:
        return self.opponent.load() if isinstance(self.opponent, Pinned) else self.opponent


class Idler(BatchBot):
    """A rabbit that calls from the start island for ever, and so leaves the lake to the other seat."""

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
