"""Going between a game's numbered actions and its relative ones."""

import copy
from typing import Any, Self

import numpy as np

from rally_env.compiler.jit import kernel
from rally_env.core.engine import Variant
from rally_env.core.game import Game
from rally_env.core.kernels import ILLEGAL, PASS
from rally_env.core.relative import Indices, renumbering_kernel
from rally_env.core.state import Mask
from rally_env.core.wording import refusal_of
from rally_env.support.checks import is_whole
from rally_env.support.errors import IllegalAction, did_you_mean


class Renumbering:
    """What the relative actions mean in each of some games, as those stand."""

    def __init__(self, variant: Variant, states: np.ndarray, numbered_masks: Mask) -> None:
        self.variant, self.names = variant, variant.relative.action_names
        self.masks = np.zeros((len(states), len(self.names)), np.int8)
        self._indices = np.zeros(numbered_masks.shape, np.int16)
        self.refresh(states, numbered_masks, np.full(len(states), PASS))

    @classmethod
    def of_game(cls, game: Game) -> Self:
        return cls(game.variant, game._states, game._mask[None])

    def refresh(self, states: np.ndarray, numbered_masks: Mask, played: np.ndarray) -> None:
        """Catch up with a step, in the games for which `played` is not LEAVE."""
        renumber_all = renumbering_kernel(self.variant.engine.name, self.variant.relative)
        renumber_all(states, played, numbered_masks, self._indices, self.masks)

    def take(self, slots: np.ndarray) -> Self:
        """A copy with only these games."""
        twin = copy.copy(self)
        twin.masks, twin._indices = self.masks.take(slots, axis=0), self._indices.take(slots, axis=0)
        return twin

    def in_numbered_order(self, scores: np.ndarray) -> np.ndarray:
        """From a score for each relative action of each game, the score of each numbered action."""
        _gather(scores, self._indices, ordered := np.empty(self._indices.shape, scores.dtype))
        return ordered

    def in_relative_order(self, scores: np.ndarray) -> np.ndarray:
        """The reverse, with 0 for a relative action that is off the table."""
        ordered = np.zeros(self.masks.shape, scores.dtype)
        np.put_along_axis(ordered, self._indices, scores, axis=1)
        return ordered

    def to_relative(self, numbered: np.ndarray, slots: np.ndarray) -> np.ndarray:
        """For one numbered action in each of some games, the relative action; ILLEGAL if there is none."""
        exist = (numbered >= 0) & (numbered < len(self.variant.action_names))
        return np.where(exist, self._indices[slots, numbered * exist].astype(np.int64), ILLEGAL)

    def to_numbered(self, relative: np.ndarray) -> np.ndarray:
        """For one relative action in each game, the numbered action; ILLEGAL if it is off the table."""
        _find_each(self._indices, relative, numbered := np.empty(len(relative), np.int64))
        return numbered

    def checked(self, action: Any) -> int:
        """The first game's numbered action for a relative one's name or index, which must be legal."""
        if isinstance(action, np.ndarray | np.generic) and action.shape == ():
            action = action.item()
        if isinstance(action, str) and action not in self.names:
            raise IllegalAction(f"there is no relative action {action!r}{did_you_mean(action, self.names)}")
        index = self.names.index(action) if isinstance(action, str) else action
        if not (is_whole(index) and 0 <= index < len(self.names)):
            raise IllegalAction(f"there is no action {action!r}: they run from 0 to {len(self.names) - 1}")
        if not self.masks[0, index]:
            raise IllegalAction(refusal_of(index, self.names, self.masks[0]))
        return int((self._indices[0] == index).argmax())


@kernel("shared")
def _find_each(indices: Indices, wanted: np.ndarray, places: np.ndarray) -> None:
    for row in range(len(wanted)):
        found = ILLEGAL
        for place in range(indices.shape[1]):
            found = place if indices[row, place] == wanted[row] else found
        places[row] = found


@kernel("shared")
def _gather(scores: np.ndarray, indices: Indices, ordered: np.ndarray) -> None:
    for row in range(len(indices)):
        for action in range(indices.shape[1]):
            ordered[row, action] = scores[row, indices[row, action]]
