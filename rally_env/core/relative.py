"""Relative encodings: observations and actions that have the same shapes under all of a game's rules.

Both are worked out from a seat's `features` and the rule options. So a network that was trained on them
can stand behind a bot that takes `features` and answers with the usual, numbered actions.
"""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rally_env.compiler.intrinsics import scratch
from rally_env.compiler.jit import as_rule, big_rule, kernel, rule
from rally_env.core.kernels import LEAVE, clear
from rally_env.core.layout import Layout
from rally_env.core.state import Mask, Observation, State, record

RELATIVE = "relative"
"""The name of the observation, and of the actions."""
NUMBERED = "numbered"
"""The name of the usual actions."""

Indices = NDArray[np.int16]
Observe = Callable[[State, int, Observation], None]


@dataclass(frozen=True)
class Relative:
    """A game's relative encoding. Of the state that its rules are given, they may read only the options."""

    layout: Layout
    action_names: tuple[str, ...]
    observe: Callable[[State, Observation, Observation], None]
    """A rule that takes a state and a seat's `features`, and writes its observation into zeros."""
    renumber: Callable[[State, Observation, Indices], None]
    """A rule that takes a state and the mover's `features`, and writes for each numbered action, legal or
    not, the index of its relative action. No two may have the same."""
    most_features: int
    """The greatest size that `features` has under any options."""
    in_arrays: Callable[[Any, Any, Any], tuple[Any, Any]] | None = None
    """Both rules in array operations, which only the ONNX export needs. It takes an array API namespace,
    the options and rows of `features`, and returns rows of observations and rows of indices."""

    def from_state(self, observe_features: Observe) -> Observe:
        """The observation as a rule of the usual kind, from a state and a seat."""
        return _chained(as_rule(observe_features), as_rule(self.observe), self.most_features)


@functools.cache
def _chained(see: Observe, relate: Callable[..., None], most_features: int) -> Observe:
    """Cached, so that versions of a game that have the same rules get the same kernels."""
    room = record([("numbers", "f4", (most_features,))])

    @big_rule
    def observe_relative(state: State, seat: int, observation: Observation) -> None:
        features = scratch(room).numbers
        see(state, seat, features)
        relate(state, features, observation)

    return observe_relative


class RelativeKernels(NamedTuple):
    translate: Callable[..., None]
    refresh: Callable[..., None]


@functools.cache
def relative_kernels(name: str, relative: Relative, observe_features: Observe) -> RelativeKernels:
    see, relate, renumber = as_rule(observe_features), as_rule(relative.observe), as_rule(relative.renumber)
    count = len(relative.action_names)

    @kernel(name)
    def translate(
        states: np.ndarray, features: Observation, observations: Observation, indices: Indices
    ) -> None:
        for row in range(len(features)):
            relate(states[0], features[row], observations[row])
            renumber(states[0], features[row], indices[row])
            _check_range(indices[row], count)

    @kernel(name)
    def refresh(
        states: np.ndarray,
        played: np.ndarray,
        numbered_masks: Mask,
        features: Observation,
        indices: Indices,
        masks: Mask,
    ) -> None:
        for slot in range(len(states)):
            if played[slot] != LEAVE:
                clear(features)
                see(states[slot], states[slot].to_move, features)
                renumber(states[slot], features, indices[slot])
                _check_range(indices[slot], count)
                clear(masks[slot])
                for action in range(numbered_masks.shape[1]):
                    masks[slot, indices[slot, action]] = numbered_masks[slot, action]

    return RelativeKernels(translate, refresh)


@rule
def _check_range(indices: Indices, count: int) -> None:
    """Kernels go on to use the indices unchecked, and a game from outside may have written any."""
    are_outside = False
    for action in range(len(indices)):
        are_outside |= (indices[action] < 0) | (indices[action] >= count)
    if are_outside:
        raise IndexError("renumber: wrote an index that is not among the relative actions")
