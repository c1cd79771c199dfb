"""Small puzzles for a search, as options of one game, so that they are compiled once.

- With `stones`, the seats take one to three, and who takes the last wins. `extra` lets seat 0 wait, or
  resign. With `has_dice`, each also holds a secret die that has no bearing on the result.
- Without, seat 0 settles for `offer`, or else seat 1 tries to guess its number, which is one of three. That
  is dealt or, with `picks`, picked in secret. A right guess wins.

A win pays `base + stake`, and a loss `base - stake`.
"""

from typing import Literal

import rally_env
from rally_env.authoring import Block, Feature, Model, Status, roll, state_record

EXTRA, WAIT, RESIGN = 0, 1, 2
NUMBERS = ["1", "2", "3"]


class Options(Model):
    players: Literal[2] = 2
    stones: int = 0
    extra: int = 0
    has_dice: bool = False
    picks: bool = False
    offer: float = 0
    base: float = 0
    stake: float = 1


def deal(state):
    state.status, state.turn, state.to_move, state.left, state.result = Status.RUNNING, 0, 0, state.stones, 0
    for seat in range(2):
        is_dealt = state.has_dice if state.stones else seat == 0 and not state.picks
        state.numbers[seat] = 1 + roll(state, 3) if is_dealt else 0


def mark_legal(state, mask):
    mask[EXTRA] = state.to_move == 0 and (state.extra != 0 or not state.stones)
    for number in range(1, 4):
        mask[number] = number <= state.left or not state.stones


def is_secret(state, action):
    return state.picks and state.turn == 0 and action != EXTRA


def play(state, action):
    state.turn += 1
    if action == EXTRA:
        if state.extra != WAIT:
            state.result, state.status = -1 if state.stones else state.offer, Status.FINISHED
        return
    if state.stones:
        state.left -= action
        if not state.left:
            state.result, state.status = 1 - 2 * state.to_move, Status.FINISHED
    elif state.to_move == 1:
        state.result, state.status = -1 if action == state.numbers[0] else 1, Status.FINISHED
    elif state.picks:
        state.numbers[0] = action
    state.to_move = 1 - state.to_move


def observe(state, seat, observation):
    observation[0], observation[1] = state.left, state.numbers[seat]


def reward(state, seat):
    return state.base + state.stake * state.result * (1 - 2 * seat)


def resample(state, seat):
    if state.numbers[1 - seat]:
        state.numbers[1 - seat] = 1 + roll(state, 3)


PUZZLES = rally_env.register_game(
    "puzzles",
    state=state_record(
        [
            *((name, "f8") for name in ("offer", "base", "stake", "result")),
            *((name, "i1") for name in ("stones", "extra", "has_dice", "picks", "left")),
            ("numbers", "i1", (2,)),
        ]
    ),
    options=Options,
    action_names=["extra", *NUMBERS],
    layout=Block("own", Feature("left", "stones", high=127), Feature("number", "its own", high=3)),
    deal=deal,
    play=play,
    mark_legal=mark_legal,
    observe=observe,
    reward=reward,
    resample=resample,
    is_secret=is_secret,
    reward_range=lambda options: (options.base - options.stake, options.base + options.stake),
)
