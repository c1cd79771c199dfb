"""How traffic moves between turns."""

from rally_env.compiler.nonnegative import big_rule, rule
from rally_env.core.state import State
from rally_env.games.machbox.events import Cause, tell_moved
from rally_env.games.machbox.road import NOWHERE, Car, flip, is_free, put, remove_car, shifted
from rally_env.games.machbox.routes import everyone_has_route
from rally_env.games.machbox.state import Kind


@rule
def heading(car: Car) -> tuple[int, int]:
    """A traffic car's move, in lanes and rows."""
    across = int(car.kind == Kind.CROSSING_RIGHT) - int(car.kind == Kind.CROSSING_LEFT)
    return across, -int(car.kind == Kind.ONCOMING)


@rule
def is_on_road(state: State, car: Car) -> bool:
    return (car.row >= 0) & (car.last_lane >= 0) & (car.lane < state.lanes)


@rule
def try_to_move(state: State, car: Car) -> bool:
    across, ahead = heading(car)
    flip(state, car)
    moves = is_free(state, shifted(car, across, ahead))
    put(car, shifted(car, across * moves, ahead * moves))
    flip(state, car)
    return moves


@rule
def move_traffic(state: State) -> None:
    waiting, index = 0, state.first_traffic
    while index < state.car_count:
        car = state.cars[index]
        if car.stalled:
            car.stalled = False
        elif try_to_move(state, car):
            tell_moved(state, index, heading(car))
        else:
            waiting |= 1 << index
        if is_on_road(state, car):
            index += 1
        else:
            remove_car(state, index, Cause.EDGE)
    if waiting:
        clear_jams(state, waiting)


@big_rule
def clear_jams(state: State, waiting: int) -> None:
    """Take off each waiting car that, with the older ones kept, would shut a racer in."""
    kept = 0
    for index in range(state.first_traffic, state.car_count):
        if waiting >> index & 1 and everyone_has_route(state, kept | 1 << index, NOWHERE):
            kept |= 1 << index
    for index in range(state.car_count - 1, state.first_traffic - 1, -1):
        if (waiting & ~kept) >> index & 1:
            remove_car(state, index, Cause.JAM)
