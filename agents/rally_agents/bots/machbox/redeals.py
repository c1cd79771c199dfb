"""Guesses at what the mover cannot see, and what a plan is worth under them."""

import numpy as np

from rally_agents.bots.machbox.turns import Plans
from rally_agents.bots.network import Network
from rally_agents.bots.neural import best_legal
from rally_env import Batch, Variant
from rally_env.compiled import kernel
from rally_env.games.machbox.state import CARD_KINDS
from rally_env.kernels import LEAVE, is_running
from rally_env.state import Status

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
    batch.skip_forced = rounds > 0  # a turn never begins with a forced move, so none is passed over
    moves, going = plans.last_actions.repeat(len(deals)), np.arange(len(states))
    totals, horizon = np.zeros(len(states)), (turn + rounds * variant.players) * (rounds > 0)
    while len(going):
        totals += batch._run(moves, autoreset=False)[0][:, seat]
        going = going[: _keep_going(states, seat, horizon, going, moves)]
        logits = network.logits(batch._observations.take(going, axis=0))
        moves[going] = best_legal(logits, batch._masks.take(going, axis=0))
    totals += network.heads(batch.observe(seat))[1] * (states["status"] == Status.RUNNING)
    return totals.reshape(-1, len(deals)).mean(axis=1)


@kernel("machbox-search")
def _keep_going(states: np.ndarray, seat: int, horizon: int, going: np.ndarray, moves: np.ndarray) -> int:
    """Put the games that must be played on first in `going`, and count them. The others get LEAVE."""
    count = 0
    for index in range(len(going)):
        state, moves[going[index]] = states[going[index]], LEAVE
        if horizon and is_running(state) and (state.turn < horizon or state.to_move != seat):
            going[count] = going[index]
            count += 1
    return count
