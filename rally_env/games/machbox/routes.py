"""Whether racers can still reach the finish. A *set of lanes* is an int with one bit a lane."""

from typing import NamedTuple

from rally_env.compiler.nonnegative import big_rule, rule
from rally_env.core.state import State
from rally_env.games.machbox.road import OPEN_ROAD, Area, Car, road_ahead, shifted


@big_rule
def everyone_has_route(state: State, traffic: int, new_car: Area) -> bool:
    """Whether every racer has a route round a set of traffic cars and one more area."""
    for seat in range(state.players):
        racer = state.cars[seat]
        if not (has_straight_route(state, racer, new_car) or has_route(state, racer, traffic, new_car)):
            return False
    return True


@rule
def has_straight_route(state: State, racer: Car, new_car: Area) -> bool:
    """A short cut for the usual case: nothing at all is in the racer's lane."""
    misses_lane = (racer.lane < new_car.lane) | (racer.lane > new_car.last_lane) | (new_car.row < racer.tail)
    return misses_lane & (road_ahead(state, racer) > OPEN_ROAD)


@rule
def has_route(state: State, racer: Car, traffic: int, new_car: Area) -> bool:
    """Sweep up the road with the set of lanes that the racer can be in, from one change to the next."""
    road = (1 << state.lanes) - 1
    row, reached = racer.row, 1 << racer.lane
    while reached and row <= state.length:
        blocked, threatened, row = survey(state, racer, row, traffic, new_car)
        free = road & ~blocked
        reached = spread_sideways(reached & free, free)
        if reached & ~threatened:
            return True
        reached |= reached << 1 | reached >> 1  # the diagonal step into the next row
    return reached != 0


class Survey(NamedTuple):
    """The road, for a racer whose nose is on some row."""

    blocked: int  # the set of lanes that it could not be in
    threatened: int  # those blocked here or further on
    change: int  # the next row on which the blocked lanes change


@rule
def survey(state: State, racer: Car, row: int, traffic: int, new_car: Area) -> Survey:
    found = noting(Survey(0, 0, OPEN_ROAD), racer, row, new_car, True)
    for index in range(state.first_traffic, state.car_count):
        found = noting(found, racer, row, shifted(state.cars[index], 0, 0), traffic >> index & 1 != 0)
    return found


@rule
def noting(found: Survey, racer: Car, row: int, car: Area, counts: bool) -> Survey:
    passed = car.row + 1 + racer.row - racer.tail  # where the racer's tail is clear of it
    threatens, is_level = counts & (row < passed), row >= car.tail
    lanes = (1 << max(car.lane, 0) | 1 << car.last_lane) * threatens
    change = (passed if is_level else car.tail) + OPEN_ROAD * 2 * (not threatens)
    return Survey(found.blocked | lanes * is_level, found.threatened | lanes, min(found.change, change))


@rule
def spread_sideways(lanes: int, free: int) -> int:
    """All the lanes that can be reached from `lanes` through free ones, in strides that double."""
    free_to_left = free_to_right = free
    for doubling in range(4):
        stride = 1 << doubling
        lanes |= lanes << stride & free_to_left | lanes >> stride & free_to_right
        free_to_left &= free_to_left << stride
        free_to_right &= free_to_right >> stride
    return lanes
