"""Drawing anew the cards that one seat cannot see."""

import numpy as np

from rally_env.compiler.intrinsics import scratch
from rally_env.compiler.nonnegative import rule
from rally_env.core.chance import roll
from rally_env.core.state import State, record
from rally_env.games.machbox.cards import steering_count
from rally_env.games.machbox.driving import longest_run
from rally_env.games.machbox.legal import can_start_run, kinds_held, steering_choices
from rally_env.games.machbox.options import MAX_PACK
from rally_env.games.machbox.state import CARD_KINDS, Step

PILE = record([("cards", "i1", (MAX_PACK,))])


@rule
def resample(state: State, seat: int) -> None:
    """A mover who is in the middle of a sequence is given a hand that can finish it."""
    unseen = scratch(PILE).cards
    count = list_unseen(state, seat, unseen)
    while True:
        for index in range(count - 1, 0, -1):
            other = roll(state, index + 1)
            unseen[index], unseen[other] = unseen[other], unseen[index]
        deal_unseen(state, seat, unseen)
        if seat == state.to_move or can_finish_sequence(state):
            return


@rule
def list_unseen(state: State, seat: int, unseen: np.ndarray) -> int:
    """In card order, from what the seat knows alone. Returns how many there are."""
    count = 0
    for card in range(CARD_KINDS):
        for _ in range(state.pack[card] - state.discarded[card] - state.hands[seat, card]):
            unseen[count] = card
            count += 1
    return count


@rule
def deal_unseen(state: State, seat: int, cards: np.ndarray) -> None:
    dealt = 0
    for rival in range(state.players):
        if rival != seat:
            for card in range(CARD_KINDS):
                state.hands[rival, card] = 0
            for _ in range(state.hand_sizes[rival]):
                state.hands[rival, cards[dealt]] += 1
                dealt += 1
    for index in range(MAX_PACK):  # the places above the deck's top still hold the cards that were drawn
        state.deck[index] = cards[dealt + index] if index < state.deck_size else 0


@rule
def can_finish_sequence(state: State) -> bool:
    car, held = state.cars[state.driven], kinds_held(state)
    if state.step == Step.DRIVE:
        return can_start_run(state, held, car) or steering_choices(state, held, car) != 0
    if state.step == Step.NITRO:
        return longest_run(state, car, state.nitro) > 0
    return steering_count(state.hands[state.to_move]) >= state.sand_owed
