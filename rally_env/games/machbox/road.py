"""Cars as rectangles on the road. A *set of cars* is an int with one bit for each index in `cars`."""

from typing import Any, NamedTuple, TypeAlias

from rally_env.compiled import rule
from rally_env.games.machbox.state import Kind
from rally_env.state import State

Car: TypeAlias = Any
"""A CAR record."""

OPEN_ROAD = 127
"""More free rows than any road has."""


class Area(NamedTuple):
    """Some fields, named as a car's are; the bounds are inclusive."""

    lane: int
    last_lane: int
    tail: int
    row: int


NOWHERE = Area(0, 0, -100, -100)


@rule
def shifted(car: Car, across: int, ahead: int) -> Area:
    return Area(car.lane + across, car.last_lane + across, car.tail + ahead, car.row + ahead)


@rule
def put(car: Car, area: Area) -> None:
    car.lane, car.last_lane, car.tail, car.row = area


@rule
def overlap(car: Car, area: Area) -> bool:
    share_lane = (car.lane <= area.last_lane) & (area.lane <= car.last_lane)
    return share_lane & (car.tail <= area.row) & (area.tail <= car.row)


@rule
def cars_on(state: State, area: Area) -> int:
    """The set of cars that hold any field of `area`."""
    found = 0
    for index in range(state.car_count):
        found |= int(overlap(state.cars[index], area)) << index
    return found


@rule
def cars_in_the_way(state: State, index: int, across: int, ahead: int) -> int:
    """The set of other cars on the fields that a move would bring a car to."""
    return cars_on(state, shifted(state.cars[index], across, ahead)) & ~(1 << index)


@rule
def road_ahead(state: State, index: int) -> tuple[int, int]:
    """The free rows before a racer or police car, and the index of the car that ends them, or -1."""
    car, free, blocker = state.cars[index], OPEN_ROAD, -1
    for other_index in range(state.car_count):
        other = state.cars[other_index]
        gap = other.tail - car.row - 1
        if (other.lane <= car.lane) & (car.lane <= other.last_lane) & (gap >= 0) & (gap < free):
            free, blocker = gap, other_index
    return free, blocker


@rule
def leading_row(state: State) -> int:
    row = 0
    for seat in range(state.players):
        row = max(row, state.cars[seat].row)
    return row


@rule
def remove_car(state: State, index: int) -> None:
    state.car_count -= 1
    state.first_traffic -= index < state.first_traffic
    for later in range(index, state.car_count):
        state.cars[later] = state.cars[later + 1]


@rule
def add_car(state: State, kind: int, area: Area) -> None:
    """Add the newest police or traffic car."""
    index = state.first_traffic if kind == Kind.POLICE else state.car_count
    for later in range(state.car_count, index, -1):
        state.cars[later] = state.cars[later - 1]
    state.car_count += 1
    state.first_traffic += kind == Kind.POLICE
    car = state.cars[index]
    car.kind, car.stalled, car.boosted, car.sand = kind, False, False, 0
    put(car, area)
