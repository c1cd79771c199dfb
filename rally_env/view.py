"""One seat's knowledge of a position, which is all that a bot is given."""

from abc import ABC, abstractmethod

from rally_env.engine import Variant
from rally_env.errors import IllegalAction
from rally_env.games import engine_of
from rally_env.state import Mask, Observation, Position


class View(ABC):
    """That of a view's seat, or of a whole position's mover. Each game has its own kind."""

    variant: Variant

    @abstractmethod
    def position(self) -> Position:
        """What the seat knows, and no more, whatever else the view was read from."""

    @abstractmethod
    def observe(self) -> tuple[Observation, Mask]: ...

    @abstractmethod
    def _foresee(self, action: str) -> bool:
        """`foresee`, for an action that is known to be legal."""

    def legal_actions(self) -> list[str]:
        return [self.variant.action_names[action] for action in self.observe()[1].nonzero()[0]]

    def foresee(self, action: str) -> bool:
        """Go on past an action of the seat's own. False, and the view is spent, if that ends the turn
        or its result is chance."""
        if action not in (legal := self.legal_actions()):
            raise IllegalAction(f"{action!r:.60} is not legal here; legal: {', '.join(legal) or 'nothing'}")
        return self._foresee(action)


def read_view(position: Position) -> View:
    return engine_of(position).view(position)


def observe(position: Position) -> tuple[Observation, Mask]:
    """The observation and mask of a view's seat, or of a whole position's mover."""
    return read_view(position).observe()
