"""Trying moves on maps, by the game's own rules."""

from collections.abc import Callable

import numpy as np

from rally_env.compiler.intrinsics import scratch
from rally_env.compiler.jit import big_rule, kernel
from rally_env.core.state import Observation, State
from rally_env.games.rabbit.actions import COSINES, SINES
from rally_env.games.rabbit.bridges import bridge_holds
from rally_env.games.rabbit.geometry import Point, along, between, turned
from rally_env.games.rabbit.kernels import ENCODERS
from rally_env.games.rabbit.options import ISLAND_RADIUS, STONE_RADIUS
from rally_env.games.rabbit.rules import end_turn, plank_in_mind
from rally_env.games.rabbit.sight import SIGHT, look
from rally_env.games.rabbit.table import base, base_radius, carrots, gap_that_fits, straight_ahead

NO_BRIDGE = np.inf
"""The span's length where no bridge can be built."""


@kernel("rabbit-search")
def try_moves(
    states: np.ndarray, shares: np.ndarray, stones: np.ndarray, spans: np.ndarray, calls: np.ndarray
) -> None:
    """For maps × headings × shares of the plank: where the stone lands, and how long a plank it needs."""
    for guess in range(len(states)):
        state = states[guess]
        seat = state.to_move
        calls[guess] = _span(state, carrots(state), ISLAND_RADIUS)
        for heading in range(len(COSINES)):
            direction = turned(straight_ahead(state, seat), COSINES[heading], SINES[heading])
            first = along(base(state, seat), direction, base_radius(state, seat) + STONE_RADIUS)
            for index in range(len(shares)):
                gap = gap_that_fits(state, first, direction, shares[index] * plank_in_mind(state))
                stone = along(first, direction, max(gap, 0.0))
                stones[guess, heading, index] = complex(stone.x, stone.y)
                spans[guess, heading, index] = _span(state, stone, STONE_RADIUS) if gap >= 0 else NO_BRIDGE


@big_rule
def _span(state: State, goal: Point, radius: float) -> float:
    bridge = state.last_bridge
    if not bridge_holds(state, goal, radius, plank_in_mind(state)):
        return NO_BRIDGE
    return between(Point(bridge.x0, bridge.y0), Point(bridge.x1, bridge.y1))


def _seer(encode: Callable[..., None]) -> Callable[..., None]:
    @kernel("rabbit-search")
    def see_after(
        states: np.ndarray,
        guesses: np.ndarray,
        stones: np.ndarray,
        spare: np.ndarray,
        observations: Observation,
    ) -> None:
        """Write the mover's observation after a hop to each stone, or after none where that is NaN."""
        for index in range(len(stones)):
            spare[0], stone = states[guesses[index]], stones[index]
            seat, sight = spare[0].to_move, scratch(SIGHT)
            rabbit = spare[0].rabbits[seat]
            if not np.isnan(stone.real):
                rabbit.x, rabbit.y, rabbit.on_stone = stone.real, stone.imag, True
            end_turn(spare[0])
            eye, rabbit.eye = rabbit.eye, 0.0  # the maps hold the look's errors already; more would be noise
            look(spare[0], seat, sight)
            rabbit.eye = eye
            encode(spare[0], seat, sight, observations[index])

    return see_after


SEERS = {kind: _seer(encode) for kind, encode in ENCODERS.items()}
"""For each kind of observation, the kernel that shows a network the outcome of each hop."""
