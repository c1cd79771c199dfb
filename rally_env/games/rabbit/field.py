"""Fields of obstacles: which are playable, and laying them at random."""

from typing import Any

from rally_env.compiler.intrinsics import scratch
from rally_env.compiler.nonnegative import big_rule, rule
from rally_env.core.chance import roll, uniform
from rally_env.core.state import State, record
from rally_env.games.rabbit.geometry import Point, Shape, between, centre_of, clearance, nearest_in, shape_of
from rally_env.games.rabbit.options import ISLAND_RADIUS, MAX_OBSTACLES, STONE_RADIUS
from rally_env.games.rabbit.table import SLACK, START, base, carrots, room_for_stones

TRIES = 1000
"""A random obstacle that finds no room in this many tries is left out of the game."""

RIM = MAX_OBSTACLES
CHAINS = record([("group", "i1", (RIM + 1,)), ("odd", "i1", (RIM + 1,))])
"""For each obstacle, and the table's rim: the group of those chained to it, and whether a chain
from the group's first member crosses the line between the islands an odd number of times."""


@big_rule
def lay_obstacles(state: State) -> None:
    state.obstacle_count = state.given_obstacles
    for _ in range(state.random_obstacles):
        state.obstacle_count += 1
        if not lay_last_obstacle(state):
            state.obstacle_count -= 1


@rule
def lay_last_obstacle(state: State) -> bool:
    stored = state.obstacles[state.obstacle_count - 1]
    for _ in range(TRIES):
        x, y = uniform(state, ISLAND_RADIUS, ISLAND_RADIUS + state.distance), uniform(state, -20.0, 20.0)
        if roll(state, 2):
            half_x, half_y, stored.radius = 0.0, 0.0, uniform(state, 3.0, 8.0)
        else:
            half_x, half_y, stored.radius = uniform(state, 1.5, 12.5), uniform(state, 1.5, 12.5), 0.0
        stored.x0, stored.y0, stored.x1, stored.y1 = x - half_x, y - half_y, x + half_x, y + half_y
        shape = shape_of(stored)
        if not (touches_island(state, shape) or covers_stone(state, shape)) and has_way_across(state):
            return True
    return False


@rule
def touches_island(state: State, shape: Shape) -> bool:
    return min(clearance(shape, START), clearance(shape, carrots(state))) <= ISLAND_RADIUS


@rule
def covers_stone(state: State, shape: Shape) -> bool:
    for seat in range(state.players):
        if state.rabbits[seat].on_stone and clearance(shape, base(state, seat)) < STONE_RADIUS:
            return True
    return False


@big_rule
def has_way_across(state: State) -> bool:
    """Whether a stone could slide from one island to the other.

    Things with no room for a stone between them are chained. The way is shut just when a chain closes
    into a ring round one island, and such a ring crosses the line between them an odd number of times.
    """
    chains = scratch(CHAINS)
    for index in range(RIM + 1):
        chains.group[index] = index
    for index in range(state.obstacle_count):
        shape = shape_of(state.obstacles[index])
        if closes_ring_at_rim(state, chains, index, shape):
            return False
        for earlier in range(index):
            if closes_ring_with(state, chains, index, earlier):
                return False
    return True


@rule
def closes_ring_at_rim(state: State, chains: Any, index: int, shape: Shape) -> bool:
    room, centre, reach = room_for_stones(state), centre_of(shape), shape.radius + STONE_RADIUS - SLACK
    for is_chained, outside in (
        (shape.x0 - reach < room.x0, Point(-1e6, centre.y)),
        (shape.x1 + reach > room.x1, Point(1e6, centre.y)),
        (shape.y0 - reach < room.y0, Point(centre.x, -1e6)),
        (shape.y1 + reach > room.y1, Point(centre.x, 1e6)),
    ):
        if is_chained and closes_ring(chains, index, RIM, crosses(state, centre, outside)):
            return True
    return False


@rule
def closes_ring_with(state: State, chains: Any, index: int, earlier: int) -> bool:
    one, other = shape_of(state.obstacles[index]), shape_of(state.obstacles[earlier])
    there = nearest_in(other, centre_of(one))
    here = nearest_in(one, there)
    if between(here, there) - one.radius - other.radius >= 2 * STONE_RADIUS - SLACK:
        return False
    odd = crosses(state, centre_of(one), here) ^ crosses(state, here, there)
    return closes_ring(chains, index, earlier, odd ^ crosses(state, there, centre_of(other)))


@big_rule
def closes_ring(chains: Any, one: int, other: int, odd: bool) -> bool:
    """Chain two things together; True if that makes a ring with an odd number of crossings."""
    kept, merged = chains.group[one], chains.group[other]
    differ = chains.odd[one] ^ chains.odd[other] ^ odd
    if kept == merged:
        return differ != 0
    for index in range(RIM + 1):
        if chains.group[index] == merged:
            chains.group[index] = kept
            chains.odd[index] ^= differ
    return False


@rule
def crosses(state: State, start: Point, end: Point) -> bool:
    """Whether a segment crosses the line between the islands' centres."""
    if (start.y > 0) == (end.y > 0):
        return False
    return 0 < start.x + (end.x - start.x) * start.y / (start.y - end.y) < carrots(state).x
