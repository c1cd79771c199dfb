"""What the relative encoding counts from: the observer, the leader, and the car that is being driven."""

from typing import NamedTuple

from rally_env.compiler.jit import rule
from rally_env.core.state import State, seat_after
from rally_env.games.machbox.observation import leading_rival, nearness
from rally_env.games.machbox.options import MAX_PLAYERS
from rally_env.games.machbox.road import Car, road_ahead

LONGEST_RUN = 27
"""A run that could be longer is shown as this long."""
LEAD_ROWS = 20


class Frame(NamedTuple):
    seat: int
    leader: int  # the seat of the rival that is furthest ahead
    first_police: int  # which of the two police cars is shown first
    is_mirrored: bool


@rule
def frame_of(state: State, seat: int) -> Frame:
    leader = leading_rival(state, seat)
    lane, leaders_lane = state.cars[seat].lane, state.cars[leader].lane
    is_mirrored = leaders_lane < lane or (leaders_lane == lane and 2 * lane >= state.lanes)
    return Frame(seat, leader, int(urgency(state, leader, 1) > urgency(state, leader, 0)), is_mirrored)


@rule
def urgency(state: State, leader: int, police: int) -> float:
    """Highest for the police car that is being driven, and next for one that is close behind the leader."""
    index, target = state.players + police, state.cars[leader]
    if index >= state.first_traffic:
        return 0.0
    car = state.cars[index]
    return 1 + 2 * (state.driven == index) + nearness(target.tail - car.row - 1) * (target.row >= car.tail)


@rule
def remoteness(state: State, frame: Frame, places: int) -> int:
    """The key by which the rival so many places after the observer is ordered. No two have the same."""
    racer, seat = state.cars[frame.seat], seat_after(state, frame.seat, places)
    away = abs(state.cars[seat].row - racer.row) + 2 * abs(state.cars[seat].lane - racer.lane)
    return -1 if seat == frame.leader else away * MAX_PLAYERS + places


@rule
def rank_of(state: State, frame: Frame, places: int) -> int:
    """A rival's place among those shown: the leader first, and then the nearest."""
    rank, key = 0, remoteness(state, frame, places)
    for other in range(1, state.players):
        rank += remoteness(state, frame, other) < key
    return rank


@rule
def police_behind(state: State, frame: Frame, police: Car) -> int:
    """Rows from a police car's nose to the leader's. Once level, it counts only rows near the observer."""
    leader, row = state.cars[frame.leader], state.cars[frame.seat].row
    if leader.tail > police.row + 1:
        return leader.row - police.row
    first, last = row - LEAD_ROWS, row + LEAD_ROWS
    return max(first, min(leader.row, last)) - max(first, min(police.row, last))


@rule
def drives_police(state: State) -> bool:
    return state.players <= state.driven < state.first_traffic


@rule
def rows_behind_leader(state: State, frame: Frame) -> int:
    """From the driven car's nose to the leader's."""
    if drives_police(state):
        return police_behind(state, frame, state.cars[state.driven])
    return state.cars[frame.leader].row - state.cars[frame.seat].row


@rule
def free_ahead(state: State, frame: Frame) -> int:
    """The free rows before the driven car."""
    return road_ahead(state, state.cars[state.driven if drives_police(state) else frame.seat])


@rule
def clear_run(state: State, frame: Frame) -> int:
    """The longest run that the open nitro allows, and that neither hits a car nor passes the finish."""
    to_finish = state.length - state.cars[frame.leader].row + rows_behind_leader(state, frame)
    return max(0, min(state.nitro, LONGEST_RUN, free_ahead(state, frame), to_finish))
