"""Why an action is illegal."""

from enum import IntEnum
from typing import Any

from rally_env.compiler.nonnegative import rule
from rally_env.core.events import LEGAL
from rally_env.core.state import State, record
from rally_env.games.rabbit.actions import AIMS
from rally_env.games.rabbit.geometry import Point
from rally_env.games.rabbit.state import NONE
from rally_env.games.rabbit.table import first_overlap, hangs_off, hazard_count

FACTS = record([("seat", "i1")])


class Reason(IntEnum):
    """`narration` has the sentence for each."""

    AIM_IS_DUE = 1
    HEADING_IS_DUE = 2
    OUT_OF_RANGE = 3
    OFF_TABLE = 4
    ON_STONE = 5
    ON_OBSTACLE = 6
    ON_ISLAND = 7


@rule
def why_not(state: State, action: int, facts: Any) -> int:
    """A numbered action can be illegal only by coming at the wrong step."""
    return Reason.HEADING_IS_DUE.value if state.heading == NONE else Reason.AIM_IS_DUE.value


@rule
def why_not_place(state: State, degrees: float, percent: float) -> int:
    if state.heading != NONE:
        return Reason.AIM_IS_DUE.value
    is_in_range = abs(degrees) <= 180 and AIMS[0] <= percent <= AIMS[len(AIMS) - 1]
    return LEGAL if is_in_range else Reason.OUT_OF_RANGE.value


@rule
def why_not_stone(state: State, stone: Point, facts: Any) -> int:
    if state.heading != NONE:
        return Reason.AIM_IS_DUE.value
    if hangs_off(state, stone):
        return Reason.OFF_TABLE.value
    facts.seat = index = first_overlap(state, stone)
    if index < state.players:
        return LEGAL if index < 0 else Reason.ON_STONE.value
    return Reason.ON_OBSTACLE.value if index < hazard_count(state) else Reason.ON_ISLAND.value
