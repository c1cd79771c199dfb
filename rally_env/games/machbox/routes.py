"""Whether racers can still reach the finish. A *set of lanes* is an int with one bit a lane."""

from rally_env.compiled import rule
from rally_env.games.machbox.road import OPEN_ROAD, Area, Car, shifted
from rally_env.state import State


@rule
def everyone_has_route(state: State, traffic: int, new_car: Area) -> bool:
    """Whether every racer has a route round a set of traffic cars and one more area."""
    for seat in range(state.players):
        if not has_route(state, state.cars[seat], traffic, new_car):
            return False
    return True


@rule
def has_route(state: State, racer: Car, traffic: int, new_car: Area) -> bool:
    """Sweep up the road with the set of lanes that the racer can be in, skipping rows where nothing changes."""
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


@rule
def survey(state: State, racer: Car, row: int, traffic: int, new_car: Area) -> tuple[int, int, int]:
    """With the racer's nose on `row`: the lanes blocked now, those blocked now or later, and the next
    row on which the blocked lanes change."""
    blocked, threatened, change = 0, 0, OPEN_ROAD
    for index in range(state.first_traffic, state.car_count + 1):
        is_new = index == state.car_count
        car = new_car if is_new else shifted(state.cars[index], 0, 0)
        cleared = car.row + 1 + racer.row - racer.tail  # where the racer's tail is past it
        if (is_new or traffic >> index & 1) and row < cleared:
            lanes = 1 << max(car.lane, 0) | 1 << car.last_lane
            threatened |= lanes
            blocked |= lanes if row >= car.tail else 0
            change = min(change, cleared if row >= car.tail else car.tail)
    return blocked, threatened, change


@rule
def spread_sideways(lanes: int, free: int) -> int:
    while True:
        wider = (lanes | lanes << 1 | lanes >> 1) & free
        if wider == lanes:
            return lanes
        lanes = wider
