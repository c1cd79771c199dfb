"""The `raw` observation: a seat's whole sight and the public facts, with nothing worked out."""

from typing import Any

from rally_env.compiler.intrinsics import record_at, scratch
from rally_env.compiler.nonnegative import big_rule, rule
from rally_env.core.layout import Block, Feature, Layout
from rally_env.core.state import Observation, State, seat_after
from rally_env.games.rabbit.actions import HEADINGS
from rally_env.games.rabbit.geometry import FAR
from rally_env.games.rabbit.layout import EYE_UNIT, LONG, SHORT
from rally_env.games.rabbit.observation import within
from rally_env.games.rabbit.options import MAX_OBSTACLES, MAX_PLAYERS, MAX_RANDOM_OBSTACLES, PLANKS, Options
from rally_env.games.rabbit.sight import SIGHT, WAYS, look
from rally_env.games.rabbit.state import NONE

MOST = 512
"""In units of LONG: more than the worst eye makes of anything on the largest table."""

TURN = Block(
    "turn",
    Feature("seat", "the observer's seat / 4"),
    Feature("clock", "turns so far / the turn of the cut-off"),
    Feature("heading", "the mover's, if it has chosen one", len(HEADINGS)),
    Feature("planks", "the six lengths / 16", PLANKS, high=50 / SHORT),
    Feature("rolled", "which of them is rolled", PLANKS),
    Feature("risk", "the option"),
    Feature("distance", "the option / 64", high=1000 / LONG),
    Feature("width", "the option / 64", high=1000 / LONG),
    Feature("random_obstacles", "the option / 8"),
    Feature("ashore", "the observer stands on an island"),
    Feature("side", "the distance to the nearer side of the table / 64", high=MOST),
    Feature("blocked", "for each heading, that something is in the way", len(HEADINGS)),
    Feature("ways", "for each heading, the way to it / 64", len(HEADINGS), high=MOST),
    Feature("tilt", "the direction, ahead and left, of the boxes' lengths", 2, low=-1),
)
RABBIT = Block(
    "rabbit",
    Feature("present", "the seat is taken; they come in turn order, from the observer"),
    Feature("to_move", "it is the mover"),
    Feature("place", "its place / 4, once it has arrived"),
    Feature("eye", "its eye × 4", high=2),
    Feature("island", "its distance from the carrot island / 64", high=MOST),
)
OBSTACLE = Block(
    "obstacle",
    Feature("present", "they come in the order of a view's"),
    Feature("is_box", "a box, not a disc"),
    Feature("ahead", "its centre's distance toward the carrots / 64", low=-MOST, high=MOST),
    Feature("left", "its centre's distance to the left / 64", low=-MOST, high=MOST),
    Feature("length", "its size along the table / 64", high=MOST),
    Feature("breadth", "its size across the table / 64", high=MOST),
)
LAYOUT = Layout(((TURN, 1), (RABBIT, MAX_PLAYERS), (OBSTACLE, MAX_OBSTACLES)))

TURN_FIELDS, RABBIT_FIELDS, OBSTACLE_FIELDS = TURN.dtype, RABBIT.dtype, OBSTACLE.dtype
RABBITS_START, RABBIT_SIZE, OBSTACLE_SIZE = TURN.size, RABBIT.size, OBSTACLE.size
OBSTACLES_START = RABBITS_START + MAX_PLAYERS * RABBIT_SIZE


def raw_layout(options: Options) -> Layout:
    return LAYOUT


@big_rule
def observe_raw(state: State, seat: int, observation: Observation) -> None:
    sight = scratch(SIGHT)
    look(state, seat, sight)
    encode_raw(state, seat, sight, observation)


@big_rule
def encode_raw(state: State, seat: int, sight: Any, observation: Observation) -> None:
    """Of `state` this reads only what a view holds too."""
    turn = record_at(observation, 0, TURN_FIELDS)
    see_turn(state, seat, turn)
    see_around(sight, turn)
    for places in range(state.players):
        other = seat_after(state, seat, places)
        rabbit = record_at(observation, RABBITS_START + places * RABBIT_SIZE, RABBIT_FIELDS)
        rabbit.present, rabbit.to_move, rabbit.island = (
            1,
            other == state.to_move,
            long(sight.water_left[other]),
        )
        rabbit.place, rabbit.eye = (
            state.rabbits[other].place / MAX_PLAYERS,
            state.rabbits[other].eye / EYE_UNIT,
        )
    for index in range(sight.obstacle_count):
        obstacle = sight.obstacles[index]
        seen = record_at(observation, OBSTACLES_START + index * OBSTACLE_SIZE, OBSTACLE_FIELDS)
        seen.present, seen.is_box = 1, obstacle.is_box
        seen.ahead, seen.left = long(obstacle.ahead), long(obstacle.left)
        seen.length, seen.breadth = long(obstacle.length), long(obstacle.breadth)


@rule
def long(length: float) -> float:
    return within(length / LONG, float(MOST))


@rule
def see_turn(state: State, seat: int, seen: Any) -> None:
    seen.seat, seen.clock = seat / MAX_PLAYERS, state.turn / state.max_turns
    if state.heading != NONE:
        seen.heading[state.heading] = 1
    for index in range(PLANKS):
        seen.planks[index], seen.rolled[index] = state.planks[index] / SHORT, index == state.plank
    seen.risk, seen.distance, seen.width = state.risk, state.distance / LONG, state.width / LONG
    seen.random_obstacles = state.random_obstacles / MAX_RANDOM_OBSTACLES


@rule
def see_around(sight: Any, seen: Any) -> None:
    seen.ashore, seen.side = sight.ashore, long(sight.side)
    seen.tilt[0], seen.tilt[1] = sight.tilt[0], sight.tilt[1]
    for way in range(WAYS):
        if sight.ways[way] < FAR:
            seen.blocked[way], seen.ways[way] = 1, max(long(sight.ways[way]), 0.0)
