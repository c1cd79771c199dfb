"""The yardstick. Frozen, so that strength figures stay comparable; docs/rabbit.md states its policy."""

import numpy as np

from rally_agents.bots.base import Actions, BatchBot, Seeds, where_legal
from rally_env.games.rabbit import actions
from rally_env.games.rabbit.layout import LONG, OWN, SHORT
from rally_env.games.rabbit.options import STONE_RADIUS
from rally_env.state import Mask, Observation

_AIM, _RISKY_AIM = 85, 40
_ROUNDING = 1e-5


class Greedy(BatchBot):
    game = "rabbit"

    def act(self, observations: Observation, masks: Mask, seeds: Seeds) -> Actions:
        own = OWN.read(observations)
        risk = own["risk"] > 0
        fourth_longest = np.sort(own["planks"], axis=1)[:, -4]
        calls = own["island"] * LONG <= np.where(risk, fourth_longest, own["plank"]) * SHORT
        percent = np.where(risk, _RISKY_AIM, _AIM)
        heading = first_open_heading(own, percent / 100 * own["plank"] * SHORT)
        aim = actions.AIM + np.searchsorted(actions.AIMS, percent)
        first_choice = np.where(calls, actions.CALL, actions.HEADING + heading)
        return where_legal(masks, np.where(own["aiming"] > 0, aim, first_choice))


def first_open_heading(own: np.ndarray, gaps: np.ndarray) -> np.ndarray:
    """The heading nearest 0, left first, with room for the gap and a stone; 0 if there is none."""
    ways = (1 - own["ways"]) * LONG
    return (ways + _ROUNDING >= gaps[:, None] + 2 * STONE_RADIUS).argmax(axis=1)
