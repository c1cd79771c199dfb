"""The yardstick. Frozen, so that strength figures stay comparable; docs/machbox.md states its policy."""

import numpy as np

from rally_agents.bots.base import Actions, BatchBot, Seeds, minding_empty_masks
from rally_env.games.machbox import actions
from rally_env.games.machbox.layout import LANE_UNIT, OWN, RIVAL
from rally_env.games.machbox.observation import RIVALS_START, nearness
from rally_env.games.machbox.state import Step
from rally_env.state import Mask, Observation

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

    @minding_empty_masks
    def act(self, observations: Observation, masks: Mask, seeds: Seeds) -> Actions:
        own, rows = OWN.read(observations), np.arange(len(masks))
        legal = np.asarray(masks, bool)
        wanted = legal[:, _ORDER]
        wanted[:, : len(_STEERING)] &= _is_worth_steering(own["near"])

        # With nothing wanted, a sequence is open: take the lowest lane or the least gap, but the
        # longest run, and the next seat's lane if possible.
        longest = legal.shape[1] - 1 - legal[:, ::-1].argmax(axis=1)
        choice = np.where(own["step"][:, Step.NITRO] > 0, longest, legal.argmax(axis=1))
        next_lane = actions.LANE + (RIVAL.read(observations, RIVALS_START)["lane"] * LANE_UNIT).astype(int)
        choice = np.where(legal[rows, next_lane] & (own["step"][:, Step.LANE] > 0), next_lane, choice)
        return np.where(wanted.any(axis=1), _ORDER[wanted.argmax(axis=1)], choice)


def _is_worth_steering(near: np.ndarray) -> np.ndarray:
    """For each steering move: less nearness is more clear road."""
    there = near[:, _OWN_LANE + _MOVES["across"]]
    return (there < near[:, [_OWN_LANE]]) | ((_MOVES["ahead"] > 0) & (there < nearness(_ROOM_TO_DRIFT)))
