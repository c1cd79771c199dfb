"""Whether a bridge holds."""

import numpy as np

from rally_env.compiler.nonnegative import big_rule, rule
from rally_env.core.state import State
from rally_env.games.rabbit.geometry import Point, along, between, strip_touches, toward, turned
from rally_env.games.rabbit.options import ISLAND_RADIUS, PLANK_WIDTH
from rally_env.games.rabbit.table import base, base_radius, hazard_count, is_hazard, thing

ROUNDING = 1e-7

# Points round a shore, 5° apart: the nearest first, then by turns to either side.
_SHORE = np.radians(sorted(range(-175, 181, 5), key=abs))
SHORE_COSINES, SHORE_SINES = np.cos(_SHORE), np.sin(_SHORE)


@big_rule
def bridge_holds(state: State, goal: Point, goal_radius: float, plank: float) -> bool:
    """Try each span from the mover's base to a stone or the carrot island, shortest first.

    `last_bridge` is left with the span that holds, or else the shortest.
    """
    home, home_radius = base(state, state.to_move), base_radius(state, state.to_move)
    for home_point in range(landing_places(home_radius)):
        for goal_point in range(landing_places(goal_radius)):
            start = edge(home, home_radius, goal, home_point)
            end = edge(goal, goal_radius, home, goal_point)
            # At a stone, the span points at the stone's centre.
            start = start if home_radius == ISLAND_RADIUS else edge(home, home_radius, end, 0)
            end = end if goal_radius == ISLAND_RADIUS else edge(goal, goal_radius, start, 0)
            length = between(start, end)
            holds = length <= plank + ROUNDING and (length <= ROUNDING or is_clear(state, start, end))
            if holds or home_point == goal_point == 0:
                bridge = state.last_bridge
                bridge.x0, bridge.y0, bridge.x1, bridge.y1 = start.x, start.y, end.x, end.y
                if holds or length > plank + ROUNDING:
                    return holds
    return False


@rule
def landing_places(radius: float) -> int:
    return len(SHORE_SINES) if radius == ISLAND_RADIUS else 1


@rule
def edge(centre: Point, radius: float, facing: Point, number: int) -> Point:
    """The `number`-th nearest point to `facing` on the edge of a disc."""
    return along(centre, turned(toward(centre, facing), SHORE_COSINES[number], SHORE_SINES[number]), radius)


@big_rule
def is_clear(state: State, start: Point, end: Point) -> bool:
    for index in range(hazard_count(state)):
        if is_hazard(state, state.to_move, index) and strip_touches(
            start, end, PLANK_WIDTH, thing(state, index)
        ):
            return False
    return True
