"""From a position to a state."""

import numpy as np

from rally_env.core.engine import Variant
from rally_env.core.state import State, Status
from rally_env.games.rabbit.actions import HEADINGS
from rally_env.games.rabbit.checks import field_fault, stone_fault
from rally_env.games.rabbit.geometry import Point
from rally_env.games.rabbit.kernels import lay_field
from rally_env.games.rabbit.options import PLANKS
from rally_env.games.rabbit.rules import LOOK_BITS
from rally_env.games.rabbit.schema import RabbitPosition
from rally_env.games.rabbit.state import NONE
from rally_env.games.rabbit.table import carrots
from rally_env.support.errors import InvalidPosition


def read_position(variant: Variant, position: RabbitPosition, key: np.uint64) -> np.ndarray:
    if position.seen is not None:
        raise InvalidPosition("this is one seat's view, which does not hold the table; give a whole position")
    return set_table(variant, position, key)


def set_turn(variant: Variant, position: RabbitPosition) -> np.ndarray:
    """Make an array of one state that holds only what every seat knows."""
    states = variant.blank_states(1)
    state = states[0]
    state.to_move, state.turn = position.to_move, position.turn
    state.plank = NONE if position.plank is None else position.plank
    state.heading = NONE if position.heading is None else HEADINGS.tolist().index(position.heading)
    state.rabbits["place"][: state.players], state.arrivals = position.places, max(position.places)
    if position.is_over:
        state.status = Status.FINISHED if state.arrivals == state.players - 1 else Status.CUT_OFF
    return states


def set_table(variant: Variant, position: RabbitPosition, key: np.uint64) -> np.ndarray:
    states, chance = set_turn(variant, position), np.random.default_rng(key)
    state = states[0]
    state.rng = key
    for obstacle in position.generated or ():
        state.obstacles[state.obstacle_count] = obstacle.shape
        state.obstacle_count += 1
    if fault := field_fault(states):
        raise InvalidPosition(fault)
    _set_rabbits(state, position)
    _set_last_bridge(state, position)
    if position.generated is None and state.random_obstacles:
        lay_field(states)
    state.rabbits["look"][: state.players] = position.looks or chance.integers(
        2**LOOK_BITS, size=state.players
    )
    if position.plank is None and not (state.risk or position.is_over):
        state.plank = chance.integers(PLANKS)
    return states


def _set_rabbits(state: State, position: RabbitPosition) -> None:
    for seat, (given, rabbit) in enumerate(zip(position.rabbits, state.rabbits, strict=False)):
        if given.at == "carrots":
            rabbit.x, rabbit.y = carrots(state)
        elif isinstance(given.at, tuple):
            if fault := stone_fault(state, Point(*given.at)):
                raise InvalidPosition(f"rabbits[{seat}].at: the stone {fault}")
            rabbit.x, rabbit.y, rabbit.on_stone = *given.at, True


def _set_last_bridge(state: State, position: RabbitPosition) -> None:
    given, bridge = position.last_bridge, state.last_bridge
    bridge.seat = NONE
    if given:
        bridge.seat, bridge.plank, bridge.held = given.seat, given.plank, given.held
        (bridge.x0, bridge.y0), (bridge.x1, bridge.y1) = given.span
        (bridge.stone_x, bridge.stone_y), bridge.called = given.stone or (0.0, 0.0), given.stone is None
