"""Relative encodings: observations and actions that have the same shapes under all of a game's rules."""

import functools
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from rally_env.compiler.jit import as_rule, kernel
from rally_env.core.kernels import LEAVE, clear
from rally_env.core.layout import Layout
from rally_env.core.state import Mask, Observation, State

RELATIVE = "relative"
"""The name of the observation, and of the actions."""
LOCAL = "local"
"""The name of a richer observation for the same actions. If a game has it, training uses it."""
NUMBERED = "numbered"
"""The name of the usual actions."""

Indices = NDArray[np.int16]


@dataclass(frozen=True)
class Relative:
    """A game's relative encoding."""

    layout: Layout
    action_names: tuple[str, ...]
    observe: Callable[[State, int, Observation], None]
    """A rule that writes a seat's observation into zeros."""
    renumber: Callable[[State, Indices], None]
    """A rule that writes for each numbered action, legal or not, the index of its relative action. No two
    may have the same, and it may read only what the mover knows."""


@functools.cache
def renumbering_kernel(name: str, relative: Relative) -> Callable[..., None]:
    """Writes the relative indices and mask of each game for which `played` is not LEAVE."""
    renumber, count = as_rule(relative.renumber), len(relative.action_names)

    @kernel(name)
    def renumber_all(
        states: np.ndarray, played: np.ndarray, numbered_masks: Mask, indices: Indices, masks: Mask
    ) -> None:
        for slot in range(len(states)):
            if played[slot] == LEAVE:
                continue
            renumber(states[slot], indices[slot])
            are_outside = False
            for action in range(indices.shape[1]):
                are_outside |= (indices[slot, action] < 0) | (indices[slot, action] >= count)
            if are_outside:  # a user's rule may write anything, and kernels do not check their indices
                raise IndexError("renumber: wrote an index that is not among the relative actions")
            clear(masks[slot])
            for action in range(indices.shape[1]):
                masks[slot, indices[slot, action]] = numbered_masks[slot, action]

    return renumber_all
