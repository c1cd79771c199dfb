"""Reading one seat's knowledge of a position, which is all that a bot is given."""

from rally_env.engine import FEATURES, View
from rally_env.registry import engine_of
from rally_env.state import Mask, Observation, Position

__all__ = ["View", "observe", "read_view"]


def read_view(position: Position) -> View:
    """What a view's seat knows, or a whole position's mover."""
    return engine_of(position).read_view(position)


def observe(position: Position, observation: str = FEATURES) -> tuple[Observation, Mask]:
    """The observation and mask of a view's seat, or of a whole position's mover."""
    return read_view(position).observe(observation)
