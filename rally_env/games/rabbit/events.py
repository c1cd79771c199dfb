"""What can happen in a move, and the log rules with which the other rules report it.

True coordinates are secret from every seat, since a bot must judge lengths by eye.
"""

from enum import IntEnum, auto
from typing import Any

import numpy as np

from rally_env.compiler.logged import log_rule
from rally_env.compiler.nonnegative import rule
from rally_env.core.events import EventType, new_event
from rally_env.core.state import State, record
from rally_env.games.rabbit.actions import HEADINGS
from rally_env.games.rabbit.geometry import Point, between
from rally_env.games.rabbit.state import NONE
from rally_env.games.rabbit.table import base


class Told(IntEnum):
    """The types of event."""

    LOOKED = auto()
    AIMED = auto()
    CALLED = auto()
    NO_ROOM = auto()
    STONE_PLACED = auto()
    BRIDGE_HELD = auto()
    BRIDGE_FELL = auto()
    HOPPED = auto()
    ARRIVED = auto()
    TURN_BEGAN = auto()
    CUT_OFF = auto()


TYPES = {
    Told.LOOKED: EventType(("seat", "degrees", "side")),
    Told.AIMED: EventType(("seat", "degrees", "side", "percent", "at_once")),
    Told.CALLED: EventType(("seat",)),
    Told.NO_ROOM: EventType(("seat",)),
    Told.STONE_PLACED: EventType(("seat",), secrets=("stone",)),
    Told.BRIDGE_HELD: EventType(("seat", "plank", "length"), secrets=("span",)),
    Told.BRIDGE_FELL: EventType(("seat", "plank", "length", "cause"), secrets=("span",)),
    Told.HOPPED: EventType(("seat",), secrets=("start", "end")),
    Told.ARRIVED: EventType(("seat", "place")),
    Told.TURN_BEGAN: EventType(("seat", "plank")),
    Told.CUT_OFF: EventType(()),
}

MOST_EVENTS = len(TYPES)
"""No type occurs twice in a move."""

EVENT = record(
    [
        *((name, "f8", (2,)) for name in ("stone", "start", "end")),
        ("span", "f8", (2, 2)),
        ("length", "f8"),  # of the plank
        ("degrees", "i2"),  # to one side, rounded
        *((name, "i1") for name in ("type", "seat", "side", "percent", "plank", "cause", "place")),
        ("at_once", "?"),  # the heading and the aim were one move
    ]
)
VALUES: dict[str, dict[int, Any]] = {
    "side": {1: "left", 0: "ahead", -1: "right"},
    "cause": {0: "blocked", 1: "short"},
    "plank": {NONE: None},
}


@log_rule
def tell(state: State, told: int) -> None:
    event = new_event(state, told)
    event.plank, event.place = state.plank, state.rabbits[state.to_move].place


@rule
def about_heading(state: State, told: int, degrees: float) -> Any:
    event = new_event(state, told)
    event.degrees, event.side = np.rint(abs(degrees)), int(degrees > 0) - int(degrees < 0)
    return event


@log_rule
def tell_looked(state: State) -> None:
    about_heading(state, Told.LOOKED, float(HEADINGS[state.heading]))


@log_rule
def tell_aimed(state: State, degrees: float, percent: float) -> None:
    event = about_heading(state, Told.AIMED, float(degrees))
    event.percent, event.at_once = np.rint(float(percent)), state.heading == NONE


@log_rule
def tell_stone_placed(state: State, stone: Point) -> None:
    write(new_event(state, Told.STONE_PLACED).stone, stone)


@log_rule
def tell_bridge(state: State, goal: Point) -> None:
    """Called when `last_bridge` has been tried, before the rabbit hops."""
    bridge = state.last_bridge
    start, end = Point(bridge.x0, bridge.y0), Point(bridge.x1, bridge.y1)
    event = new_event(state, Told.BRIDGE_HELD if bridge.held else Told.BRIDGE_FELL)
    event.plank, event.length = bridge.plank, state.planks[bridge.plank]
    event.span[0, 0], event.span[0, 1], event.span[1, 0], event.span[1, 1] = start.x, start.y, end.x, end.y
    event.cause = between(start, end) > event.length
    if bridge.held:
        hop = new_event(state, Told.HOPPED)
        write(hop.start, base(state, state.to_move))
        write(hop.end, goal)


@rule
def write(numbers: np.ndarray, point: Point) -> None:
    numbers[0], numbers[1] = point
