"""The yardstick. Frozen, so that strength figures stay comparable; docs/machbox.md states its policy."""

from typing import Any

import numpy as np

from rally_agents.bots.base import Actions, BatchBot, BotError, Seeds, are_rows, by_kernel
from rally_agents.bots.kernels import NO_ACTION
from rally_env import Batch
from rally_env.compiler.intrinsics import record_at
from rally_env.compiler.jit import kernel, rule
from rally_env.core.kernels import clear, is_running
from rally_env.core.state import Mask, Observation
from rally_env.games.machbox import actions
from rally_env.games.machbox.layout import LANE_UNIT, RIVAL
from rally_env.games.machbox.legal import mark_legal
from rally_env.games.machbox.observation import OWN_FIELDS, RIVAL_FIELDS, RIVALS_START, nearness, observe
from rally_env.games.machbox.rules import play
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


class Greedy(BatchBot):
    game = "machbox"

    def act(self, observations: Observation, masks: Mask, seeds: Seeds) -> Actions:
        if not are_rows(observations, masks, RIVALS_START + RIVAL.size, actions.LANE + 1):
            shapes = f"{np.shape(observations)}, {np.shape(masks)}"
            raise BotError(f"these are not Machbox's observations and masks: {shapes}")
        return by_kernel(_choose_all, observations, masks)

    def play_ahead(self, batch: Batch, games: np.ndarray) -> Actions | None:
        if type(self).act is not Greedy.act:
            return None
        lasts, spare = np.empty(len(games), np.int64), batch._states.take([0])
        seen = np.empty(batch.variant.observing(self.observation).layout.size, np.float32)
        _play_ahead(batch._states, batch._masks, games, spare, seen, lasts)
        return lasts


@kernel("machbox-greedy")
def _choose_all(observations: Observation, masks: Mask, choices: Actions) -> None:
    for row in range(len(masks)):
        choices[row] = choose(observations[row], masks[row])


@kernel("machbox-greedy")
def _play_ahead(
    states: np.ndarray, masks: Mask, games: np.ndarray, spare: np.ndarray, seen: Observation, lasts: Actions
) -> None:
    for index in range(len(games)):
        state, mask = states[games[index]], masks[games[index]]
        while True:
            clear(seen)
            observe(state, state.to_move, seen)
            lasts[index], spare[0] = choose(seen, mask), state
            if lasts[index] == actions.END_TURN:
                break
            play(state, lasts[index])
            if not is_running(state):
                states[games[index]] = spare[0]
                break
            clear(mask)
            mark_legal(state, mask)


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
    """Less nearness is more clear road."""
    there = own.near[_OWN_LANE + move.across]
    return there < own.near[_OWN_LANE] or (move.ahead > 0 and there < nearness(_ROOM_TO_DRIFT))
