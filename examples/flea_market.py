"""Flea Market: a game for three to five, with simultaneous secret bids and points.

    rally --import examples/flea_market.py train flea_market --minutes 3 --out runs/flea
    rally --import examples/flea_market.py arena flea_market runs/flea greedy --games 3000

The seats bid at the same time. Here they bid in turn, and three things make that the same game:
`is_secret` keeps a bid from the others, `observe` shows it only once all have bid, and `resample` draws it
anew.
"""

from typing import Any, Literal

import numpy as np

import rally_agents
import rally_env
from rally_env.authoring import (
    Block,
    Feature,
    Layout,
    Mask,
    Model,
    Observation,
    Presentation,
    Seats,
    State,
    Status,
    record_at,
    roll,
    rule,
    seat_after,
    state_record,
)

RULES = """Each player has the bids 1 to 8, and spends one in each of eight rounds. In a round, as many
stalls open as there are players. Each offers its ware and 0 to 5 coins. All bid in secret, and then each
takes a stall: the highest bid first, but equal bids go last, in turn order from the round's leader.
You score your coins, and for each kind of ware the square of how many you have."""

WARES = ["books", "clocks", "lamps", "maps", "vases"]
STALLS, ROUNDS, MOST_SEATS, MOST_COINS = len(WARES), 8, 5, 5
MOST_POINTS = ROUNDS * MOST_COINS + ROUNDS**2
BIDS = [str(bid + 1) for bid in range(ROUNDS)]
ACTIONS = [*(f"bid:{bid}" for bid in BIDS), *(f"take:{ware}" for ware in WARES)]
TAKE = len(BIDS)  # the first action that takes a stall
NONE = -1

STATE = state_record(
    [
        ("round", "i1"),
        ("offers", "i1", (STALLS,)),  # the coins at each stall, or NONE if it is shut
        ("hands", "i1", (MOST_SEATS, ROUNDS)),  # 1 for each bid that the seat has not been seen to spend
        ("bids", "i1", (MOST_SEATS,)),  # this round's, or NONE
        ("last_bids", "i1", (MOST_SEATS,)),
        ("has_taken", "i1", (MOST_SEATS,)),
        ("wares", "i1", (MOST_SEATS, STALLS)),
        ("coins", "i1", (MOST_SEATS,)),
    ]
)
MARKET = Block(
    "market",
    Feature("round", "the round, of eight", items=BIDS),
    Feature("open", "the stalls that can be taken", items=WARES),
    Feature("coins", "the coins at each stall", items=WARES, scale=MOST_COINS),
)
SEAT = Block(
    "seat",
    Feature("points", "its score", scale=MOST_POINTS),
    Feature("wares", "what it has taken", items=WARES, scale=ROUNDS),
    Feature("hand", "the bids that it has left", items=BIDS),
    Feature("bid", "its bid in this round, if it is known", items=BIDS),
    Feature("last_bid", "its bid in the round before", items=BIDS),
    Feature("leads", "it is this round's leader"),
    Feature("has_taken", "it has taken a stall in this round"),
    items=Seats(MOST_SEATS),
)
MARKET_FIELDS, MARKET_SIZE, SEAT_FIELDS, SEAT_SIZE = MARKET.dtype, MARKET.size, SEAT.dtype, SEAT.size


class Options(Model):
    players: Literal[3, 4, 5] = 3


def deal(state: State) -> None:
    state.status, state.turn, state.round = Status.RUNNING, 0, 0
    state.hands[:], state.last_bids[:], state.wares[:], state.coins[:] = 1, NONE, 0, 0
    open_market(state)


@rule
def open_market(state: State) -> None:
    state.to_move = leader(state)
    state.offers[:], state.bids[:], state.has_taken[:] = NONE, NONE, 0
    for _ in range(state.players):
        stall = roll(state, STALLS)
        while state.offers[stall] != NONE:
            stall = roll(state, STALLS)
        state.offers[stall] = roll(state, MOST_COINS + 1)


@rule
def leader(state: State) -> int:
    return state.round % state.players


@rule
def is_bidding(state: State) -> bool:
    return state.turn % (2 * state.players) < state.players


def mark_legal(state: State, mask: Mask) -> None:
    for bid in range(ROUNDS):
        mask[bid] = is_bidding(state) and state.hands[state.to_move, bid] == 1
    for stall in range(STALLS):
        mask[TAKE + stall] = not is_bidding(state) and state.offers[stall] != NONE


def is_secret(state: State, action: int) -> bool:
    return action < TAKE


