"""From a position to a state, and from a view to an observation."""

import math
import zlib
from typing import Any

import numpy as np

from rally_env.errors import InvalidPosition
from rally_env.games.rabbit.actions import HEADINGS, NAMES
from rally_env.games.rabbit.checks import field_fault, stone_fault
from rally_env.games.rabbit.geometry import FAR, Point
from rally_env.games.rabbit.kernels import KERNELS, encode_sight, lay_field
from rally_env.games.rabbit.layout import LAYOUT
from rally_env.games.rabbit.options import PLANKS, Options
from rally_env.games.rabbit.position import write_position
from rally_env.games.rabbit.rules import LOOK_BITS
from rally_env.games.rabbit.schema import RabbitPosition, Seen
from rally_env.games.rabbit.sight import SIGHT
from rally_env.games.rabbit.state import NONE, with_options
from rally_env.games.rabbit.table import carrots
from rally_env.kernels import PASS
from rally_env.state import Mask, Observation, Position, State, Status


def read_position(data: Position, key: np.uint64) -> tuple[Options, np.ndarray]:
    position = RabbitPosition.read(data, InvalidPosition)
    if position.seen is not None:
        raise InvalidPosition("this is one seat's view, which does not hold the table; give a whole position")
    return position.rules, _set_table(position, key)


def observe_position(data: Position) -> tuple[Options, Observation, Mask]:
    position = RabbitPosition.read(data, InvalidPosition)
    seat = position.to_move if position.seat is None else position.seat
    observation, mask = np.zeros(LAYOUT.size, np.float32), np.zeros(len(NAMES), np.int8)
    if position.seen is None:
        states = _set_table(position, _own_key(position))
        KERNELS.observe_one(states, seat, observation)
    else:
        if position.plank is None and not (position.rules.risk or position.is_over):
            raise InvalidPosition("plank: is required in a view of the basic game")
        states = _set_turn(position)
        encode_sight(states, seat, _sight(position.seen, seat), observation)
    if seat == position.to_move:
        KERNELS.play_one(states, PASS, mask)
    return position.rules, observation, mask


def view_position(data: Position) -> Position:
    position = RabbitPosition.read(data, InvalidPosition)
    if position.seen is None:
        return write_position(_set_table(position, _own_key(position))[0], position.rules, position.to_move)
    truths: Any = {"rules": {"obstacles"}, "rabbits": {"__all__": {"at"}}}
    truths |= dict.fromkeys(("generated", "looks", "last_bridge"), True)
    view = position.model_dump(mode="json", exclude=truths, exclude_none=True)
    return {**view, "game": "rabbit_v0", "plank": position.plank}


def foresee(view: Position, action: str) -> Position | None:
    verb, _, degrees = action.partition(":")
    return {**view, "heading": int(degrees)} if verb == "heading" else None


def _own_key(position: RabbitPosition) -> np.uint64:
    """Missing looks are drawn from the position itself, so that the errors differ from turn to turn."""
    return np.uint64(zlib.crc32(position.model_dump_json().encode()))


def _set_turn(position: RabbitPosition) -> np.ndarray:
    """An array of one state, with all that is public."""
    states = with_options(position.rules)
    state = states[0]
    state.to_move, state.turn = position.to_move, position.turn
    state.plank = NONE if position.plank is None else position.plank
    state.heading = NONE if position.heading is None else HEADINGS.tolist().index(position.heading)
    state.rabbits["place"][: state.players], state.arrivals = position.places, max(position.places)
    if position.is_over:
        state.status = Status.FINISHED if state.arrivals == state.players - 1 else Status.CUT_OFF
    return states


def _set_table(position: RabbitPosition, key: np.uint64) -> np.ndarray:
    states, chance = _set_turn(position), np.random.default_rng(key)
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


def _sight(seen: Seen, seat: int) -> np.ndarray:
    sights = np.zeros(1, SIGHT)
    sight, water_left = sights[0], [length or 0 for length in seen.rivals]
    water_left.insert(seat, seen.island)
    sight.water_left[: len(water_left)] = water_left
    sight.ways = [FAR if way is None else way for way in seen.ways]
    sight.side, sight.ashore, sight.obstacle_count = seen.side, seen.ashore, len(seen.obstacles)
    for index, obstacle in enumerate(seen.obstacles):
        offset = _offset(obstacle.bearing, obstacle.distance)
        sight.obstacles[index] = *offset, *obstacle.size, obstacle.shape == "box"
        if obstacle.shape == "box":
            sight.tilt = _offset(obstacle.tilt, 1)
    return sights


def _offset(degrees: float, length: float) -> tuple[float, float]:
    angle = math.radians(degrees)
    return round(math.cos(angle), 15) * length, round(math.sin(angle), 15) * length
