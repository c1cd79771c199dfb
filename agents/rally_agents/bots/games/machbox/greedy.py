"""The yardstick. Frozen, so that strength figures stay comparable; docs/machbox.md states its policy."""

from typing import Any

import numpy as np

from rally_agents.bots.base import CompiledBot
from rally_agents.bots.kernels import NO_ACTION
from rally_env.compiler.intrinsics import record_at
from rally_env.compiler.jit import rule
from rally_env.core.state import Mask, Observation
from rally_env.games.machbox import actions
from rally_env.games.machbox.layout import LANE, LANE_UNIT, MIN_RIVALS, RIVAL
from rally_env.games.machbox.observation import OWN_FIELDS, RIVAL_FIELDS, RIVALS_START, nearness
from rally_env.games.machbox.options import MAX_LANES, MAX_LENGTH, MAX_PLAYERS, MIN_LANES, MIN_LENGTH
from rally_env.games.machbox.state import Step

_STEERING = ["drift:right", "drift:left", "drift_right", "drift_left"]
_STEERING += ["turn:right", "turn:left", "turn_right", "turn_left"]
_PREFERENCES = [
    *(f"play:{move}" for move in _STEERING),
    "forward",
    *(name for name in actions.FIXED_NAMES if name.startswith(("play:nitro", "play:steal"))),
    "play:oncoming",
    *(name for name in actions.FIXED_NAMES if name.startswith("discard")),
    "end_turn",
]
_ORDER = np.array([actions.FIXED_NAMES.index(name) for name in _PREFERENCES])
_MOVES = actions.STEERING[_ORDER[: len(_STEERING)] - actions.STEER]
_OWN_LANE = 2  # the middle of `near`
_ROOM_TO_DRIFT = 6
_LANES_BY_SIZE = {
    RIVALS_START + rivals * RIVAL.size + lanes * LANE.size: lanes
    for rivals in range(MIN_RIVALS, MAX_PLAYERS)
    for lanes in range(MIN_LANES, MAX_LANES + 1)
}
"""For each size that `features` can have, the road's lanes."""


@rule
def choose(observation: Observation, mask: Mask) -> int:
    own = record_at(observation, 0, OWN_FIELDS)
    for rank in range(len(_ORDER)):
        if mask[_ORDER[rank]] and (rank >= len(_MOVES) or _is_worth_steering(own, _MOVES[rank])):
            return _ORDER[rank]
    # With nothing wanted, a sequence is open: take the next seat's lane if possible, and the longest
    # run, but else the lowest lane or the least gap.
    next_lane = actions.LANE + int(record_at(observation, RIVALS_START, RIVAL_FIELDS).lane * LANE_UNIT)
    if own.step[Step.LANE.value] > 0 and 0 <= next_lane < len(mask) and mask[next_lane]:
        return next_lane
    choice = NO_ACTION
    for action in range(len(mask)):
        if mask[action] and (choice == NO_ACTION or own.step[Step.NITRO.value] > 0):
            choice = action
    return choice


@rule
def _is_worth_steering(own: Any, move: Any) -> bool:
    """Whether the lane that the move leads to has more clear road, which shows as a lower `near`."""
    there = own.near[_OWN_LANE + move.across]
    return there < own.near[_OWN_LANE] or (move.ahead > 0 and there < nearness(_ROOM_TO_DRIFT))


class Greedy(CompiledBot):
    game, policy = "machbox", choose

    def takes_sizes(self, inputs: int, choices: int) -> bool:
        return choices - actions.LANE - _LANES_BY_SIZE.get(inputs, choices) in range(
            MIN_LENGTH, MAX_LENGTH + 1
        )
