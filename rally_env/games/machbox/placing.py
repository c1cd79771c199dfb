"""Putting police and traffic cars on the road."""

from typing import NamedTuple

from rally_env.compiler.nonnegative import big_rule, rule
from rally_env.core.state import State
from rally_env.games.machbox.events import Cause
from rally_env.games.machbox.road import Area, add_car, is_free, leading_row, remove_car
from rally_env.games.machbox.routes import everyone_has_route
from rally_env.games.machbox.state import MAX_POLICE, MAX_TRAFFIC, Kind

POLICE_MIN_GAP = 3
ALL_TRAFFIC = -1


@rule
def is_crossing(kind: int) -> bool:
    return (kind == Kind.CROSSING_LEFT) | (kind == Kind.CROSSING_RIGHT)


@rule
def footprint(kind: int, lane: int, row: int) -> Area:
    """The fields of a police or traffic car."""
    return Area(lane, lane + 1, row - 1, row) if is_crossing(kind) else Area(lane, lane, row - 2, row)


@rule
def leaders_tail(state: State) -> int:
    tail = row = leading_row(state)
    for seat in range(state.players):
        if state.cars[seat].row == row:
            tail = min(tail, state.cars[seat].tail)
    return tail


class Sites(NamedTuple):
    """Where a kind of car may go, between the start and the finish, before other cars are considered."""

    kind: int
    row: int  # its row at a gap of 0
    way: int  # and whether greater gaps lie ahead, 1, or behind, -1
    least_gap: int
    greatest_gap: int


@rule
def sites_for(state: State, kind: int) -> Sites:
    if kind == Kind.POLICE:
        tail = leaders_tail(state)
        return Sites(kind, tail, -1, POLICE_MIN_GAP, tail)
    row = leading_row(state) + (1 if is_crossing(kind) else 2)
    return Sites(kind, row, 1, state.crossing_min_gap if is_crossing(kind) else 1, state.length - 1 - row)


@rule
def site(sites: Sites, lane: int, gap: int) -> Area:
    return footprint(sites.kind, lane, sites.row + sites.way * gap)


@big_rule
def can_place(state: State, sites: Sites, lane: int, gap: int) -> bool:
    area = site(sites, lane, gap)
    if area.last_lane >= state.lanes or not is_free(state, area):
        return False
    if sites.kind == Kind.POLICE:
        return True
    return not meets_head_on(state, sites.kind, area) and everyone_has_route(state, ALL_TRAFFIC, area)


@rule
def meets_head_on(state: State, kind: int, area: Area) -> bool:
    if is_crossing(kind):
        for index in range(state.first_traffic, state.car_count):
            car = state.cars[index]
            if is_crossing(car.kind) & (car.kind != kind) & (car.tail <= area.row) & (area.tail <= car.row):
                return True
    return False


@rule
def can_place_in_lane(state: State, sites: Sites, lane: int) -> bool:
    for gap in range(sites.greatest_gap, sites.least_gap - 1, -1):  # the far end is likelier to be free
        if can_place(state, sites, lane, gap):
            return True
    return False


@big_rule
def can_place_anywhere(state: State, kind: int) -> bool:
    sites = sites_for(state, kind)
    for lane in range(state.lanes):
        if can_place_in_lane(state, sites, lane):
            return True
    return False


@big_rule
def place(state: State, kind: int, lane: int, gap: int) -> None:
    """When the box is empty, the oldest car of the same sort makes room."""
    if kind == Kind.POLICE and state.first_traffic - state.players == MAX_POLICE:
        remove_car(state, state.players, Cause.REPLACED)
    if kind != Kind.POLICE and state.car_count - state.first_traffic == MAX_TRAFFIC:
        remove_car(state, state.first_traffic, Cause.REPLACED)
    add_car(state, kind, site(sites_for(state, kind), lane, gap))
