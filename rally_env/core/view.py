"""Reading one seat's knowledge of a position, which is all that a bot is given."""

import json
from abc import ABC, abstractmethod

from rally_env.core.engine import FEATURES, Variant
from rally_env.core.game import Game
from rally_env.core.registry import engine_of
from rally_env.core.renumbering import Renumbering
from rally_env.core.state import Mask, Observation, Position
from rally_env.support.errors import IllegalAction, RallyError

__all__ = ["View", "observe", "read_view"]


class View(ABC):
    """What one seat knows, which is all that a bot is given. Of a whole position, that seat is the mover."""

    variant: Variant
    hides_rules = False
    """Whether the game has options that the seat may not know, and that `variant` may therefore lack."""

    @abstractmethod
    def position(self) -> Position:
        """What the seat knows, and no more, whatever else the view was read from."""

    @abstractmethod
    def observe(self, observation: str = FEATURES) -> tuple[Observation, Mask]:
        """A network's inputs.

        Args:
            observation: The kind of observation, such as "raw".

        Returns:
            The seat's observation, and its mask, which is empty unless it is to move.
        """

    @abstractmethod
    def _foresee(self, action: str) -> bool:
        """`foresee`, for an action that is known to be legal."""

    def determinize(self, seed: int | None = 0) -> Game:
        """A game that agrees with this information state, with all that the seat cannot know drawn anew.

        Args:
            seed: The same view and seed give the same game. None is a random seed.

        Returns:
            A new game.

        Raises:
            RallyError: The game has no `resample` rule, or its own kind of view does not implement this.
        """
        raise RallyError(f"{self.variant.engine.id} cannot determinize: its View has no such method")

    def renumbering(self) -> Renumbering:
        """What the mover's relative actions mean, in a game that has those."""
        return Renumbering.of_game(self.determinize())

    def text(self) -> str:
        """What the seat knows, in words, for a person or a language model."""
        if type(self).determinize is View.determinize:
            return json.dumps(self.position())
        return self.determinize().render(self.position()["seat"])

    def legal_actions(self) -> list[str]:
        """The names of the actions that are open to this seat."""
        return [self.variant.action_names[action] for action in self.observe()[1].nonzero()[0]]

    def foresee(self, action: str) -> bool:
        """Advance the view by one of the seat's own actions, to plan the rest of its turn.

        Args:
            action: Its name.

        Returns:
            False if the action ends the turn or its result depends on chance. The view is then unusable.

        Raises:
            IllegalAction: It is not legal here.
        """
        if action not in (legal := self.legal_actions()):
            raise IllegalAction(f"{action!r:.60} is not legal here; legal: {', '.join(legal) or 'nothing'}")
        return self._foresee(action)


def read_view(position: Position) -> View:
    """Read a seat's information state.

    Args:
        position: A view, or a whole position, of which only what the mover knows is kept.

    Returns:
        The view, which gives legal actions, observations and determinizations.

    Raises:
        InvalidPosition: It is malformed, or breaks the rules of the game.
    """
    return engine_of(position).read_view(position)


def observe(position: Position, observation: str = FEATURES) -> tuple[Observation, Mask]:
    """A network's inputs for a position.

    Args:
        position: A view, or a whole position, which is seen by its mover.
        observation: The kind of observation, such as "raw".

    Returns:
        The observation and the action mask.

    Raises:
        InvalidPosition: It is malformed, or breaks the rules of the game.
    """
    return read_view(position).observe(observation)
