"""Putting police and traffic cars on the road."""

from rally_env.compiled import rule
from rally_env.games.machbox.road import Area, add_car, cars_on, leading_row, remove_car
from rally_env.games.machbox.routes import everyone_has_route
from rally_env.games.machbox.state import MAX_POLICE, MAX_TRAFFIC, Kind
from rally_env.state import State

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


@rule
def gaps(state: State, kind: int) -> range:
    """The gaps that leave a new car between the start and the finish."""
    if kind == Kind.POLICE:
        return range(POLICE_MIN_GAP, leaders_tail(state) + 1)
    least = state.crossing_min_gap if is_crossing(kind) else 1
    return range(least, state.length - site(state, kind, 0, 0).row)


@rule
def site(state: State, kind: int, lane: int, gap: int) -> Area:
    if kind == Kind.POLICE:
        return footprint(kind, lane, leaders_tail(state) - gap)
    return footprint(kind, lane, leading_row(state) + gap + (1 if is_crossing(kind) else 2))


@rule
def can_place(state: State, kind: int, lane: int, gap: int) -> bool:
    area = site(state, kind, lane, gap)
    if area.last_lane >= state.lanes or cars_on(state, area):
        return False
    if kind == Kind.POLICE:
        return True
    return not meets_head_on(state, kind, area) and everyone_has_route(state, ALL_TRAFFIC, area)


@rule
def meets_head_on(state: State, kind: int, area: Area) -> bool:
    if is_crossing(kind):
        for index in range(state.first_traffic, state.car_count):
            car = state.cars[index]
            if is_crossing(car.kind) & (car.kind != kind) & (car.tail <= area.row) & (area.tail <= car.row):
                return True
    return False


@rule
def can_place_in_lane(state: State, kind: int, lane: int) -> bool:
    for gap in gaps(state, kind):
        if can_place(state, kind, lane, gap):
            return True
    return False


@rule
def can_place_anywhere(state: State, kind: int) -> bool:
    for lane in range(state.lanes):
        if can_place_in_lane(state, kind, lane):
            return True
    return False


@rule
def place(state: State, kind: int, lane: int, gap: int) -> None:
    """When the box is empty, the oldest car of the same sort makes room."""
    if kind == Kind.POLICE and state.first_traffic - state.players == MAX_POLICE:
        remove_car(state, state.players)
    if kind != Kind.POLICE and state.car_count - state.first_traffic == MAX_TRAFFIC:
        remove_car(state, state.first_traffic)
    add_car(state, kind, site(state, kind, lane, gap))
