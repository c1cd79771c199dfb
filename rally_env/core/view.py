"""Reading one seat's knowledge of a position, which is all that a bot is given."""

from rally_env.core.engine import FEATURES, View
from rally_env.core.registry import engine_of
from rally_env.core.state import Mask, Observation, Position

__all__ = ["View", "observe", "read_view"]


def read_view(position: Position) -> View:
    """Read a seat's information state.

    Args:
        position: A view, or a whole position, of which only what the mover knows is kept.

    Returns:
        The view, which gives legal actions, observations and determinizations.

    Raises:
        InvalidPosition: It is malformed, or could not stand on a table.
    """
    return engine_of(position).read_view(position)


def observe(position: Position, observation: str = FEATURES) -> tuple[Observation, Mask]:
    """A network's inputs for a position.

    Args:
        position: A view, or a whole position, which is seen by its mover.
        observation: Which kind.

    Returns:
        The observation and the action mask.

    Raises:
        InvalidPosition: It is malformed, or could not stand on a table.
    """
    return read_view(position).observe(observation)
