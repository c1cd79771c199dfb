"""The yardstick. Frozen, so that strength figures stay comparable; docs/rabbit.md states its policy."""

from typing import Any

import numpy as np

from rally_agents.bots.base import CompiledBot
from rally_agents.bots.kernels import NO_ACTION
from rally_env.compiler.intrinsics import record_at
from rally_env.compiler.jit import kernel, rule
from rally_env.core.kernels import count_legal
from rally_env.core.state import Mask, Observation
from rally_env.games.rabbit import actions
from rally_env.games.rabbit.layout import LAYOUT, LONG, SHORT
from rally_env.games.rabbit.observation import OWN_FIELDS
from rally_env.games.rabbit.options import PLANKS, STONE_RADIUS

_AIM, _RISKY_AIM = (actions.AIMS.tolist().index(percent) for percent in (85, 40))
_PLANKS_TO_RISK_A_CALL = 4
_ROUNDING = np.float32(1e-5)


@rule
def choose(observation: Observation, mask: Mask) -> int:
    own = record_at(observation, 0, OWN_FIELDS)
    aim = _RISKY_AIM if own.risk > 0 else _AIM
    if count_legal(mask) == 0:
        return NO_ACTION
    if own.aiming > 0:
        return actions.AIM + aim
    if _calls(own):
        return actions.CALL
    return actions.HEADING + _first_open_heading(own, actions.AIMS[aim] / 100 * own.plank * SHORT)


class Greedy(CompiledBot):
    game, policy = "rabbit", choose

    def takes_sizes(self, inputs: int, choices: int) -> bool:
        return (inputs, choices) == (LAYOUT.size, len(actions.NAMES))


@rule
def _calls(own: Any) -> bool:
    long_enough = 0
    for plank in range(PLANKS):
        long_enough += own.island * LONG <= own.planks[plank] * SHORT
    return long_enough >= _PLANKS_TO_RISK_A_CALL if own.risk > 0 else own.island * LONG <= own.plank * SHORT


@rule
def _first_open_heading(own: Any, gap: float) -> int:
    """The heading nearest 0, left first, with room for the gap and a stone; 0 if there is none."""
    for heading in range(len(actions.HEADINGS)):
        way = (np.float32(1) - own.ways[heading]) * np.float32(LONG)
        if way + _ROUNDING >= gap + 2 * STONE_RADIUS:
            return heading
    return 0


def first_open_heading(own: np.ndarray, gaps: np.ndarray) -> np.ndarray:
    """The first open heading for each of many observers, given as OWN records."""
    headings = np.empty(len(own), np.int64)
    _first_open_headings(own, np.asarray(gaps, np.float64), headings)
    return headings


@kernel("rabbit-greedy")
def _first_open_headings(own: np.ndarray, gaps: np.ndarray, headings: np.ndarray) -> None:
    for row in range(len(own)):
        headings[row] = _first_open_heading(own[row], gaps[row])
