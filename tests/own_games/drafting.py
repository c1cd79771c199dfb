"""A drafting game. All pick a card at once and pass their hands on. Tests edit it to make it leak."""

from typing import Literal

import rally_env
from rally_env.authoring import (
    Block,
    Feature,
    Model,
    Presentation,
    Seats,
    Status,
    record_at,
    roll,
    seat_after,
    state_record,
)

CARDS = [f"card {kind}" for kind in range(20)]
KINDS, HAND, SEATS = len(CARDS), 3, 5
STATE = state_record(
    [
        ("hands", "i1", (SEATS, HAND)),  # in the order in which they were dealt; -1 for a card that is gone
        ("spare", "i1", (HAND,)),
        ("picks", "i1", (SEATS,)),
        ("has_picked", "?", (SEATS,)),
        ("taken", "i1", (SEATS, HAND)),
    ]
)
SEEN = Block(
    "own",
    Feature("hand", "your cards", items=CARDS, high=HAND),
    Feature("pick", "your pick", items=CARDS),
    Feature("taken", "the cards on the table", items=(Seats(SEATS), CARDS), high=HAND),
)
SEEN_FIELDS = SEEN.dtype


class Options(Model):
    players: Literal[2, 3, 4, 5] = 3


def deal(state):
    state.status, state.turn, state.to_move = Status.RUNNING, 0, 0
    state.hands[:], state.spare[:], state.picks[:], state.has_picked[:], state.taken[:] = (
        -1,
        -1,
        -1,
        False,
        -1,
    )
    for seat in range(state.players):
        for place in range(HAND):
            state.hands[seat, place] = roll(state, KINDS)


def mark_legal(state, mask):
    for card in state.hands[state.to_move]:
        if card >= 0:
            mask[card] = 1


def is_secret(state, action):
    return True


def play(state, action):
    state.picks[state.to_move], state.has_picked[state.to_move] = action, True
    state.turn, state.to_move = state.turn + 1, seat_after(state, state.to_move, 1)
    if not state.has_picked[: state.players].all():
        return
    for seat in range(state.players):
        place = 0
        while state.hands[seat, place] != state.picks[seat]:
            place += 1
        state.hands[seat, place], state.taken[seat, state.turn // state.players - 1] = -1, state.picks[seat]
    state.spare = state.hands[state.players - 1]
    state.hands[1 : state.players] = state.hands[: state.players - 1]
    state.hands[0] = state.spare
    state.spare[:], state.picks[:], state.has_picked[:] = -1, -1, False
    if state.turn == HAND * state.players:
        state.status = Status.FINISHED


def observe(state, seat, observation):
    seen = record_at(observation, 0, SEEN_FIELDS)
    for card in state.hands[seat]:
        seen.hand[card] += card >= 0
    seen.pick[state.picks[seat]] = state.has_picked[seat]
    for places in range(state.players):
        for card in state.taken[seat_after(state, seat, places)]:
            seen.taken[places * KINDS + card] += card >= 0


def reward(state, seat):
    return 10 + 3 * state.taken[seat].sum()


def resample(state, seat):
    """It forgets the hands that the seat has passed on, which costs a search a little but leaks nothing."""
    held = HAND - state.turn // state.players
    for other in range(state.players):
        if other != seat:
            for place in range(HAND):
                state.hands[other, place] = roll(state, KINDS) if place < held else -1
            if state.has_picked[other]:
                state.picks[other] = state.hands[other, 0]


def narrate(before, action, after):
    return f"picks {action}"


rally_env.register_game(
    "drafting",
    state=STATE,
    options=Options,
    action_names=CARDS,
    layout=SEEN,
    deal=deal,
    play=play,
    mark_legal=mark_legal,
    observe=observe,
    reward=reward,
    resample=resample,
    is_secret=is_secret,
    reward_range=(10, 200),
    presentation=Presentation(narrate=narrate),
)
