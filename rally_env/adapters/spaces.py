"""Gymnasium spaces for a variant."""

from collections.abc import Callable
from typing import Any

import numpy as np
from gymnasium import spaces

from rally_env.core.engine import Variant
from rally_env.core.game import Game
from rally_env.core.relative import NUMBERED, RELATIVE
from rally_env.core.renumbering import Renumbering
from rally_env.support.errors import IllegalAction, RallyError


def observation_box(variant: Variant, copies: int = 1) -> spaces.Box:
    low, high = (np.concatenate([side] * copies) for side in (variant.layout.low, variant.layout.high))
    return spaces.Box(low, high, dtype=np.float32)


def is_continuous(variant: Variant, actions: str) -> bool:
    """Check the `actions` option of an environment."""
    return variant.checked_actions(actions, *["continuous"] * bool(variant.engine.continuous)) == "continuous"


def action_space(variant: Variant, continuous: bool, actions: str = NUMBERED) -> spaces.Space[Any]:
    if continuous and variant.engine.continuous:
        return spaces.Box(-1, 1, (variant.engine.continuous.size,), np.float32)
    return ActionSpace(len(variant.names_of(actions)))


def continuous_move(variant: Variant, action: Any) -> str:
    """The name under which `Game.play` takes a continuous action."""
    continuous = variant.engine.continuous
    assert continuous is not None
    try:
        numbers = np.asarray(action, np.float64)
    except (TypeError, ValueError):
        numbers = np.zeros(0)
    if numbers.shape != (continuous.size,) or not all(-1 <= number <= 1 for number in numbers.tolist()):
        raise IllegalAction(f"an action is {continuous.size} numbers from -1 to 1, not {action!r}")
    return continuous.move_name(numbers.tolist())


def action_by(move: Callable[[Game], str], game: Game, actions: str) -> Any:
    """A bot's `move` in a game, as an element of the space of this kind of actions."""
    if actions == "continuous":
        return _continuous_turn(move, game.copy())
    index = game.variant.action_indices[move(game)]
    if actions == RELATIVE:
        return int(Renumbering.of_game(game).to_relative(np.array([index]), np.zeros(1, int))[0])
    return index


def _continuous_turn(move: Callable[[Game], str], game: Game) -> np.ndarray:
    continuous, turn, made = game.variant.engine.continuous, game.turn, len(game.moves)
    if continuous is None or continuous.numbers is None:
        raise RallyError(f"{game.variant.engine.id} cannot give a bot's move as a continuous action")
    while game.turn == turn and not game.is_over:
        game.play(move(game))
    return np.array(continuous.numbers(game.moves_after(made)), np.float32)


class ActionSpace(spaces.Discrete):
    """A `Discrete` whose masked `sample` is quick: the stock one costs more than a step."""

    def sample(self, mask: Any = None, probability: Any = None) -> Any:
        is_mask = isinstance(mask, np.ndarray) and mask.dtype.char == "b" and mask.shape == (int(self.n),)
        if is_mask and probability is None:
            legal = mask.nonzero()[0]
            if 0 < len(legal) == mask.tobytes().count(1):
                return legal[int(self.np_random.random() * len(legal))]
        return super().sample(mask, probability)
