"""The relative observation.

Lengths are measured in the longest plank, and far things all look alike, so that a network carries over
to other planks and longer lakes. The actions are relative to the island and the plank already.
"""

from typing import Any

import numpy as np

from rally_env.compiler.intrinsics import record_at, scratch
from rally_env.compiler.jit import big_rule, rule
from rally_env.core.layout import Block, Feature, Layout
from rally_env.core.relative import Indices
from rally_env.core.state import Observation, State, seat_after
from rally_env.games.rabbit import layout as usual
from rally_env.games.rabbit.layout import LONG, NEAREST_OBSTACLES, SHORT
from rally_env.games.rabbit.observation import (
    OBSTACLE_FIELDS,
    OBSTACLE_SIZE,
    OBSTACLES_START,
    RIVAL_FIELDS,
    RIVAL_SIZE,
    RIVALS_START,
    see_call,
    see_obstacles,
    see_rabbit,
    see_turn,
    see_ways,
    within,
)
from rally_env.games.rabbit.options import MAX_PLAYERS, PLANKS, STONE_RADIUS
from rally_env.games.rabbit.rules import plank_in_mind
from rally_env.games.rabbit.sight import SIGHT, WAYS, look

HORIZON = 8
"""In longest planks. An island that is further away looks as far as this."""
SURROUNDINGS = 4
"""In longest planks, the *range* at which ways and the table's side are seen. It is at most 64 cm."""

_ISLAND = Feature("island", "its distance from the carrot island / 8 planks, capped")
OWN = usual.OWN.replacing(
    _ISLAND,
    Feature("planks", "the six lengths, shortest first", PLANKS),
    Feature("plank", "the plank"),
    Feature("side", "the distance to the nearer side of the table / the range, capped"),
    Feature("ways", "for each heading, 1 − its way / the range; 0 from there on", WAYS),
    rolled=Feature(
        "spans", "for each of `planks`, 4 × (1 − the island's distance / it), clipped", PLANKS, -1
    ),
)
RIVAL = usual.RIVAL.replacing(
    _ISLAND, Feature("lead", "how much nearer it is than the observer / 2 planks, clipped", low=-1)
)
OBSTACLE = usual.OBSTACLE.replacing(
    Feature("near", "1 / (1 + its centre's distance); the nearest eight come in order"),
    Feature("ahead", "its centre's distance toward the carrots / 2 planks, clipped", low=-4, high=4),
    Feature("left", "its centre's distance to the left / 2 planks, clipped", low=-4, high=4),
    Feature("length", "its size along the table / 2 planks, capped", high=4),
    Feature("breadth", "its size across the table / 2 planks, capped", high=4),
)
SCALE = Block("scale", Feature("stone", "a stone's radius, capped"))
LAYOUT = Layout(((OWN, 1), (RIVAL, MAX_PLAYERS - 1), (OBSTACLE, NEAREST_OBSTACLES), (SCALE, 1)))

OWN_FIELDS, SCALE_START = OWN.dtype, usual.LAYOUT.size


@big_rule
def observe(state: State, seat: int, observation: Observation) -> None:
    sight = scratch(SIGHT)
    look(state, seat, sight)
    encode(state, seat, sight, observation)


@big_rule
def encode(state: State, seat: int, sight: Any, observation: Observation) -> None:
    """Of `state` this reads only what a view holds too."""
    own, unit, water = record_at(observation, 0, OWN_FIELDS), state.longest_plank, sight.water_left
    see_rabbit(state, seat, sight, own)
    own.island = min(water[seat] / (HORIZON * unit), 1.0)
    see_turn(state, seat, own)
    see_planks(state, water[seat], own)
    see_surroundings(state, seat, sight, own)
    for places in range(1, state.players):
        other = seat_after(state, seat, places)
        rival = record_at(observation, RIVALS_START + (places - 1) * RIVAL_SIZE, RIVAL_FIELDS)
        see_rabbit(state, other, sight, rival)
        rival.island = min(water[other] / (HORIZON * unit), 1.0)
        rival.present, rival.lead = 1, within((water[seat] - water[other]) / (2 * unit), 1.0)
    see_obstacles(sight, observation)
    for index in range(min(sight.obstacle_count, NEAREST_OBSTACLES)):
        start = OBSTACLES_START + index * OBSTACLE_SIZE
        rescale_obstacle(record_at(observation, start, OBSTACLE_FIELDS), unit)
    observation[SCALE_START] = min(STONE_RADIUS / unit, 1.0)


@rule
def renumber(state: State, indices: Indices) -> None:
    for action in range(len(indices)):
        indices[action] = action


@rule
def see_planks(state: State, island: float, own: Any) -> None:
    for index in range(PLANKS):
        length, rank = state.planks[index], 0
        for other in range(PLANKS):
            rank += (state.planks[other] < length) | ((state.planks[other] == length) & (other < index))
        own.planks[rank], own.spans[rank] = (
            length / state.longest_plank,
            within(4 * (1 - island / length), 1.0),
        )
    own.plank = plank_in_mind(state) / state.longest_plank
    see_call(state, island, own)


@rule
def see_surroundings(state: State, seat: int, sight: Any, own: Any) -> None:
    see_ways(state, seat, sight, own)
    reach = min(SURROUNDINGS * state.longest_plank, LONG)
    own.side = min(sight.side / reach, 1.0)
    for way in range(WAYS):
        own.ways[way] = max(1 - sight.ways[way] / reach, 0.0)


@rule
def rescale_obstacle(obstacle: Any, unit: float) -> None:
    near, scale = obstacle.near, np.float32(SHORT / unit)
    obstacle.near = near / (near + (1 - near) * scale)
    obstacle.ahead, obstacle.left = within(obstacle.ahead * scale, 4.0), within(obstacle.left * scale, 4.0)
    obstacle.length, obstacle.breadth = min(obstacle.length * scale, 4.0), min(obstacle.breadth * scale, 4.0)
