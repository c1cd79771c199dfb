"""Moves outside the numbered actions: `stone:<x>:<y>`, and `place:<degrees>:<percent>`."""

import math

import numpy as np

from rally_env.games.rabbit.actions import AIMS
from rally_env.games.rabbit.checks import stone_fault
from rally_env.games.rabbit.geometry import Point
from rally_env.games.rabbit.kernels import play_by_eye, play_stone, vet_by_eye, vet_stone
from rally_env.games.rabbit.state import NONE
from rally_env.support.errors import IllegalAction


def play_unnumbered(states: np.ndarray, name: str) -> bool:
    verb, *words = name.split(":")
    if verb not in ("stone", "place"):
        return False
    one, other = _two_numbers(name, words)
    if states["heading"][0] != NONE:
        raise IllegalAction(f"{name!r} is not legal now: a heading is chosen, so an aim must follow")
    if verb == "stone":
        if fault := stone_fault(states[0], Point(one, other)):
            raise IllegalAction(f"{name!r} does not fit: it {fault}")
        play_stone(states, one, other)
    else:
        if not (-180 <= one <= 180 and AIMS[0] <= other <= AIMS[-1]):
            raise IllegalAction(f"{name!r}: headings run from -180 to 180, aims from {AIMS[0]} to {AIMS[-1]}")
        play_by_eye(states, one, other)
    return True


def why_not_unnumbered(states: np.ndarray, name: str, facts: np.ndarray) -> int | None:
    """A `Reason`, or LEGAL; None if the name is not that of such a move."""
    verb, *words = name.split(":")
    try:
        one, other = _two_numbers(name, words)
    except IllegalAction:
        return None
    if verb == "stone":
        return vet_stone(states, one, other, facts)
    return vet_by_eye(states, one, other) if verb == "place" else None


def _two_numbers(name: str, words: list[str]) -> tuple[float, float]:
    try:
        one, other = map(float, words)
    except ValueError:
        one = other = math.nan
    if not (math.isfinite(one) and math.isfinite(other)):
        raise IllegalAction(f"{name!r} needs two finite numbers, as in 'stone:20.5:-3'")
    return one, other
