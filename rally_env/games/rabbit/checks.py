"""Why a field or a stone will not do, in words."""

import numpy as np

from rally_env.core.state import State
from rally_env.games.rabbit.field import touches_island
from rally_env.games.rabbit.geometry import Point, shape_of
from rally_env.games.rabbit.kernels import is_passable
from rally_env.games.rabbit.options import Options
from rally_env.games.rabbit.state import STATE, set_options
from rally_env.games.rabbit.table import first_overlap, hangs_off
from rally_env.support.errors import InvalidRules


def set_checked_options(state: State, options: Options) -> None:
    set_options(state, options)
    if fault := field_fault(np.array([state], STATE)):
        raise InvalidRules(fault)


def field_fault(states: np.ndarray) -> str | None:
    state = states[0]
    for index, name in enumerate(_obstacle_names(state)):
        if touches_island(state, shape_of(state.obstacles[index])):
            return f"{name} touches an island"
    if state.obstacle_count and not is_passable(states):
        return (
            "the obstacles leave no way across: a stone, 4 cm wide, must be able to slide from shore to shore"
        )
    return None


def stone_fault(state: State, stone: Point) -> str | None:
    """Why a new stone cannot lie at a point, in words; None if it can."""
    if hangs_off(state, stone):
        return "hangs off the table"
    stones = [f"the stone of rabbits[{seat}]" for seat in range(state.players)]
    names = [*stones, *_obstacle_names(state), "the start island", "the carrot island"]
    index = first_overlap(state, stone)
    return None if index < 0 else f"overlaps {names[index]}"


def _obstacle_names(state: State) -> list[str]:
    given = [f"obstacles[{index}]" for index in range(state.given_obstacles)]
    return given + [f"generated[{index}]" for index in range(state.obstacle_count - len(given))]
