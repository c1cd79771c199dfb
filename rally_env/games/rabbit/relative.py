"""The relative encoding, worked out from `features`.

Lengths are measured in the longest plank, and far things all look alike, so that a network carries over
to other planks and longer lakes. The actions are relative to the island and the plank already.
"""

from typing import Any

import numpy as np

from rally_env.compiler.intrinsics import record_at
from rally_env.compiler.jit import big_rule, noalias, rule
from rally_env.core.layout import Block, Feature, Layout
from rally_env.core.relative import Indices
from rally_env.core.state import Observation, State
from rally_env.games.rabbit import layout as usual
from rally_env.games.rabbit.layout import LONG, NEAREST_OBSTACLES, SHORT
from rally_env.games.rabbit.observation import (
    OBSTACLE_FIELDS,
    OBSTACLE_SIZE,
    OBSTACLES_START,
    RIVAL_FIELDS,
    RIVAL_SIZE,
    RIVALS_START,
    within,
)
from rally_env.games.rabbit.options import MAX_PLAYERS, PLANKS, STONE_RADIUS
from rally_env.games.rabbit.sight import WAYS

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
@noalias
def observe(table: State, features: Observation, observation: Observation) -> None:
    """The blocks are where `features` have them, so it copies those and changes the lengths."""
    for index in range(SCALE_START):
        observation[index] = features[index]
    own, unit = record_at(observation, 0, OWN_FIELDS), 1 / SHORT
    for index in range(PLANKS):
        unit = max(unit, own.planks[index])
    unit *= SHORT
    for index in range(MAX_PLAYERS - 1):
        rival = record_at(observation, RIVALS_START + index * RIVAL_SIZE, RIVAL_FIELDS)
        rival.lead = within((own.island - rival.island) * LONG / (2 * unit), 1.0) * rival.present
        rival.island = min(rival.island * LONG / (HORIZON * unit), 1.0)
    for index in range(NEAREST_OBSTACLES):
        rescale_obstacle(
            record_at(observation, OBSTACLES_START + index * OBSTACLE_SIZE, OBSTACLE_FIELDS), unit
        )
    rescale_planks(own, unit)
    rescale_surroundings(own, unit)
    observation[SCALE_START] = min(STONE_RADIUS / unit, 1.0)


@rule
def renumber(table: State, features: Observation, indices: Indices) -> None:
    for action in range(len(indices)):
        indices[action] = action


@rule
def rescale_planks(own: Any, unit: float) -> None:
    planks = own.planks
    for end in range(PLANKS, 1, -1):  # a bubble sort
        for index in range(1, end):
            shorter, longer = min(planks[index - 1], planks[index]), max(planks[index - 1], planks[index])
            planks[index - 1], planks[index] = shorter, longer
    for index in range(PLANKS):
        own.spans[index] = within(4 * (1 - own.island * LONG / (planks[index] * SHORT)), 1.0)
        planks[index] *= SHORT / unit
    own.plank *= SHORT / unit


@rule
def rescale_surroundings(own: Any, unit: float) -> None:
    own.island = min(own.island * LONG / (HORIZON * unit), 1.0)
    reach = min(SURROUNDINGS * unit, LONG)
    own.side = min(own.side * LONG / reach, 1.0)
    for way in range(WAYS):
        own.ways[way] = max(1 - (1 - own.ways[way]) * LONG / reach, 0.0)


@rule
def rescale_obstacle(obstacle: Any, unit: float) -> None:
    near, scale = obstacle.near, np.float32(SHORT / unit)
    obstacle.near = near / (near + (1 - near) * scale)
    obstacle.ahead, obstacle.left = within(obstacle.ahead * scale, 4.0), within(obstacle.left * scale, 4.0)
    obstacle.length, obstacle.breadth = min(obstacle.length * scale, 4.0), min(obstacle.breadth * scale, 4.0)
