"""What lies on the table, and where a stone fits."""

from rally_env.compiler.nonnegative import big_rule, rule
from rally_env.core.state import State
from rally_env.games.rabbit.geometry import Point, Shape, along, clearance, disc, shape_of, slide, toward
from rally_env.games.rabbit.options import ISLAND_RADIUS, STONE_RADIUS, TABLE_END

START = Point(0.0, 0.0)
NOTHING = Point(1e9, 1e9)
"""Where the stone of a rabbit that has none is taken to be."""

SLACK = 1e-4
"""Things that overlap by less than this only touch. Obstacles are stored to about this precision."""


@rule
def carrots(state: State) -> Point:
    return Point(state.distance + 2 * ISLAND_RADIUS, 0.0)


@rule
def base(state: State, seat: int) -> Point:
    """The centre of what a rabbit stands on."""
    return Point(state.rabbits[seat].x, state.rabbits[seat].y)


@rule
def base_radius(state: State, seat: int) -> float:
    return STONE_RADIUS if state.rabbits[seat].on_stone else ISLAND_RADIUS


@rule
def straight_ahead(state: State, seat: int) -> Point:
    return toward(base(state, seat), carrots(state))


@rule
def room_for_stones(state: State) -> Shape:
    """Where a stone's centre may be, with no part of it off the table."""
    end, side = TABLE_END - STONE_RADIUS, state.width / 2 - STONE_RADIUS
    return Shape(-end, -side, carrots(state).x + end, side, 0.0)


@rule
def hangs_off(state: State, stone: Point) -> bool:
    return max(abs(stone.x), abs(stone.y)) > 1e6 or clearance(room_for_stones(state), stone) > SLACK


@rule
def hazard_count(state: State) -> int:
    return state.players + state.obstacle_count


@rule
def is_hazard(state: State, seat: int, index: int) -> bool:
    """Of the things numbered below `hazard_count`, a seat must avoid rivals' stones and obstacles."""
    return index >= state.players or (index != seat and state.rabbits[index].on_stone)


@rule
def thing(state: State, index: int) -> Shape:
    """The rabbits' stones by seat, then the obstacles, then the start and the carrot island."""
    if index < state.players:
        return disc(base(state, index) if state.rabbits[index].on_stone else NOTHING, STONE_RADIUS)
    if index < hazard_count(state):
        return shape_of(state.obstacles[index - state.players])
    return disc(START if index == hazard_count(state) else carrots(state), ISLAND_RADIUS)


@big_rule
def first_overlap(state: State, stone: Point) -> int:
    """The number of a `thing` that a new stone would overlap, or -1."""
    for index in range(hazard_count(state) + 2):
        if clearance(thing(state, index), stone) < STONE_RADIUS - SLACK:
            return index
    return -1


@rule
def gap_that_fits(state: State, first: Point, direction: Point, gap: float) -> float:
    """Draw a stone back toward `first`, where its gap is 0, until it fits. Negative if it never does."""
    room = room_for_stones(state)
    if direction.x != 0:
        gap = min(gap, ((room.x1 if direction.x > 0 else room.x0) - first.x) / direction.x)
    if direction.y != 0:
        gap = min(gap, ((room.y1 if direction.y > 0 else room.y0) - first.y) / direction.y)
    while gap >= 0:
        index = first_overlap(state, along(first, direction, gap))
        if index < 0:
            break
        nearer = slide(first, direction, STONE_RADIUS, thing(state, index))
        gap = nearer if nearer < gap else -1.0
    return gap
