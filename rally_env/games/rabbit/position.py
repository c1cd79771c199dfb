"""From a state to a position or a view. `reading` goes the other way."""

import math
from typing import Any

import numpy as np

from rally_env.core.engine import Variant
from rally_env.core.state import Position, State
from rally_env.games.rabbit.actions import HEADINGS
from rally_env.games.rabbit.geometry import FAR
from rally_env.games.rabbit.kernels import take_look
from rally_env.games.rabbit.sight import SIGHT
from rally_env.games.rabbit.state import NONE, STATE


def write_position(state: State, variant: Variant, seat: int | None) -> Position:
    places = state.rabbits["place"][: variant.players].tolist()
    position: Position = {
        "game": variant.engine.id,
        "rules": variant.rules,
        "to_move": int(state.to_move),
        "turn": int(state.turn),
        "plank": None if state.plank == NONE else int(state.plank),
        **({} if state.heading == NONE else {"heading": int(HEADINGS[state.heading])}),
    }
    rabbits = [{"place": place} if place else {} for place in places]
    if seat is not None:
        del position["rules"]["obstacles"]
        return {**position, "seat": seat, "rabbits": rabbits, "seen": _seen(state, seat, places)}
    return {
        **position,
        "rabbits": [{"at": _at(state.rabbits[owner]), **place} for owner, place in enumerate(rabbits)],
        "generated": [
            _obstacle(*s) for s in state.obstacles[state.given_obstacles : state.obstacle_count].tolist()
        ],
        "looks": state.rabbits["look"][: variant.players].tolist(),
        "last_bridge": _bridge(state.last_bridge),
    }


def for_spectators(position: Position) -> Position:
    """The true table, as people see it, without the keys to the seats' errors of judgement."""
    return {key: value for key, value in position.items() if key != "looks"}


def turn_outcome(position: Position) -> dict[str, Any]:
    """Where the last turn's stone landed, and the bridge that was tried to it."""
    bridge = position["last_bridge"]
    return {"stone": bridge and bridge["stone"], "bridge": bridge}


def _at(rabbit: Any) -> str | list[float]:
    if rabbit.on_stone:
        return [float(rabbit.x), float(rabbit.y)]
    return "carrots" if rabbit.place else "start"


def _obstacle(x0: float, y0: float, x1: float, y1: float, radius: float) -> dict[str, list[float]]:
    return {"circle": [x0, y0, radius]} if radius else {"box": [x0, y0, x1, y1]}


def _bridge(bridge: Any) -> dict[str, Any] | None:
    x0, y0, x1, y1, stone_x, stone_y, seat, plank, called, held = bridge.item()
    if seat == NONE:
        return None
    stone = None if called else [stone_x, stone_y]
    return {"seat": seat, "plank": plank, "span": [[x0, y0], [x1, y1]], "stone": stone, "held": held}


def _seen(state: State, seat: int, places: list[int]) -> dict[str, Any]:
    sights = np.zeros(1, SIGHT)
    take_look(np.array([state], STATE), seat, sights)
    sight = sights[0]
    water_left, tilt = sight.water_left.tolist(), _degrees(*sight.tilt.tolist())
    return {
        "island": water_left[seat],
        "rivals": [
            None if place else water_left[other] for other, place in enumerate(places) if other != seat
        ],
        "ways": [None if way == FAR else way for way in sight.ways.tolist()],
        "side": float(sight.side),
        "obstacles": [
            _seen_obstacle(tilt, *seen) for seen in sight.obstacles[: sight.obstacle_count].tolist()
        ],
        "ashore": bool(sight.ashore),
    }


def _seen_obstacle(
    tilt: float, ahead: float, left: float, length: float, breadth: float, is_box: bool
) -> dict[str, Any]:
    shape = {"shape": "box", "tilt": tilt} if is_box else {"shape": "circle"}
    return {
        "bearing": _degrees(ahead, left),
        "distance": math.hypot(ahead, left),
        "size": [length, breadth],
        **shape,
    }


def _degrees(ahead: float, left: float) -> float:
    return math.degrees(math.atan2(left, ahead))
