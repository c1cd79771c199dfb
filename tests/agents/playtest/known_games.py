"""Two games whose answers are known.

In `nim`, seats take one or two stones, and the last stone wins: the first seat must win unless the stones are
a multiple of three. In `tosses`, the higher total of some dice wins. The two ways to toss are alike, `wave`
does nothing, and `leap`, if the rules have it, wins at once.
"""

import rally_env
from rally_env.authoring import Block, Feature, Model, Status, roll, state_record

MOST_STONES = 12
TOSS_LEFT, TOSS_RIGHT, WAVE, LEAP = range(4)


class NimOptions(Model):
    players: int = 2
    stones: int = 7


def nim_deal(state):
    state.status, state.turn, state.to_move, state.left = Status.RUNNING, 0, 0, state.stones


def nim_play(state, action):
    state.left -= action + 1
    state.turn += 1
    if state.left:
        state.to_move = 1 - state.to_move
    else:
        state.status = Status.FINISHED


def nim_legal(state, mask):
    mask[0], mask[1] = True, state.left > 1


def nim_observe(state, seat, observation):
    observation[state.left] = 1


def nim_reward(state, seat):
    return 1.0 if seat == state.to_move else -1.0


rally_env.register_game(
    "known_nim",
    state=state_record([("stones", "i1"), ("left", "i1")]),
    options=NimOptions,
    action_names=["take:1", "take:2"],
    layout=Block("table", Feature("left", "how many stones, one-hot", MOST_STONES + 1)),
    deal=nim_deal,
    play=nim_play,
    mark_legal=nim_legal,
    observe=nim_observe,
    reward=nim_reward,
)


class TossOptions(Model):
    players: int = 2
    tosses: int = 3
    leaps: bool = False
    has_choices: bool = True
    pays_totals: bool = False
    colour: int = 0  # of the dice


def deal(state):
    state.status, state.turn, state.to_move, state.has_waved = Status.RUNNING, 0, 0, False
    state.totals[:] = 0
    state.may_leap = False


def play(state, action):
    if action == WAVE:
        state.has_waved = True
        return
    state.totals[state.to_move] += 60 if action == LEAP else 1 + roll(state, 6)
    state.turn += 1
    state.to_move, state.has_waved = state.turn % 2, False
    state.may_leap = state.leaps and roll(state, 4) == 0
    if action == LEAP or state.turn == 2 * state.tosses:
        state.status = Status.FINISHED


def mark_legal(state, mask):
    mask[TOSS_LEFT], mask[TOSS_RIGHT] = True, state.has_choices
    mask[WAVE], mask[LEAP] = state.has_choices and not state.has_waved, state.may_leap


def observe(state, seat, observation):
    observation[0] = (state.totals[seat] - state.totals[1 - seat]) / 100
    observation[1], observation[2] = state.turn / 20, seat


def reward(state, seat):
    lead = state.totals[seat] - state.totals[1 - seat]
    return float(state.totals[seat] if state.pays_totals else max(-1, min(lead, 1)))


FLAGS = ("leaps", "has_choices", "pays_totals", "has_waved", "may_leap")
rally_env.register_game(
    "known_tosses",
    state=state_record(
        [("tosses", "i1"), ("colour", "i1"), ("totals", "i2", (2,)), *((f, "?") for f in FLAGS)]
    ),
    options=TossOptions,
    action_names=["toss:left", "toss:right", "wave", "leap"],
    layout=Block("own", Feature("lead", "", low=-1), Feature("turn", ""), Feature("seat", "")),
    deal=deal,
    play=play,
    mark_legal=mark_legal,
    observe=observe,
    reward=reward,
    reward_range=lambda options: (0, 100) if options.pays_totals else (-1, 1),
)
