"""The `local` observation: `relative`, and then what each move is worth with these planks and this eye.

A hop's *gain* is the length that it covers, times the chance that its bridge holds. A rabbit's *pace* is the
mean gain of a turn in open water, with the best aim.
"""

import math
from statistics import NormalDist
from typing import Any

import numpy as np

from rally_env.compiler.intrinsics import record_at, scratch
from rally_env.compiler.jit import big_rule, rule
from rally_env.core.layout import Block, Feature, Layout
from rally_env.core.state import Observation, State, record, seat_after
from rally_env.games.rabbit import relative
from rally_env.games.rabbit.actions import AIMS, COSINES
from rally_env.games.rabbit.observation import within
from rally_env.games.rabbit.options import MAX_PLAYERS, PLANKS, STONE_RADIUS
from rally_env.games.rabbit.rules import plank_in_mind
from rally_env.games.rabbit.sight import SIGHT, WAYS, look
from rally_env.games.rabbit.state import NONE

LAST_TURNS = 8
MOVES = Block(
    "moves",
    Feature(
        "aims", "for each aim, 1 − 8 × the share of the best gain that it gives up; at least 0", len(AIMS)
    ),
    Feature(
        "headings", "for each heading, the share of the best hop that it has room for, × its cosine", WAYS, -1
    ),
    Feature("call", "the chance that a call holds, given the eye's error"),
    Feature(
        "turns",
        "the island's distance in turns at its pace, shared between the nearest two of 0 to 7",
        LAST_TURNS,
    ),
    Feature("far", "log₂(1 + those turns) / 8, capped"),
)
RACE = Block(
    "race",
    Feature("lead", "the turns by which a rival leads / 4, clipped; in the order of `rival`", low=-1),
    Feature("margin", "the same / 4 times the doubt that luck and the eye leave, clipped", low=-1),
)
LAYOUT = Layout((*relative.LAYOUT.blocks, (MOVES, 1), (RACE, MAX_PLAYERS - 1)))

MOVES_FIELDS, RACE_FIELDS, RACE_SIZE = MOVES.dtype, RACE.dtype, RACE.size
MOVES_START = relative.LAYOUT.size
RACE_START = MOVES_START + MOVES.size
GAINS = record([("by_aim", "f4", (len(AIMS),))])
LUCK = 0.5
"""The standard deviation of the turns that a rabbit needs, over their square root."""
_LOG_AIMS = np.log(AIMS / 100)
_STEPS, _MOST_Z = 32, 4
_NORMAL = np.array([NormalDist().cdf(step / _STEPS - _MOST_Z) for step in range(2 * _MOST_Z * _STEPS + 1)])


@big_rule
def observe(state: State, seat: int, observation: Observation) -> None:
    sight = scratch(SIGHT)
    look(state, seat, sight)
    encode(state, seat, sight, observation)


@big_rule
def encode(state: State, seat: int, sight: Any, observation: Observation) -> None:
    """Of `state` this reads only what a view holds too."""
    relative.encode(state, seat, sight, observation)
    moves, eye = record_at(observation, MOVES_START, MOVES_FIELDS), state.rabbits[seat].eye
    see_hops(state, eye, sight, moves)
    for plank in range(PLANKS):
        share = chance_of(plank, state.plank)
        if share > 0:
            room = math.log(state.planks[plank] / max(sight.water_left[seat], 1e-3))
            moves.call += share * chance_within(room, eye)
    moves.call = min(moves.call, 1.0)
    own_pace = pace(state, eye)
    turns = sight.water_left[seat] / own_pace
    for whole in range(LAST_TURNS):
        moves.turns[whole] = max(1 - abs(min(turns, LAST_TURNS - 1) - whole), 0.0)
    moves.far = min(math.log(1 + turns) / (8 * math.log(2)), 1.0)
    for places in range(1, state.players):
        other = seat_after(state, seat, places)
        their_eye = state.rabbits[other].eye
        theirs = sight.water_left[other] / (own_pace if their_eye == eye else pace(state, their_eye))
        doubt = math.sqrt(LUCK**2 * (turns + theirs + 1) + eye**2 * (turns**2 + theirs**2))
        race = record_at(observation, RACE_START + (places - 1) * RACE_SIZE, RACE_FIELDS)
        race.lead, race.margin = (
            within((turns - theirs) / 4, 1.0),
            within((turns - theirs) / (4 * doubt), 1.0),
        )


@rule
def see_hops(state: State, eye: float, sight: Any, moves: Any) -> None:
    gains, best = scratch(GAINS).by_aim, 0
    write_gains(state, state.plank, eye, gains)
    for aim in range(len(AIMS)):
        best = aim if gains[aim] > gains[best] else best
    for aim in range(len(AIMS)):
        moves.aims[aim] = max(1 - 8 * (1 - gains[aim] / gains[best]), 0.0)
    hop = AIMS[best] / 100 * plank_in_mind(state) + 2 * STONE_RADIUS
    for way in range(WAYS):
        moves.headings[way] = min(sight.ways[way] / hop, 1.0) * COSINES[way]


@big_rule
def write_gains(state: State, rolled: int, eye: float, gains: np.ndarray) -> None:
    """Each aim's gain with this plank or, if that is NONE, with whichever is rolled afterwards."""
    unit = state.longest_plank if rolled == NONE else state.planks[rolled]
    for plank in range(PLANKS):
        share = chance_of(plank, rolled)
        if share > 0:
            room = math.log(state.planks[plank] / unit)
            for aim in range(len(AIMS)):
                hop = AIMS[aim] / 100 * unit + 2 * STONE_RADIUS
                gains[aim] += share * hop * chance_within(room - _LOG_AIMS[aim], eye)


@big_rule
def pace(state: State, eye: float) -> float:
    """In the basic game it is that of a plank of the mean length."""
    best, mean = 0.0, 0.0
    if state.risk:
        gains = scratch(GAINS).by_aim
        write_gains(state, NONE, eye, gains)
        for aim in range(len(AIMS)):
            best = max(best, gains[aim])
        return best
    for plank in range(PLANKS):
        mean += state.planks[plank] / PLANKS
    for aim in range(len(AIMS)):
        best = max(best, (AIMS[aim] / 100 * mean + 2 * STONE_RADIUS) * chance_within(-_LOG_AIMS[aim], eye))
    return best


@rule
def chance_of(plank: int, rolled: int) -> float:
    """That this plank is the one to bridge with."""
    return 1 / PLANKS if rolled == NONE else 1.0 * (rolled == plank)


@rule
def chance_within(room: float, eye: float) -> float:
    """The chance that an error of this eye stretches a length by no more than exp(`room`)."""
    z = within((room + 1e-9) / max(eye, 1e-12), _MOST_Z)
    return _NORMAL[int((z + _MOST_Z) * _STEPS + 0.5)]
