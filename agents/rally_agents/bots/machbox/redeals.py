"""Guesses at what the mover cannot see, and what a plan is worth under them."""

import numpy as np

from rally_agents.bots.machbox.turns import Plans
from rally_agents.bots.network import Network
from rally_env import Batch, Variant
from rally_env.games.machbox.state import CARD_KINDS

_HIDDEN = ("deck", "rng")


def redeal(start: np.ndarray, count: int, chance: np.random.Generator) -> np.ndarray:
    """Copies of an array of one state, with the deck, the rivals' hands and the random stream drawn anew."""
    state, deals = start[0], start.repeat(count)
    rivals = [seat for seat in range(state.players) if seat != state.to_move]
    counts = state.hands[rivals].sum(axis=0) + np.bincount(
        state.deck[: state.deck_size], minlength=CARD_KINDS
    )
    cards = chance.permuted(np.tile(np.arange(CARD_KINDS).repeat(counts), (count, 1)), axis=1)
    for seat in rivals:
        hand, cards = np.split(cards, [state.hand_sizes[seat]], axis=1)
        deals["hands"][:, seat] = (hand[:, :, None] == np.arange(CARD_KINDS)).sum(axis=1)
    deals["deck"][:, : state.deck_size] = cards
    deals["rng"] = chance.integers(2**63, size=count)
    return deals


def worth(variant: Variant, plans: Plans, deals: np.ndarray, network: Network, rounds: int) -> np.ndarray:
    """Each plan's mean reward to the mover, on the same deals.

    The network plays all seats on until the mover's turn `rounds` later, and there it gives its value.
    """
    seat, turn = int(deals["to_move"][0]), int(deals["turn"][0])
    states, guesses = plans.states.repeat(len(deals)), np.tile(deals, len(plans.states))
    guesses["hands"][:, seat] = states["hands"][:, seat]
    for field in ("hands", *_HIDDEN):
        states[field] = guesses[field]
    batch = Batch._from_states(variant, states)
    totals = batch.step(plans.last_actions.repeat(len(deals)))[0][:, seat]
    horizon = turn + rounds * variant.players
    while (
        going := ~batch.is_over & ((batch.turns < horizon) | (batch.to_move != seat)) & (rounds > 0)
    ).any():
        masks, moves = batch.masks[going], np.zeros(len(batch), int)
        choices, is_free = masks.argmax(axis=1), masks.sum(axis=1) > 1
        logits = network.logits(batch.observations[np.flatnonzero(going)[is_free]])
        choices[is_free] = np.where(masks[is_free], logits, -np.inf).argmax(axis=1)
        moves[going] = choices
        totals += batch.step(moves, going)[0][:, seat]
    totals += network.heads(batch.observe(seat))[1] * ~batch.is_over
    return totals.reshape(-1, len(deals)).mean(axis=1)
