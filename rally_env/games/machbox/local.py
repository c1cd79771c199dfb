"""The `local` observation: `relative`, and then the road round the observer and the leader, field by field.

A window has five lanes, mirrored as in `relative`, and lists each lane's rows from the start's side on.
A *dash* is the free move, the reach and the drifts that the hand can pay for, on an open road.
"""

from typing import Any

from rally_env.compiler.intrinsics import record_at
from rally_env.compiler.jit import big_rule, noalias, rule
from rally_env.core.layout import Block, Feature, Layout
from rally_env.core.state import Observation, State
from rally_env.games.machbox import relative, relative_layout
from rally_env.games.machbox.frame import Frame, frame_of
from rally_env.games.machbox.observation import clear_road, payable_steers, reach_of, rows_straight_on
from rally_env.games.machbox.options import MAX_PLAYERS
from rally_env.games.machbox.relative_layout import AROUND, WINDOW
from rally_env.games.machbox.road import Car
from rally_env.games.machbox.state import Card, Kind

ROWS, CROSSING_ROWS = 12, 6
OWN_FROM, LEADERS_FROM, CROSSING_FROM = -3, -7, -1
"""Each window's first row, counted from its racer's nose."""
MOST_LEAD, LAST_ROWS, CHASING_ROWS = 12, 15, 9
MOST_SHORT, DASH_ENDS = 2, 6
ONE_RIVAL = 1 / 4
MOST_RIVALS = ONE_RIVAL * (MAX_PLAYERS - 1)

_CROSSING = Feature(
    "crossing",
    "crossing cars, from 1 row behind its nose to 4 ahead; -1 if heading left",
    WINDOW * CROSSING_ROWS,
    -1,
)
_TO_FINISH = Feature("to_finish", "which of the last 15 rows it is on, from the finish back", LAST_ROWS)
OWN = Block(
    "own_road",
    Feature("cars", "the fields that other cars hold, from 3 rows behind its nose to 8 ahead", WINDOW * ROWS),
    _CROSSING,
    _TO_FINISH,
    Feature("racers", "the same fields, for rivals alone", WINDOW * ROWS),
    Feature("finishes", "for each lane, the free move and reach would finish there, and it is clear", WINDOW),
)
LEADERS = Block(
    "leaders_road",
    Feature("cars", "the fields that other cars hold, from 7 rows behind its nose to 4 ahead", WINDOW * ROWS),
    _CROSSING,
    _TO_FINISH,
    Feature(
        "lead",
        "which of the rows from 12 behind the observer to 12 ahead it is on, clipped",
        2 * MOST_LEAD + 1,
    ),
)
RACE = Block(
    "race",
    Feature(
        "dash", "its dash would end 2 or 1 rows short of the finish, on it, or 1, 2 or more past", DASH_ENDS
    ),
    Feature("needs_drifts", "its dash would finish, but not without the drifts"),
    Feature("ahead", "rivals ahead of it / 4", high=MOST_RIVALS),
    Feature("chasing", "rivals up to 9 rows behind it that will have their turn / 4", high=MOST_RIVALS),
    Feature("closing", "rivals in the last 15 rows / 4", high=MOST_RIVALS),
)
LAYOUT = Layout((*relative_layout.LAYOUT.blocks, (OWN, 1), (LEADERS, 1), (RACE, 1)))

OWN_FIELDS, LEADERS_FIELDS, RACE_FIELDS = OWN.dtype, LEADERS.dtype, RACE.dtype
OWN_START = relative_layout.LAYOUT.size
LEADERS_START = OWN_START + OWN.size
RACE_START = LEADERS_START + LEADERS.size


@big_rule
@noalias
def observe(state: State, seat: int, observation: Observation) -> None:
    relative.observe(state, seat, observation)
    frame = frame_of(state, seat)
    own = record_at(observation, OWN_START, OWN_FIELDS)
    leaders = record_at(observation, LEADERS_START, LEADERS_FIELDS)
    see_road(state, frame, seat, OWN_FROM, own)
    see_road(state, frame, frame.leader, LEADERS_FROM, leaders)
    for rival in range(state.players):
        if rival != seat:
            mark(own.racers, frame, state.cars[seat], OWN_FROM, state.cars[rival], 1)
    straight_on = rows_straight_on(state, seat, reach_of(state, seat))
    see_finishes(state, frame, straight_on, own)
    lead = state.cars[frame.leader].row - state.cars[seat].row
    leaders.lead[MOST_LEAD + max(-MOST_LEAD, min(lead, MOST_LEAD))] = 1
    race = record_at(observation, RACE_START, RACE_FIELDS)
    see_dash(state, seat, straight_on, race)
    count_rivals(state, seat, race)


@rule
def see_road(state: State, frame: Frame, seat: int, first_row: int, seen: Any) -> None:
    racer = state.cars[seat]
    for index in range(state.car_count):
        car = state.cars[index]
        if index != seat:
            mark(seen.cars, frame, racer, first_row, car, 1)
        if car.kind == Kind.CROSSING_LEFT or car.kind == Kind.CROSSING_RIGHT:
            heads_right = (car.kind == Kind.CROSSING_RIGHT) != frame.is_mirrored
            mark(seen.crossing, frame, racer, CROSSING_FROM, car, 1 if heads_right else -1)
    if 0 < state.length - racer.row <= LAST_ROWS:
        seen.to_finish[state.length - racer.row - 1] = 1


@rule
def mark(window: Observation, frame: Frame, racer: Car, first_row: int, car: Car, number: int) -> None:
    """Write a number in each field of a racer's window that a car holds."""
    rows, first = len(window) // WINDOW, racer.row + first_row
    for lane in range(max(car.lane, racer.lane - AROUND), min(car.last_lane, racer.lane + AROUND) + 1):
        for row in range(max(car.tail, first), min(car.row + 1, first + rows)):
            window[place_of(frame, lane - racer.lane) * rows + row - first] = number


@rule
def place_of(frame: Frame, lanes_right: int) -> int:
    return AROUND + (-lanes_right if frame.is_mirrored else lanes_right)


@rule
def see_finishes(state: State, frame: Frame, straight_on: int, own: Any) -> None:
    racer = state.cars[frame.seat]
    to_go = state.length - racer.row
    if straight_on >= to_go:
        for lane in range(max(racer.lane - AROUND, 0), min(racer.lane + AROUND + 1, state.lanes)):
            own.finishes[place_of(frame, lane - racer.lane)] = clear_road(state, racer, lane) >= to_go


@rule
def see_dash(state: State, seat: int, straight_on: int, race: Any) -> None:
    hand = state.hands[seat]
    held = hand[Card.DRIFT.value] + hand[Card.DRIFT_LEFT.value] + hand[Card.DRIFT_RIGHT.value]
    drifts = min(held, payable_steers(state, seat))
    past = state.cars[seat].row + straight_on + drifts - state.length
    if past >= -MOST_SHORT:
        race.dash[min(MOST_SHORT + past, DASH_ENDS - 1)] = 1
    race.needs_drifts = 0 <= past < drifts


@rule
def count_rivals(state: State, seat: int, race: Any) -> None:
    for other in range(state.players):
        rival = state.cars[other]
        lead = rival.row - state.cars[seat].row
        race.ahead += ONE_RIVAL * (lead > 0)
        race.chasing += ONE_RIVAL * (-CHASING_ROWS <= lead < 0 and not rival.stalled)
        race.closing += ONE_RIVAL * (other != seat and state.length - rival.row <= LAST_ROWS)
