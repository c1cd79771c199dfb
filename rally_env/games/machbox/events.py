"""What can happen in a move, and the log rules with which the other rules report it.

A car's id lasts for the whole game, while its index in `cars` changes as others come and go.
A racer's id is its seat.
"""

from enum import IntEnum, auto
from typing import Any

from rally_env.compiler.logged import log_rule
from rally_env.compiler.nonnegative import rule
from rally_env.core.events import EventType, names_of, new_event
from rally_env.core.state import State, record
from rally_env.games.machbox.options import MAX_PLAYERS
from rally_env.games.machbox.state import MAX_TRAFFIC, Card, Kind, Step


class Told(IntEnum):
    """The types of event."""

    PLAYED = auto()
    DISCARDED = auto()
    DRIVING = auto()
    STEERED = auto()
    NITRO = auto()
    BOOSTED = auto()
    MOVED = auto()
    HIT = auto()
    SAND_SPREAD = auto()
    SAND_OWED = auto()
    PLACING = auto()
    LANE_CHOSEN = auto()
    PLACED = auto()
    REMOVED = auto()
    STOLEN = auto()
    TURN_ENDED = auto()
    TURN_MISSED = auto()
    TURN_BEGAN = auto()
    SHUFFLED = auto()
    DREW = auto()
    WON = auto()
    CUT_OFF = auto()


TYPES = {
    Told.PLAYED: EventType(("seat", "card")),
    Told.DISCARDED: EventType(("seat", "card", "for_sand")),
    Told.DRIVING: EventType(("seat", "car", "police")),
    Told.STEERED: EventType(("seat", "car", "police", "manoeuvre", "side")),
    Told.NITRO: EventType(("seat", "card", "product")),
    Told.BOOSTED: EventType(("seat", "car", "police", "distance")),
    Told.MOVED: EventType(("car", "kind", "cause", "from_lane", "from_row", "lane", "row")),
    Told.HIT: EventType(("seat", "car", "kind", "by", "was_stalled")),
    Told.SAND_SPREAD: EventType(("seat",)),
    Told.SAND_OWED: EventType(("seat", "count")),
    Told.PLACING: EventType(("seat", "kind")),
    Told.LANE_CHOSEN: EventType(("seat", "lane")),
    Told.PLACED: EventType(("seat", "car", "kind", "lane", "row")),
    Told.REMOVED: EventType(("car", "kind", "cause")),
    Told.STOLEN: EventType(("seat", "victim"), secrets=("card",), known_to=("seat", "victim")),
    Told.TURN_ENDED: EventType(("seat",)),
    Told.TURN_MISSED: EventType(("seat", "recovering")),
    Told.TURN_BEGAN: EventType(("seat",)),
    Told.SHUFFLED: EventType(()),
    Told.DREW: EventType(("seat",), secrets=("card",), known_to=("seat",)),
    Told.WON: EventType(("seat",)),
    Told.CUT_OFF: EventType(()),
}

MOST_EVENTS = (MAX_PLAYERS + 2) * (MAX_TRAFFIC + 2)
"""If every seat misses a turn, the traffic moves after each; then it may all leave, and a hand is drawn."""


class Cause(IntEnum):
    """Why a car moved, or was taken off the road."""

    FORWARD = 0
    STEERING = 1
    NITRO = 2
    TRAFFIC = 3
    FINISH = 4  # a police car crossed the line
    EDGE = 5  # a traffic car left by the side, or past the start
    JAM = 6  # a traffic car would have shut a racer in
    REPLACED = 7  # the oldest car made room for a new one


EVENT = record(
    [
        ("car", "i4"),  # an id
        ("by", "i4"),  # the id of the car that hit it
        ("product", "i2"),
        *((name, "i1") for name in ("type", "seat", "victim", "card", "count", "kind", "police", "cause")),
        *((name, "i1") for name in ("from_lane", "from_row", "lane", "row", "distance", "manoeuvre", "side")),
        *((name, "?") for name in ("for_sand", "was_stalled", "recovering")),
    ]
)
VALUES: dict[str, dict[int, Any]] = {
    "card": names_of(Card),
    "kind": names_of(Kind),
    "cause": names_of(Cause),
    "step": names_of(Step),
    "police": {-1: None},
    "manoeuvre": {0: "turn", 1: "drift"},
    "side": {-1: "left", 1: "right"},
}


@rule
def about_turn(state: State, told: int) -> Any:
    """A new event, filled in from the open sequence and the card that was last spent."""
    event = new_event(state, told)
    event.car, event.police = state.log.ids[state.driven], max(state.driven - state.players, -1)
    event.card, event.product = state.discards[max(state.discards_size - 1, 0)], state.nitro
    event.kind, event.lane = state.placing, state.placing_lane
    event.count, event.for_sand = state.sand_owed, state.step == Step.SAND
    return event


@rule
def about_car(state: State, told: int, index: int) -> Any:
    event, car = new_event(state, told), state.cars[index]
    event.car, event.kind, event.lane, event.row = state.log.ids[index], car.kind, car.lane, car.row
    return event


@log_rule
def tell(state: State, told: int) -> None:
    about_turn(state, told)


@log_rule
def tell_steered(state: State, across: int, ahead: int) -> None:
    event = about_turn(state, Told.STEERED)
    event.manoeuvre, event.side = ahead, across


@log_rule
def tell_boosted(state: State, distance: int) -> None:
    about_turn(state, Told.BOOSTED).distance = distance


@log_rule
def tell_moved(state: State, index: int, move: tuple[int, int]) -> None:
    """Called after the move, which is in lanes and rows."""
    across, ahead = move
    if across == ahead == 0:
        return
    event = about_car(state, Told.MOVED, index)
    event.from_lane, event.from_row = event.lane - across, event.row - ahead
    if index >= state.first_traffic:
        event.cause = Cause.TRAFFIC
    elif state.step == Step.NITRO:
        event.cause = Cause.NITRO
    else:
        event.cause = Cause.STEERING if across else Cause.FORWARD


@log_rule
def tell_hit(state: State, victim: int) -> None:
    """Called before the victim is stalled."""
    event = about_car(state, Told.HIT, victim)
    event.by, event.was_stalled = state.log.ids[state.driven], state.cars[victim].stalled


@log_rule
def tell_placed(state: State, index: int) -> None:
    """Called after the car is added. It gets the next id."""
    log = state.log
    for later in range(state.car_count - 1, index, -1):
        log.ids[later] = log.ids[later - 1]
    log.ids[index] = log.next_id
    log.next_id += 1
    about_car(state, Told.PLACED, index)


@log_rule
def tell_removed(state: State, index: int, cause: int) -> None:
    """Called before the car is taken off."""
    about_car(state, Told.REMOVED, index).cause = cause
    for later in range(index, state.car_count - 1):
        state.log.ids[later] = state.log.ids[later + 1]


@log_rule
def tell_stolen(state: State, victim: int, card: int) -> None:
    event = new_event(state, Told.STOLEN)
    event.victim, event.card = victim, card


@log_rule
def tell_drew(state: State, card: int) -> None:
    new_event(state, Told.DREW).card = card


@log_rule
def tell_turn_missed(state: State) -> None:
    new_event(state, Told.TURN_MISSED).recovering = state.cars[state.to_move].recovering


@log_rule
def tell_turn_began(state: State) -> None:
    """If every seat missed a turn in this move, the first to miss one has already stopped recovering."""
    for index in range(state.log.count):
        if state.log.events[index].seat == state.to_move:
            state.log.events[index].recovering = False
    new_event(state, Told.TURN_BEGAN)
