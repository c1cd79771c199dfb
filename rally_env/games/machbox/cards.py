"""The pack, and how cards pass between deck, hands and discards."""

from itertools import product

import numpy as np

from rally_env.compiler.nonnegative import big_rule, rule
from rally_env.core.chance import roll
from rally_env.core.state import State
from rally_env.games.machbox.events import Told, tell, tell_drew, tell_stolen
from rally_env.games.machbox.options import MAX_HAND, AnyOptions
from rally_env.games.machbox.state import CARD_KINDS, Card

NITROS = (Card.NITRO_3, Card.NITRO_2, Card.NITRO_1)
STEERING_CARDS = (Card.TURN_RIGHT, Card.TURN_LEFT, Card.TURN, Card.DRIFT_RIGHT, Card.DRIFT_LEFT, Card.DRIFT)
POWERS_OF_THREE = 3 ** np.arange(MAX_HAND + 1)


@rule
def boost_of(nitro: int) -> int:
    return 3 - (nitro - Card.NITRO_3)


@rule
def nitro_together(state: State, rows: int, more: int) -> int:
    """How far two lots of nitro go in one run. Either may be 0, for no cards."""
    return rows + more if state.nitro_adds else max(rows * more, rows, more)


@rule
def nitro_in(state: State, hand: np.ndarray) -> int:
    """How far all the nitro cards in a hand go in one run."""
    threes, twos, ones = hand[Card.NITRO_3.value], hand[Card.NITRO_2.value], hand[Card.NITRO_1.value]
    if state.nitro_adds:
        return 3 * threes + 2 * twos + ones
    return (POWERS_OF_THREE[threes] << twos) * (threes + twos + ones > 0)


def nitro_runs(options: AnyOptions) -> set[int]:
    """Each length that an open run can have, with 0 for none."""
    pack, adds = options.pack, options.nitro == "add"
    return {0} | {
        3 * threes + 2 * twos + ones if adds else 3**threes * 2**twos
        for threes, twos, ones in product(*(range(n + 1) for n in (pack.nitro_3, pack.nitro_2, pack.nitro_1)))
        if 0 < threes + twos + ones <= options.hand_size
    }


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
    size = 0
    for card in range(CARD_KINDS):
        for _ in range(state.pack[card]):
            state.discards[size] = card
            size += 1
    state.deck_size, state.discards_size = 0, size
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
    """The pack can fill all hands at once, so the deck and the discards never run short together."""
    needed = state.hand_size - state.hand_sizes[state.to_move]
    if state.deck_size < needed:
        shuffle_in_discards(state)
        tell(state, Told.SHUFFLED)
    for _ in range(needed):
        state.deck_size -= 1
        state.hands[state.to_move, state.deck[state.deck_size]] += 1
        tell_drew(state, state.deck[state.deck_size])
    state.hand_sizes[state.to_move] = state.hand_size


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
