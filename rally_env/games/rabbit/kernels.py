"""The kernels for positions, views and unnumbered moves, beside those that every game has."""

import functools
from collections.abc import Callable

import numpy as np

from rally_env.compiler.jit import kernel
from rally_env.core.engine import FEATURES
from rally_env.core.relative import LOCAL, RELATIVE
from rally_env.core.state import Observation
from rally_env.games.rabbit import local, raw, relative
from rally_env.games.rabbit import observation as features
from rally_env.games.rabbit.field import has_way_across, lay_obstacles
from rally_env.games.rabbit.geometry import Point
from rally_env.games.rabbit.reasons import why_not_place, why_not_stone
from rally_env.games.rabbit.rules import place_stone, place_toward
from rally_env.games.rabbit.sight import look

ENCODERS = {FEATURES: features.encode, RELATIVE: relative.encode, LOCAL: local.encode, "raw": raw.encode_raw}
"""For each kind of observation, the rule that writes it from a state's public facts and a seat's sight."""


@kernel("rabbit")
def is_passable(states: np.ndarray) -> bool:
    return has_way_across(states[0])


@kernel("rabbit")
def lay_field(states: np.ndarray) -> None:
    lay_obstacles(states[0])


@kernel("rabbit")
def take_look(states: np.ndarray, seat: int, sights: np.ndarray) -> None:
    look(states[0], seat, sights[0])


@functools.cache
def sight_encoder(kind: str) -> Callable[..., None]:
    encode = ENCODERS[kind]

    @kernel("rabbit")
    def encode_sight(states: np.ndarray, seat: int, sights: np.ndarray, observation: Observation) -> None:
        encode(states[0], seat, sights[0], observation)

    return encode_sight


@kernel("rabbit")
def play_stone(states: np.ndarray, x: float, y: float) -> None:
    place_stone(states[0], Point(x, y))


@kernel("rabbit")
def play_by_eye(states: np.ndarray, degrees: float, percent: float) -> None:
    place_toward(states[0], degrees, percent)


@kernel("rabbit")
def vet_stone(states: np.ndarray, x: float, y: float, facts: np.ndarray) -> int:
    return why_not_stone(states[0], Point(x, y), facts[0])


@kernel("rabbit")
def vet_by_eye(states: np.ndarray, degrees: float, percent: float) -> int:
    return why_not_place(states[0], degrees, percent)
