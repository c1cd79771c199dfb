"""Cars as rectangles on the road. A *set of cars* is an int with one bit for each index in `cars`.

`state.taken` has a bit for every field, in two words a lane, so that most questions need no search
through the cars. A car is lifted off it before it moves, and set down after.
"""

from typing import Any, NamedTuple, TypeAlias

import numpy as np

from rally_env.compiler.intrinsics import lowest_bit, unsigned
from rally_env.compiler.nonnegative import big_rule, rule
from rally_env.core.state import State
from rally_env.games.machbox.events import tell_placed, tell_removed
from rally_env.games.machbox.state import VERGE, Kind

Car: TypeAlias = Any
"""A CAR record."""

RUN_UP = 8
"""Rows behind the start that `taken` covers."""
OPEN_ROAD = 127
"""More free rows than any road has."""
FROM_BIT = np.array([[-1 << bit if bit < 64 else 0, -1 << max(bit - 64, 0)] for bit in range(128)], np.int64)


class Area(NamedTuple):
    """Some fields, named as a car's are; the bounds are inclusive."""

    lane: int
    last_lane: int
    tail: int
    row: int


NOWHERE = Area(0, 0, -100, -100)


@rule
def field(lane: int, row: int) -> Area:
    return Area(lane, lane, row, row)


@rule
def shifted(car: Car, across: int, ahead: int) -> Area:
    return Area(car.lane + across, car.last_lane + across, car.tail + ahead, car.row + ahead)


@rule
def flip(state: State, car: Car) -> None:
    """Lift a car off `taken`, or set it down."""
    bit, rows = car.tail + RUN_UP, (2 << car.row - car.tail) - 1
    for lane in range(car.lane + VERGE, car.last_lane + VERGE + 1):
        if bit < 64:
            state.taken[lane, 0] ^= rows << bit
            state.taken[lane, 1] ^= rows >> 1 >> 63 - bit
        else:
            state.taken[lane, 1] ^= rows << bit - 64


@big_rule
def chart_cars(state: State) -> None:
    """Make `taken` anew from `cars`."""
    for lane in range(len(state.taken)):
        state.taken[lane, 0] = state.taken[lane, 1] = 0
    for index in range(state.car_count):
        flip(state, state.cars[index])


@rule
def free_rows(state: State, lane: int, row: int) -> int:
    """How many rows of a lane are free, from `row` on; more than OPEN_ROAD if all. It has no branch."""
    bit, words = unsigned(row + RUN_UP), state.taken[unsigned(lane + VERGE)]
    near, far = lowest_bit(words[0] & FROM_BIT[bit, 0]), lowest_bit(words[1] & FROM_BIT[bit, 1])
    first = near + far * (near >> 6)  # 128 if there is none
    return first + (first & 128) - RUN_UP - row


@rule
def is_free(state: State, area: Area) -> bool:
    rows = min(free_rows(state, area.lane, area.tail), free_rows(state, area.last_lane, area.tail))
    return rows > area.row - area.tail


@rule
def put(car: Car, area: Area) -> None:
    car.lane, car.last_lane, car.tail, car.row = area


@rule
def overlap(car: Car, area: Area) -> bool:
    share_lane = (car.lane <= area.last_lane) & (area.lane <= car.last_lane)
    return share_lane & (car.tail <= area.row) & (area.tail <= car.row)


@big_rule
def cars_on(state: State, area: Area) -> int:
    """The set of cars that hold any field of `area`."""
    found = 0
    for index in range(state.car_count):
        found |= int(overlap(state.cars[index], area)) << index
    return found


@rule
def road_ahead(state: State, car: Car) -> int:
    """The free rows before a racer or police car."""
    return free_rows(state, car.lane, car.row + 1)


@rule
def car_ahead(state: State, car: Car) -> int:
    """The index of the car that ends `road_ahead`, which must not be open."""
    row = car.row + 1 + road_ahead(state, car)
    return lowest_bit(cars_on(state, field(car.lane, row)))


@rule
def leading_row(state: State) -> int:
    row = 0
    for seat in range(state.players):
        row = max(row, state.cars[seat].row)
    return row


@big_rule
def remove_car(state: State, index: int, cause: int) -> None:
    tell_removed(state, index, cause)
    flip(state, state.cars[index])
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
    car.kind, car.sand = kind, 0
    car.stalled = car.recovering = car.boosted = False
    put(car, area)
    flip(state, car)
    tell_placed(state, index)
