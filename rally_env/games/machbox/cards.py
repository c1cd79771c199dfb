"""The pack, and how cards pass between deck, hands and discards."""

import numpy as np

from rally_env.compiler.nonnegative import big_rule, rule
from rally_env.core.chance import roll
from rally_env.core.state import State
from rally_env.games.machbox.events import Told, tell, tell_drew, tell_stolen
from rally_env.games.machbox.state import CARD_KINDS, HAND_SIZE, Card

PACK = np.array([card for card in Card for _ in range(2 if card == Card.POLICE else 4)], np.int8)
NITROS = (Card.NITRO_3, Card.NITRO_2, Card.NITRO_1)
STEERING_CARDS = (Card.TURN_RIGHT, Card.TURN_LEFT, Card.TURN, Card.DRIFT_RIGHT, Card.DRIFT_LEFT, Card.DRIFT)
POWERS_OF_THREE = 3 ** np.arange(5)


@rule
def boost_of(nitro: int) -> int:
    return 3 - (nitro - Card.NITRO_3)


@rule
def nitro_product(hand: np.ndarray) -> int:
    """What all the nitro cards in a hand multiply to; 0 if there is none."""
    threes, twos, ones = hand[Card.NITRO_3.value], hand[Card.NITRO_2.value], hand[Card.NITRO_1.value]
    return (POWERS_OF_THREE[threes] << twos) * (threes + twos + ones > 0)


@rule
def steering_count(hand: np.ndarray) -> int:
    count = 0
    for card in STEERING_CARDS:
        count += hand[card.value]
    return count


@rule
def shuffle_new_pack(state: State) -> None:
    """Empty the hands, and make a deck of the whole pack."""
    for seat in range(state.players):
        state.hand_sizes[seat] = 0
        for card in range(CARD_KINDS):
            state.hands[seat, card] = 0
    for index in range(len(PACK)):
        state.discards[index] = PACK[index]
    state.deck_size, state.discards_size = 0, len(PACK)
    shuffle_in_discards(state)


@big_rule
def shuffle_in_discards(state: State) -> None:
    for index in range(state.discards_size):
        state.deck[state.deck_size + index] = state.discards[index]
    state.deck_size += state.discards_size
    state.discards_size = 0
    for card in range(CARD_KINDS):
        state.discarded[card] = 0
    for index in range(state.deck_size - 1, 0, -1):
        other = roll(state, index + 1)
        state.deck[index], state.deck[other] = state.deck[other], state.deck[index]


@rule
def draw_up(state: State) -> None:
    needed = HAND_SIZE - state.hand_sizes[state.to_move]
    if state.deck_size < needed:
        shuffle_in_discards(state)
        tell(state, Told.SHUFFLED)
    for _ in range(needed):
        state.deck_size -= 1
        state.hands[state.to_move, state.deck[state.deck_size]] += 1
        tell_drew(state, state.deck[state.deck_size])
    state.hand_sizes[state.to_move] = HAND_SIZE


@rule
def spend(state: State, card: int) -> None:
    """Move a card from the mover's hand to the discards."""
    state.hands[state.to_move, card] -= 1
    state.hand_sizes[state.to_move] -= 1
    state.discards[state.discards_size] = card
    state.discards_size += 1
    state.discarded[card] += 1


@rule
def play_card(state: State, card: int) -> None:
    spend(state, card)
    tell(state, Told.PLAYED)


@rule
def steal(state: State, victim: int) -> None:
    card, to_pass = 0, roll(state, state.hand_sizes[victim])
    while to_pass >= state.hands[victim, card]:
        to_pass -= state.hands[victim, card]
        card += 1
    state.hands[victim, card] -= 1
    state.hand_sizes[victim] -= 1
    state.hands[state.to_move, card] += 1
    state.hand_sizes[state.to_move] += 1
    tell_stolen(state, victim, card)
