"""The course of a game: the deal, the turn, and what each action does."""

import math

import numpy as np

from rally_env.compiler.intrinsics import scratch
from rally_env.compiler.nonnegative import big_rule, rule
from rally_env.core.chance import next_bits, normal, roll
from rally_env.core.state import Mask, State, Status, seat_after
from rally_env.games.rabbit import actions
from rally_env.games.rabbit.actions import AIMS, COSINES, HEADINGS, SINES
from rally_env.games.rabbit.bridges import bridge_holds
from rally_env.games.rabbit.events import Told, tell, tell_aimed, tell_bridge, tell_looked, tell_stone_placed
from rally_env.games.rabbit.field import lay_obstacles
from rally_env.games.rabbit.geometry import Point, along, between, turned
from rally_env.games.rabbit.options import ISLAND_RADIUS, PLANKS, STONE_RADIUS
from rally_env.games.rabbit.state import COUNTS, NONE
from rally_env.games.rabbit.table import base, base_radius, carrots, gap_that_fits, straight_ahead

LOOK_BITS = 53
"""The size of a look's key. JavaScript reads whole numbers of up to 53 bits exactly."""


@big_rule
def deal(state: State) -> None:
    state.status, state.turn, state.to_move, state.arrivals = Status.RUNNING, 0, 0, 0
    state.last_bridge.seat = NONE
    for seat in range(state.players):
        rabbit = state.rabbits[seat]
        rabbit.x, rabbit.y, rabbit.on_stone, rabbit.place = 0.0, 0.0, False, 0
        state.counts[seat] = scratch(COUNTS)
        look_afresh(state, seat)
    lay_obstacles(state)
    begin_turn(state)


@rule
def look_afresh(state: State, seat: int) -> None:
    state.rabbits[seat].look = next_bits(state) >> np.uint64(64 - LOOK_BITS)


@rule
def begin_turn(state: State) -> None:
    state.heading = NONE
    state.plank = NONE if state.risk else roll(state, PLANKS)
    look_afresh(state, state.to_move)
    tell(state, Told.TURN_BEGAN)


@rule
def mark_legal(state: State, mask: Mask) -> None:
    """Every action of the step, so that the mask gives no measurement away."""
    for action in range(len(mask)):
        mask[action] = (action >= actions.AIM) == (state.heading != NONE)


@big_rule
def play(state: State, action: int) -> None:
    if action == actions.CALL:
        call(state)
    elif action < actions.AIM:
        state.heading = action - actions.HEADING
        tell_looked(state)
    else:
        tell_aimed(state, HEADINGS[state.heading], AIMS[action - actions.AIM])
        place_by_eye(state, COSINES[state.heading], SINES[state.heading], AIMS[action - actions.AIM] / 100)


@rule
def plank_in_mind(state: State) -> float:
    """What an aim is a share of: the rolled plank, or the longest if none is rolled."""
    return state.longest_plank if state.plank == NONE else state.planks[state.plank]


@rule
def place_toward(state: State, degrees: float, percent: float) -> None:
    """Any heading and any aim, as one move."""
    tell_aimed(state, degrees, percent)
    place_by_eye(state, math.cos(math.radians(degrees)), math.sin(math.radians(degrees)), percent / 100)


@big_rule
def place_by_eye(state: State, cosine: float, sine: float, aim: float) -> None:
    seat = state.to_move
    state.counts[seat].aims += 1
    state.counts[seat].aim_total += int(aim * 100 + 0.5)
    direction = turned(straight_ahead(state, seat), cosine, sine)
    first = along(base(state, seat), direction, base_radius(state, seat) + STONE_RADIUS)
    wanted = aim * plank_in_mind(state) * math.exp(state.rabbits[seat].eye * normal(state))
    gap = gap_that_fits(state, first, direction, wanted)
    if gap >= 0:
        place_stone(state, along(first, direction, gap))
    else:
        state.last_bridge.seat = NONE
        tell(state, Told.NO_ROOM)
        end_turn(state)


@rule
def place_stone(state: State, stone: Point) -> None:
    tell_stone_placed(state, stone)
    if try_bridge(state, stone, STONE_RADIUS):
        rabbit = state.rabbits[state.to_move]
        rabbit.x, rabbit.y, rabbit.on_stone = stone.x, stone.y, True
    end_turn(state)


@rule
def call(state: State) -> None:
    tell(state, Told.CALLED)
    if try_bridge(state, carrots(state), ISLAND_RADIUS):
        state.arrivals += 1
        rabbit = state.rabbits[state.to_move]
        rabbit.x, rabbit.y, rabbit.on_stone, rabbit.place = carrots(state).x, 0.0, False, state.arrivals
        tell(state, Told.ARRIVED)
    end_turn(state)


@rule
def try_bridge(state: State, goal: Point, goal_radius: float) -> bool:
    bridge = state.last_bridge
    bridge.seat, bridge.plank = state.to_move, roll(state, PLANKS) if state.risk else state.plank
    bridge.stone_x, bridge.stone_y, bridge.called = goal.x, goal.y, goal_radius == ISLAND_RADIUS
    bridge.held = bridge_holds(state, goal, goal_radius, state.planks[bridge.plank])
    state.counts[state.to_move].bridges_tried += 1
    state.counts[state.to_move].bridges_fallen += not bridge.held
    tell_bridge(state, goal)
    return bridge.held


@rule
def end_turn(state: State) -> None:
    """Go on, past rabbits that have arrived, to the next seat."""
    state.heading = state.plank = NONE
    if state.arrivals == state.players - 1:
        state.status = Status.FINISHED
    while state.status == Status.RUNNING:
        state.turn += 1
        state.to_move = seat_after(state, state.to_move, 1)
        if state.turn >= state.max_turns:
            state.status = Status.CUT_OFF
            tell(state, Told.CUT_OFF)
        elif state.rabbits[state.to_move].place == 0:
            begin_turn(state)
            return


@rule
def reward(state: State, seat: int) -> float:
    """By place, evenly from +1 to -1. Rabbits still out share the mean of the places left."""
    place = state.rabbits[seat].place
    mean_place = place if place else (state.arrivals + 1 + state.players) / 2
    return (state.players + 1 - 2 * mean_place) / (state.players - 1)


@rule
def water_left(state: State, seat: int) -> float:
    """The true gap between what a rabbit stands on and the carrot island."""
    return max(between(base(state, seat), carrots(state)) - base_radius(state, seat) - ISLAND_RADIUS, 0.0)


@rule
def progress(state: State, seat: int) -> float:
    """A rabbit that has hopped away from the carrots is no further back than at the start."""
    return max(1 - water_left(state, seat) / state.distance, 0.0)
