"""Moving racers and police cars: the free move, steering, nitro and hits."""

from rally_env.compiler.nonnegative import big_rule, rule
from rally_env.core.state import State, Status
from rally_env.games.machbox.events import Cause, Told, tell, tell_boosted, tell_hit, tell_moved, tell_steered
from rally_env.games.machbox.road import (
    Car,
    car_ahead,
    flip,
    free_rows,
    overlap,
    put,
    remove_car,
    road_ahead,
    shifted,
)
from rally_env.games.machbox.state import Kind


@rule
def can_hit(state: State, hitter: Car, target: Car) -> bool:
    """Traffic can always be hit, police never, and a racer from behind unless it is recovering."""
    is_placed_to = (hitter.row < target.row) | (state.police_hit_from_any_row & (hitter.kind == Kind.POLICE))
    may_hit_racer = is_placed_to & (not target.recovering)
    return (target.kind != Kind.POLICE) & ((target.kind != Kind.RACER) | may_hit_racer)


@big_rule
def victims_of(state: State, car: Car, across: int, ahead: int) -> int:
    """The set of cars that a steering move would hit."""
    victims = 0
    for index in range(state.car_count):
        other = state.cars[index]
        victims |= int(overlap(other, shifted(car, across, ahead)) & can_hit(state, car, other)) << index
    return victims


@big_rule
def advance(state: State, index: int, across: int, ahead: int) -> None:
    """Move a car onto free fields. At the finish a racer wins, and a police car leaves."""
    car = state.cars[index]
    flip(state, car)
    put(car, shifted(car, across, ahead))
    flip(state, car)
    tell_moved(state, index, (across, ahead))
    if car.row >= state.length:
        if car.kind == Kind.RACER:
            state.status = Status.FINISHED
            tell(state, Told.WON)
        else:
            remove_car(state, index, Cause.FINISH)


@rule
def has_room(state: State, car: Car, across: int, ahead: int) -> bool:
    return free_rows(state, car.lane + across, car.tail + ahead) > car.row - car.tail


@rule
def can_steer(state: State, car: Car, across: int, ahead: int) -> bool:
    stays_on_road = (car.lane + across >= 0) & (car.lane + across < state.lanes)
    return stays_on_road & (has_room(state, car, across, ahead) or victims_of(state, car, across, ahead) != 0)


@rule
def steer(state: State, index: int, across: int, ahead: int) -> None:
    tell_steered(state, across, ahead)
    if has_room(state, state.cars[index], across, ahead):
        advance(state, index, across, ahead)
        return
    victims = victims_of(state, state.cars[index], across, ahead)
    for other in range(state.car_count):
        if victims >> other & 1:
            hit(state, other)


@rule
def hit(state: State, victim: int) -> None:
    tell_hit(state, victim)
    state.cars[victim].stalled = True
    if victim < state.players:
        state.counts[victim].hits_taken += 1
        state.counts[state.to_move].hits_given += victim != state.to_move


@rule
def longest_run(state: State, car: Car, product: int) -> int:
    """The greatest distance of a nitro run, counting a hit as one row."""
    most, free = min(product, state.length - car.row), road_ahead(state, car)
    return most if most <= free else free + can_hit(state, car, state.cars[car_ahead(state, car)])


@rule
def run(state: State, index: int, distance: int) -> None:
    car = state.cars[index]
    free = road_ahead(state, car)
    car.boosted = True
    tell_boosted(state, distance)
    advance(state, index, 0, min(distance, free))
    if distance > free:
        hit(state, car_ahead(state, car))


@rule
def sand_on_road(state: State) -> int:
    sand = 0
    for seat in range(state.players):
        sand += state.cars[seat].sand
    return sand