def play(state: State, action: int) -> None:
    seat = state.to_move
    state.turn += 1
    if action < TAKE:
        state.bids[seat] = action
        state.to_move = seat_after(state, seat, 1) if is_bidding(state) else next_buyer(state)
        return
    state.coins[seat] += state.offers[action - TAKE]
    state.wares[seat, action - TAKE] += 1
    state.offers[action - TAKE], state.hands[seat, state.bids[seat]], state.has_taken[seat] = NONE, 0, 1
    if not is_bidding(state):
        state.to_move = next_buyer(state)
    elif state.round + 1 < ROUNDS:
        state.round += 1
        for other in range(state.players):
            state.last_bids[other] = state.bids[other]
        open_market(state)
    else:
        state.status = Status.FINISHED


@rule
def next_buyer(state: State) -> int:
    buyer, highest = NONE, -1
    for places in range(state.players):
        seat, equals = seat_after(state, leader(state), places), 0
        for bid in state.bids[: state.players]:
            equals += bid == state.bids[seat]
        rank = state.bids[seat] + 1 if equals == 1 else 0
        if rank > highest and not state.has_taken[seat]:
            buyer, highest = seat, rank
    return buyer


@rule
def points(state: State, seat: int) -> float:
    total = float(state.coins[seat])
    for count in state.wares[seat]:
        total += count * count
    return total


def observe(state: State, seat: int, observation: Observation) -> None:
    market = record_at(observation, 0, MARKET_FIELDS)
    market.round[state.round] = 1
    for stall in range(STALLS):
        market.open[stall] = state.offers[stall] != NONE
        market.coins[stall] = max(state.offers[stall], 0) / MOST_COINS
    are_shown = not is_bidding(state) or state.status != Status.RUNNING
    for places in range(state.players):  # the observer first, and the others in turn order
        other = seat_after(state, seat, places)
        seen = record_at(observation, MARKET_SIZE + places * SEAT_SIZE, SEAT_FIELDS)
        seen.points = points(state, other) / MOST_POINTS
        seen.leads, seen.has_taken = other == leader(state), state.has_taken[other]
        for stall in range(STALLS):
            seen.wares[stall] = state.wares[other, stall] / ROUNDS
        for bid in range(ROUNDS):
            seen.hand[bid], seen.last_bid[bid] = state.hands[other, bid], bid == state.last_bids[other]
        if state.bids[other] != NONE and (are_shown or other == seat):
            seen.bid[state.bids[other]] = 1


def resample(state: State, seat: int) -> None:
    """Only the bids that the others have made, and not yet shown, are hidden."""
    for other in range(state.players):
        if is_bidding(state) and other != seat and state.bids[other] != NONE:
            state.bids[other] = roll(state, ROUNDS)
            while not state.hands[other, state.bids[other]]:
                state.bids[other] = roll(state, ROUNDS)


FLEA_MARKET = rally_env.register_game(
    "flea_market",
    state=STATE,
    options=Options,
    action_names=ACTIONS,
    layout=lambda options: Layout(((MARKET, 1), (SEAT, options.players))),
    deal=deal,
    play=play,
    mark_legal=mark_legal,
    observe=observe,
    reward=points,
    resample=resample,
    is_secret=is_secret,
    reward_range=(0, MOST_POINTS),
    presentation=Presentation(explain=lambda options: RULES),
)


class Greedy:
    """Takes the stall that adds the most points, and bids the higher, the more that stall stands out."""

    def act(self, observations: np.ndarray, masks: np.ndarray, seeds: Any) -> np.ndarray:
        market, own = MARKET.read(observations), SEAT.read(observations, MARKET_SIZE)
        gains = (market["coins"] * MOST_COINS + 2 * own["wares"] * ROUNDS + 1).round() * market["open"]
        lead = gains.max(axis=1) - gains.sum(axis=1) / market["open"].sum(axis=1)
        places = masks[:, :TAKE].cumsum(axis=1)  # of each bid in the hand, from 1 for the lowest
        wanted = np.minimum(lead / MOST_COINS * places[:, -1] // 1 + 1, places[:, -1])
        bids = (places == wanted[:, None]).argmax(axis=1)
        return np.where(masks[:, TAKE:].any(axis=1), TAKE + gains.argmax(axis=1), bids)

    def choose(self, position: dict[str, Any]) -> str:
        observation, mask = rally_env.observe(position)
        return ACTIONS[self.act(observation[None], mask[None], None)[0]]


rally_agents.register_bot("flea_market", "greedy", Greedy)
