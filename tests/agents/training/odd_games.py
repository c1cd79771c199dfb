"""A game whose options give it any number of seats, actions and moves. The seats that take action 0 win."""

import rally_env
from rally_env.authoring import Block, Feature, Model, Status, roll, state_record

MOST_SEATS = 127
OPTIONS = [("actions", "i4"), ("legal", "i4"), ("moves", "i4"), ("void", "i4")]


class Options(Model):
    players: int = 2
    actions: int = 2
    legal: int = 10**6  # at most so many of them
    moves: int = 2
    void: int = 0  # in so many deals of 100, the game is over at once


def deal(state):
    state.status, state.turn, state.to_move = Status.RUNNING, 0, 0
    state.scores[:] = 0
    if roll(state, 100) < state.void:
        state.status = Status.FINISHED


def play(state, action):
    state.scores[state.to_move] = 1 if action == 0 else -1
    state.turn += 1
    state.to_move = state.turn % state.players
    if state.turn == state.moves:
        state.status = Status.FINISHED


def mark_legal(state, mask):
    for action in range(min(state.legal, state.actions)):
        mask[action] = 1


def observe(state, seat, observation):
    observation[0] = seat == state.to_move


def reward(state, seat):
    return float(state.scores[seat])


def progress(state, seat):
    return 0.0


rally_env.register_game(
    "odd",
    state=state_record([*OPTIONS, ("scores", "i1", (MOST_SEATS,))]),
    options=Options,
    action_names=lambda options: [f"take:{number}" for number in range(options.actions)],
    layout=Block("own", Feature("to_move", "the observer is to move")),
    deal=deal,
    play=play,
    mark_legal=mark_legal,
    observe=observe,
    reward=reward,
    progress=progress,
)
