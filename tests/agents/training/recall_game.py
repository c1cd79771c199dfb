"""A game that needs memory: a seat sees its card at its first decision, and must name it at its last.

Between the two come moves that mean nothing, some of them forced. The next mover is drawn by lot, so seats
repeat moves and miss turns.
"""

import rally_env
from rally_env.authoring import Block, Feature, Model, Status, roll, state_record

CARDS, MOST_SEATS, MOVES = 4, 3, 6
BY_SEAT = [(name, "i1", (MOST_SEATS,)) for name in ("cards", "moves", "scores")]


class Options(Model):
    players: int = 2


def deal(state):
    state.status, state.turn, state.to_move, state.forced = Status.RUNNING, 0, 0, 0
    for seat in range(state.players):
        state.cards[seat], state.moves[seat], state.scores[seat] = roll(state, CARDS), 0, 0


def play(state, action):
    seat = state.to_move
    state.turn += 1
    state.moves[seat] += 1
    if state.moves[seat] == MOVES:
        state.scores[seat] = 1 if action == state.cards[seat] else -1
    if state.turn == MOVES * state.players:
        state.status = Status.FINISHED
        return
    seat = roll(state, state.players)
    while state.moves[seat] == MOVES:
        seat = (seat + 1) % state.players
    state.to_move, state.forced = seat, 0 < state.moves[seat] < MOVES - 1 and roll(state, 4) == 0


def mark_legal(state, mask):
    for action in range(1 if state.forced else CARDS):
        mask[action] = 1


def observe(state, seat, observation):
    if state.moves[seat] == 0:
        observation[state.cards[seat]] = 1
    observation[CARDS] = state.moves[seat] / MOVES


def reward(state, seat):
    return float(state.scores[seat])


def progress(state, seat):
    return 0.0


rally_env.register_game(
    "recall",
    state=state_record([*BY_SEAT, ("forced", "i1")]),
    options=Options,
    action_names=[f"name:{card}" for card in range(CARDS)],
    layout=Block("own", Feature("card", "shown only at first", CARDS), Feature("moves", "the share made")),
    deal=deal,
    play=play,
    mark_legal=mark_legal,
    observe=observe,
    reward=reward,
    progress=progress,
)
