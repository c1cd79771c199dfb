"""A game with all that the examples lack: up to four seats, repeated moves, chance at every move, rewards
that do not add up to 0, options that change its shapes, and fields of every kind of type.

Each seat has a hidden bonus, and rolls to add to its turn's points until it holds, or rolls a one.
"""

import math
from typing import Annotated

import numpy as np
from pydantic import Field

import rally_env
from rally_env.authoring import Block, Feature, Model, Status, record, record_at, roll, rule, state_record

HOLD, ROLL = 0, 1
SEAT = record([("score", "u2"), ("bonus", "i1"), ("has_held", "?")])
STATE = state_record(
    [
        ("goal", "i2"),
        ("trail", "u8"),  # of the public rolls; too large for JavaScript's numbers
        ("data", "f4"),  # a name that JavaScript's records have for themselves
        ("points", "i1"),
        ("window", "i1"),  # always 0
        ("seats", SEAT, (4,)),
    ]
)
OWN = Block("own", Feature("bonus", "", high=2), Feature("points", "", high=127), Feature("roll", "", high=7))
OWN_FIELDS = OWN.dtype


class Options(Model):
    players: Annotated[int, Field(ge=2, le=4)] = 2
    goal: Annotated[int, Field(ge=10, le=20)] = 12
    max_rounds: Annotated[int, Field(ge=1, le=1000)] = 20


def layout(options):
    return rally_env.authoring.Layout(
        ((OWN, 1), (Block("seat", Feature("score", "", high=255)), options.players))
    )


@rule
def resample(state, seat):
    for other in range(state.players):
        if other != seat:
            state.seats[other].bonus = roll(state, 3)


def deal(state):
    state.status, state.turn, state.to_move = Status.RUNNING, 0, 0
    state.points, state.trail, state.data = 0, 2**60, 0
    for seat in range(4):
        state.seats[seat].score, state.seats[seat].has_held = 0, False
    resample(state, -1)


def mark_legal(state, mask):
    mask[HOLD], mask[ROLL] = state.points > 0, state.points < 100


def play(state, action):
    mover, face = state.seats[state.to_move], 1 + roll(state, 6) if action == ROLL else 0
    state.trail, state.data = (state.trail << np.uint64(3)) | np.uint64(face), math.tanh(face)
    if face > 1:
        state.points += face
        return
    if action == HOLD:
        mover.score, mover.has_held = mover.score + state.points, True
    state.points, state.turn, state.to_move = 0, state.turn + 1, (state.to_move + 1) % state.players
    if mover.score >= state.goal:
        state.status = Status.FINISHED
    elif state.turn == state.max_turns:
        state.status = Status.CUT_OFF


def observe(state, seat, observation):
    own = record_at(observation, state.window, OWN_FIELDS)
    own.bonus, own.points, own.roll = state.seats[seat].bonus, state.points, state.trail % np.uint64(8)
    for places in range(state.players):
        observation[3 + places] = state.seats[(seat + places) % state.players].score


def reward(state, seat):
    return 1.0 if state.seats[seat].score >= state.goal else state.seats[seat].bonus / 10 - 1


DICE = rally_env.register_game(
    "dice",
    state=STATE,
    options=Options,
    action_names=["hold", "roll"],
    layout=layout,
    deal=deal,
    play=play,
    mark_legal=mark_legal,
    observe=observe,
    reward=reward,
    resample=resample,
    max_turn_length=60,
)
