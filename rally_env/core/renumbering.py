"""Going between a game's numbered actions and its relative ones."""

from typing import Any, Self

import numpy as np

from rally_env.compiler.jit import kernel
from rally_env.core.engine import FEATURES, Variant
from rally_env.core.game import Game
from rally_env.core.kernels import ILLEGAL, PASS
from rally_env.core.relative import Indices, RelativeKernels, relative_kernels
from rally_env.core.state import Mask, Observation
from rally_env.support.checks import is_whole
from rally_env.support.errors import IllegalAction, RallyError, did_you_mean


def translate(variant: Variant, features: Observation) -> tuple[Observation, Indices]:
    """For rows of `features`, the relative observations, and each numbered action's relative index."""
    features, size = np.ascontiguousarray(features, np.float32), variant.observing(FEATURES).layout.size
    if features.shape[1:] != (size,):
        raise RallyError(f"these rules have n × {size} observations, not {features.shape}")
    observations = np.zeros((len(features), variant.relative.layout.size), np.float32)
    indices = np.empty((len(features), len(variant.action_names)), np.int16)
    _kernels(variant).translate(variant.blank_states(1), features, observations, indices)
    return observations, indices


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
        features = np.empty(self.variant.relative.most_features, np.float32)
        _kernels(self.variant).refresh(states, played, numbered_masks, features, self._indices, self.masks)

    def to_relative(self, numbered: np.ndarray, slots: np.ndarray) -> np.ndarray:
        """For one numbered action in each of some games, the relative action; ILLEGAL if there is none."""
        exist = (numbered >= 0) & (numbered < len(self.variant.action_names))
        return np.where(exist, self._indices[slots, numbered * exist].astype(np.int64), ILLEGAL)

    def to_numbered(self, relative: np.ndarray) -> np.ndarray:
        """For one relative action in each game, the numbered action; ILLEGAL if it is off the table."""
        _find_each(self._indices, relative, numbered := np.empty(len(relative), np.int64))
        return numbered

    def checked(self, action: Any, slot: int = 0) -> int:
        """The numbered action for a relative one's name or index. It raises if that is not legal."""
        action = (
            action.item() if isinstance(action, np.ndarray | np.generic) and action.shape == () else action
        )
        if isinstance(action, str) and action not in self.names:
            raise IllegalAction(f"there is no relative action {action!r}{did_you_mean(action, self.names)}")
        index = self.names.index(action) if isinstance(action, str) else action
        if not (is_whole(index) and 0 <= index < len(self.names)):
            raise IllegalAction(f"there is no action {action!r}: they run from 0 to {len(self.names) - 1}")
        if not self.masks[slot, index]:
            legal = ", ".join(self.names[each] for each in self.masks[slot].nonzero()[0])
            raise IllegalAction(f"{self.names[index]!r} is not legal now; legal: {legal}")
        return int((self._indices[slot] == index).argmax())


def _kernels(variant: Variant) -> RelativeKernels:
    usual = variant.engine.kernels
    return relative_kernels(usual.name, variant.relative, usual.rules.observe)


@kernel("shared")
def _find_each(indices: Indices, wanted: np.ndarray, places: np.ndarray) -> None:
    for row in range(len(wanted)):
        found = ILLEGAL
        for place in range(indices.shape[1]):
            found = place if indices[row, place] == wanted[row] else found
        places[row] = found
