"""The lake as text: a map of the true table, or one seat's judgements with no map."""

import math
from typing import Any

import numpy as np

from rally_env.core.engine import Variant
from rally_env.core.state import Position, State, is_cut_off
from rally_env.games.rabbit.actions import HEADINGS
from rally_env.games.rabbit.narration import last_bridge_in_words
from rally_env.games.rabbit.options import TABLE_END
from rally_env.games.rabbit.position import write_position
from rally_env.games.rabbit.rules import water_left
from rally_env.games.rabbit.state import TITLES
from rally_env.games.rabbit.table import carrots, thing

COLUMNS = 76
MOST_ROWS = 27
_LEGEND = "S start   C carrots   0 a rabbit on its stone   # obstacle   last bridge: = held, x fell"


def render_text(state: State, variant: Variant, seat: int | None) -> str:
    position = write_position(state, variant, seat)
    if seat is not None:
        return view_text(position)
    rabbits = [_rabbit(state, owner, rabbit) for owner, rabbit in enumerate(position["rabbits"])]
    return "\n".join([headline(position), *_map(state, position), *rabbits, *_last_bridge(position), _LEGEND])


def view_text(view: Position) -> str:
    return "\n".join([headline(view), *_view(view, view["seat"])])


def headline(position: Position) -> str:
    rules = position["rules"]
    start = f"{'Risk ' * rules['risk']}Rabbit Rally, round {position['turn'] // rules['players'] + 1}: "
    if sum("place" not in rabbit for rabbit in position["rabbits"]) == 1:
        return f"{start}the carrots are gone"
    if is_cut_off(position):
        return f"{start}cut off"
    plank = "" if rules["risk"] else f" with the {rules['planks'][position['plank']]:g} cm plank"
    heading = f", heading {position['heading']}" if "heading" in position else ""
    return f"{start}seat {position['to_move']} to move{plank}{heading}"


def _map(state: State, position: Position) -> list[str]:
    length = carrots(state).x + 2 * TABLE_END
    rows = (
        int(np.clip(state.width / length * COLUMNS / 2, 5, MOST_ROWS)) | 1
    )  # a character is twice as tall as wide
    xs = (np.arange(COLUMNS) + 0.5) * length / COLUMNS - TABLE_END
    ys = state.width / 2 - (np.arange(rows) + 0.5) * state.width / rows
    grid = np.full((rows, COLUMNS), ".")

    def mark(x: float, y: float, letter: str) -> None:
        grid[np.abs(ys - y).argmin(), np.abs(xs - x).argmin()] = letter

    for index, letter in enumerate("#" * state.obstacle_count + "SC", start=int(state.players)):
        shape = thing(state, index)
        off_x, off_y = xs - xs.clip(shape.x0, shape.x1), ys - ys.clip(shape.y0, shape.y1)
        grid[np.hypot(off_x, off_y[:, None]) <= shape.radius + length / COLUMNS / 2] = letter
    if bridge := position["last_bridge"]:
        for x, y in np.linspace(bridge["span"][0], bridge["span"][1], COLUMNS):
            mark(x, y, "=" if bridge["held"] else "x")
    for seat, rabbit in enumerate(position["rabbits"]):
        if isinstance(rabbit["at"], list):
            mark(rabbit["at"][0], rabbit["at"][1], str(seat))
    return ["".join(row) for row in grid]


def _rabbit(state: State, seat: int, rabbit: dict[str, Any]) -> str:
    if "place" in rabbit:
        return f"seat {seat}: {TITLES[rabbit['place'] - 1]}"
    where = "on the start island" if rabbit["at"] == "start" else "at ({:.1f}, {:.1f})".format(*rabbit["at"])
    return f"seat {seat}: {where}, {water_left(state, seat):.1f} cm to go"


def _last_bridge(position: Position) -> list[str]:
    if not (bridge := position["last_bridge"]):
        return []
    return [
        f"seat {bridge['seat']}: {last_bridge_in_words(position)}; "
        f"the gap was {math.dist(*bridge['span']):.1f} cm"
    ]


def _view(position: Position, seat: int) -> list[str]:
    seen = position["seen"]
    lengths = [*seen["rivals"][:seat], seen["island"], *seen["rivals"][seat:]]
    lines = []
    for other, (rabbit, length) in enumerate(zip(position["rabbits"], lengths, strict=True)):
        standing = TITLES[rabbit["place"] - 1] if rabbit else f"looks {length:.0f} cm from the carrots"
        lines.append(f"seat {other}{' (you)' * (other == seat)}: {standing}")
    ways = [
        f"{way:.0f} cm at {at}" for at, way in zip(HEADINGS, seen["ways"], strict=True) if way is not None
    ]
    lines.append(f"ways, by heading: {', '.join(ways)}; the rest are open" if ways else "every way is open")
    lines.append(f"the nearer side of the table looks {seen['side']:.0f} cm away")
    line = "a {shape} of {size[0]:.0f} by {size[1]:.0f} cm, {distance:.0f} cm away at {bearing:.0f}"
    return lines + [line.format(**obstacle) for obstacle in seen["obstacles"]]
