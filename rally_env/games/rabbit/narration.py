"""Actions in words. No true length is told."""

import math

from rally_env.core.state import Position
from rally_env.games.rabbit.state import TITLES


def narrate(before: Position, action: str, after: Position) -> str:
    verb, *numbers = action.split(":")
    if verb == "heading":
        return f"looks {_direction(float(numbers[0]))}"
    if verb == "call":
        deed = "calls for a carrot"
    elif verb == "aim":
        deed = f"places a stone, aiming at {numbers[0]}% of a plank"
    elif verb == "place":
        deed = (
            f"places a stone {_direction(float(numbers[0]))}, aiming at {float(numbers[1]):.0f}% of a plank"
        )
    else:
        deed = "places a stone"
    place = after["rabbits"][before["to_move"]].get("place")
    return f"{deed}: {last_bridge_in_words(after)}" + (f"; {TITLES[place - 1]}!" if place else "")


def last_bridge_in_words(position: Position) -> str:
    if not (bridge := position["last_bridge"]):
        return "there is no room for it, and the turn is lost"
    plank = position["rules"]["planks"][bridge["plank"]]
    failure = "falls short" if math.dist(*bridge["span"]) > plank else "is blocked"
    return f"the {plank:g} cm plank {'holds' if bridge['held'] else failure}"


def _direction(degrees: float) -> str:
    return f"{abs(degrees):.0f} degrees {'left' if degrees > 0 else 'right'}" if degrees else "straight ahead"
