"""Determinizing many games at once."""

import numpy as np

from rally_env.compiler.intrinsics import scratch
from rally_env.compiler.jit import kernel
from rally_env.compiler.nonnegative import rule
from rally_env.core.state import State, record
from rally_env.games.machbox.cards import PACK
from rally_env.games.machbox.state import CARD_KINDS, PACK_SIZE

PILE = record([("cards", "i1", (PACK_SIZE,))])
IN_PACK = np.bincount(PACK)


def redeal(states: np.ndarray, chance: np.random.Generator) -> None:
    """In games × copies, draw the deck, the hands of the mover's rivals and the random stream anew."""
    games, copies = states[:, 0], states.shape[1]
    known = games["discards_size"] + games["hand_sizes"][np.arange(len(games)), games["to_move"]]
    shuffles = chance.permuted(np.tile(np.arange(PACK_SIZE - known.min()), (copies, 1)), axis=1)
    _deal_all(states, shuffles)
    states["rng"] = chance.integers(2**63, size=copies)


@kernel("machbox")
def _deal_all(states: np.ndarray, shuffles: np.ndarray) -> None:
    for game in range(len(states)):
        unseen = scratch(PILE).cards
        count = list_unseen(states[game, 0], unseen)
        for copy in range(len(shuffles)):
            shuffled, size = scratch(PILE).cards, 0
            for place in shuffles[copy]:
                if place < count:
                    shuffled[size] = unseen[place]
                    size += 1
            deal_unseen(states[game, copy], shuffled)


@rule
def list_unseen(state: State, unseen: np.ndarray) -> int:
    """In card order, from what the mover knows alone. Returns how many there are."""
    count = 0
    for card in range(CARD_KINDS):
        for _ in range(IN_PACK[card] - state.discarded[card] - state.hands[state.to_move, card]):
            unseen[count] = card
            count += 1
    return count


@rule
def deal_unseen(state: State, cards: np.ndarray) -> None:
    dealt = 0
    for seat in range(state.players):
        if seat != state.to_move:
            for card in range(CARD_KINDS):
                state.hands[seat, card] = 0
            for _ in range(state.hand_sizes[seat]):
                state.hands[seat, cards[dealt]] += 1
                dealt += 1
    for index in range(state.deck_size):
        state.deck[index] = cards[dealt + index]
