"""A seat's sight and the public facts, written into the blocks of `layout`."""

import math
from typing import Any

from rally_env.compiler.intrinsics import record_at, scratch
from rally_env.compiler.nonnegative import big_rule, rule
from rally_env.core.state import Observation, State, seat_after
from rally_env.games.rabbit.layout import (
    EYE_UNIT,
    FARTHEST,
    LONG,
    NEAREST_OBSTACLES,
    OBSTACLE,
    OWN,
    RIVAL,
    SHORT,
)
from rally_env.games.rabbit.options import MAX_PLAYERS, PLANKS, STONE_RADIUS
from rally_env.games.rabbit.rules import plank_in_mind, reward
from rally_env.games.rabbit.sight import SIGHT, WAYS, look
from rally_env.games.rabbit.state import NONE

OWN_FIELDS, RIVAL_FIELDS, OBSTACLE_FIELDS = OWN.dtype, RIVAL.dtype, OBSTACLE.dtype
RIVAL_SIZE, OBSTACLE_SIZE = RIVAL.size, OBSTACLE.size
RIVALS_START = OWN.size
OBSTACLES_START = RIVALS_START + (MAX_PLAYERS - 1) * RIVAL.size


@big_rule
def observe(state: State, seat: int, observation: Observation) -> None:
    sight = scratch(SIGHT)
    look(state, seat, sight)
    encode(state, seat, sight, observation)


@big_rule
def encode(state: State, seat: int, sight: Any, observation: Observation) -> None:
    """Of `state` this reads only what a view holds too."""
    own = record_at(observation, 0, OWN_FIELDS)
    see_rabbit(state, seat, sight, own)
    see_turn(state, seat, own)
    see_planks(state, sight.water_left[seat], own)
    see_ways(state, seat, sight, own)
    for places in range(1, state.players):
        other = seat_after(state, seat, places)
        seen = record_at(observation, RIVALS_START + (places - 1) * RIVAL_SIZE, RIVAL_FIELDS)
        see_rabbit(state, other, sight, seen)
        seen.present, seen.lead = 1, within((sight.water_left[seat] - sight.water_left[other]) / 32, 1.0)
    see_obstacles(sight, observation)


@rule
def within(number: float, limit: float) -> float:
    return max(-limit, min(limit, number))


@rule
def see_rabbit(state: State, seat: int, sight: Any, seen: Any) -> None:
    if state.rabbits[seat].place:
        seen.arrived = (reward(state, seat) + 2) / 3
    seen.eye = state.rabbits[seat].eye / EYE_UNIT
    seen.island = min(sight.water_left[seat] / LONG, FARTHEST)


@rule
def see_turn(state: State, seat: int, own: Any) -> None:
    own.to_move, own.risk, own.clock = seat == state.to_move, state.risk, state.turn / state.max_turns
    if state.heading != NONE:
        own.aiming = own.heading[state.heading] = 1


@rule
def see_planks(state: State, island: float, own: Any) -> None:
    for index in range(PLANKS):
        own.planks[index] = state.planks[index] / SHORT
        own.rolled[index] = index == state.plank
    own.plank = plank_in_mind(state) / SHORT
    see_call(state, island, own)


@rule
def see_call(state: State, island: float, own: Any) -> None:
    plank, long_enough = plank_in_mind(state), 0
    for index in range(PLANKS):
        long_enough += island <= state.planks[index]
    own.planks_away, own.call_margin = min(island / plank, 3.0), within(4 * (1 - island / plank), 1.0)
    own.call_chance = long_enough / PLANKS if state.plank == NONE else island <= plank


@rule
def see_ways(state: State, seat: int, sight: Any, own: Any) -> None:
    per_hop = 1 / (plank_in_mind(state) + 2 * STONE_RADIUS)
    for way in range(WAYS):
        own.ways[way] = max(1 - sight.ways[way] / LONG, 0.0)
        own.blocked[way] = max(1 - sight.ways[way] * per_hop, 0.0)
    if state.heading != NONE and seat == state.to_move:
        own.chosen_blocked = own.blocked[state.heading]
    own.ashore, own.side = sight.ashore, min(sight.side / LONG, 1.0)
    own.tilt[0], own.tilt[1] = sight.tilt[0], sight.tilt[1]


@rule
def see_obstacles(sight: Any, observation: Observation) -> None:
    for index in range(sight.obstacle_count):
        obstacle, rank = sight.obstacles[index], 0
        for other in range(sight.obstacle_count):
            difference = squared_distance(sight.obstacles[other]) - squared_distance(obstacle)
            rank += (difference < 0) | ((difference == 0) & (other < index))
        if rank < NEAREST_OBSTACLES:
            seen = record_at(observation, OBSTACLES_START + rank * OBSTACLE_SIZE, OBSTACLE_FIELDS)
            seen.near, seen.is_box = SHORT / (SHORT + math.sqrt(squared_distance(obstacle))), obstacle.is_box
            seen.ahead, seen.left = within(obstacle.ahead / 32, 4.0), within(obstacle.left / 32, 4.0)
            seen.length, seen.breadth = min(obstacle.length / 32, 4.0), min(obstacle.breadth / 32, 4.0)


@rule
def squared_distance(obstacle: Any) -> float:
    return obstacle.ahead * obstacle.ahead + obstacle.left * obstacle.left
