"""All that a game's file needs, in one place. docs/new-games.md shows how."""

from rally_env.compiler.checked import big_rule, rule
from rally_env.compiler.intrinsics import record_at
from rally_env.core.chance import normal, roll, uniform
from rally_env.core.engine import Continuous, Encoding, PositionFormat
from rally_env.core.layout import Block, Feature, Layout, Seats
from rally_env.core.parts import Encodings, Presentation, Serving
from rally_env.core.relative import Relative
from rally_env.core.state import Mask, Observation, State, Status, record, seat_after, state_record
from rally_env.core.view import View
from rally_env.support.schema import Model, PositionModel

__all__ = [
    "Block",
    "Continuous",
    "Encoding",
    "Encodings",
    "Feature",
    "Layout",
    "Mask",
    "Model",
    "Observation",
    "PositionFormat",
    "PositionModel",
    "Presentation",
    "Relative",
    "Seats",
    "Serving",
    "State",
    "Status",
    "View",
    "big_rule",
    "normal",
    "record",
    "record_at",
    "roll",
    "rule",
    "seat_after",
    "state_record",
    "uniform",
]
