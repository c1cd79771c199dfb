"""Moving racers and police cars: the free move, steering, nitro and hits."""

from rally_env.compiled import rule
from rally_env.games.machbox.road import Car, cars_in_the_way, put, remove_car, road_ahead, shifted
from rally_env.games.machbox.state import Kind
from rally_env.state import State, Status


@rule
def can_hit(hitter: Car, target: Car) -> bool:
    """Traffic can always be hit, police never, and a racer by police or from behind."""
    may_hit_racer = (hitter.kind == Kind.POLICE) | (hitter.row < target.row)
    return (target.kind != Kind.POLICE) & ((target.kind != Kind.RACER) | may_hit_racer)


@rule
def victims_among(state: State, index: int, cars: int) -> int:
    """Those of a set of cars that the car at `index` can hit."""
    victims = 0
    for other in range(state.car_count):
        victims |= int(can_hit(state.cars[index], state.cars[other])) << other
    return victims & cars


@rule
def advance(state: State, index: int, across: int, ahead: int) -> None:
    """Move a car onto free fields. At the finish a racer wins, and a police car leaves."""
    car = state.cars[index]
    put(car, shifted(car, across, ahead))
    if car.row >= state.length:
        if car.kind == Kind.RACER:
            state.status = Status.FINISHED
        else:
            remove_car(state, index)


@rule
def can_steer(state: State, index: int, across: int, ahead: int) -> bool:
    if not 0 <= state.cars[index].lane + across < state.lanes:
        return False
    obstacles = cars_in_the_way(state, index, across, ahead)
    return obstacles == 0 or victims_among(state, index, obstacles) != 0


@rule
def steer(state: State, index: int, across: int, ahead: int) -> None:
    obstacles = cars_in_the_way(state, index, across, ahead)
    if obstacles == 0:
        advance(state, index, across, ahead)
        return
    victims = victims_among(state, index, obstacles)
    for other in range(state.car_count):
        if victims >> other & 1:
            state.cars[other].stalled = True


@rule
def longest_run(state: State, index: int) -> int:
    """The greatest distance that the road allows a nitro run, counting a hit as one row."""
    free, blocker = road_ahead(state, index)
    hit = blocker >= 0 and can_hit(state.cars[index], state.cars[blocker])
    return min(free + hit, state.length - state.cars[index].row)


@rule
def run(state: State, index: int, distance: int) -> None:
    free, blocker = road_ahead(state, index)
    if distance > free:
        state.cars[blocker].stalled = True
    state.cars[index].boosted = True
    advance(state, index, 0, min(distance, free))


@rule
def sand_on_road(state: State) -> int:
    sand = 0
    for seat in range(state.players):
        sand += state.cars[seat].sand
    return sand
