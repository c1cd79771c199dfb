"""From a position to a state."""

from collections import Counter
from collections.abc import Iterator
from itertools import combinations, islice

import numpy as np

from rally_env.compiler.jit import kernel
from rally_env.core.engine import Variant
from rally_env.core.kernels import PASS
from rally_env.core.state import Mask, State, Status
from rally_env.games.machbox import actions
from rally_env.games.machbox.cards import STEERING_CARDS, steering_count
from rally_env.games.machbox.placing import footprint
from rally_env.games.machbox.road import Area, chart_cars, overlap
from rally_env.games.machbox.schema import MachboxPosition
from rally_env.games.machbox.state import CARD_KINDS, Card, Kind, Step
from rally_env.support.errors import InvalidPosition


def read_position(variant: Variant, position: MachboxPosition, key: np.uint64) -> np.ndarray:
    """Make an array of one state. The random key deals the cards that the position does not name."""
    states = variant.blank_states(1)
    state = states[0]
    state.rng = key
    _set_cars(state, position)
    chart(states)
    _set_turn(state, position)
    unseen = _unseen_cards(position)
    np.random.default_rng(key).shuffle(unseen)
    mask = np.zeros(len(variant.action_names), np.int8)
    for order in _orders_to_try(position, unseen):
        _set_cards(state, position, order)
        if variant.engine.kernels.play_one(states, PASS, mask) < 0 or _can_finish_sequence(state, mask):
            return states
    raise InvalidPosition(f"{position.open_sequences[0]}: the mover cannot finish this sequence")


@kernel("machbox")
def chart(states: np.ndarray) -> None:
    chart_cars(states[0])


def _set_cars(state: State, position: MachboxPosition) -> None:
    cars = {}
    for seat, (racer, rows) in enumerate(zip(position.racers, position.rules.car_lengths, strict=True)):
        area = Area(racer.lane, racer.lane, racer.row - rows + 1, racer.row)
        cars[f"racers[{seat}]"] = (
            area,
            (Kind.RACER, racer.stalled, racer.recovering, racer.boosted, racer.sand),
        )
    for index, police in enumerate(position.police):
        area = footprint(Kind.POLICE, police.lane, police.row)
        cars[f"police[{index}]"] = area, (Kind.POLICE, False, False, police.boosted, 0)
    for index, car in enumerate(position.traffic):
        kind = Kind[car.kind.upper()]
        cars[f"traffic[{index}]"] = footprint(kind, car.lane, car.row), (kind, car.stalled, False, False, 0)
    for one, other in combinations(cars, 2):
        if overlap(cars[one][0], cars[other][0]):
            raise InvalidPosition(f"{one} and {other} overlap")
    state.car_count, state.first_traffic = len(cars), len(cars) - len(position.traffic)
    state.cars[: len(cars)] = [(*area, *details) for area, details in cars.values()]


def _set_turn(state: State, position: MachboxPosition) -> None:
    state.to_move, state.turn, state.forward_used = position.to_move, position.turn, position.forward_used
    state.driven, state.nitro, state.sand_owed = position.to_move, position.nitro, position.sand_owed
    if position.driving is not None:
        state.step, state.driven = Step.DRIVE, position.rules.players + position.driving
    if position.nitro:
        state.step = Step.NITRO
    elif position.placing:
        state.step = Step.LANE if position.placing.lane is None else Step.GAP
        state.placing, state.placing_lane = Kind[position.placing.kind.upper()], position.placing.lane or 0
    elif position.sand_owed:
        state.step = Step.SAND
    elif position.discarding:
        state.step = Step.DISCARD
    if position.finishers:
        state.status = Status.FINISHED
    elif state.turn == state.max_turns:
        state.status = Status.CUT_OFF


def _unseen_cards(position: MachboxPosition) -> list[Card]:
    """The cards that the position does not name, in card order."""
    named = Counter(position.discards + (position.deck or []))
    pack, hidden = Counter(dict(zip(Card, position.rules.pack.counts, strict=True))), 0
    for racer in position.racers:
        if isinstance(racer.hand, int):
            hidden += racer.hand
        else:
            named.update(racer.hand)
    for card in named - pack:
        raise InvalidPosition(f"{named[card]} {card.name.lower()} cards are named; the pack has {pack[card]}")
    unseen = list((pack - named).elements())
    if len(unseen) < hidden:
        raise InvalidPosition(
            f"racers: the counted hands hold {hidden} cards, but only {len(unseen)} are left"
        )
    if position.deck is not None and len(unseen) > hidden:
        raise InvalidPosition(f"deck: must be complete, but {len(unseen) - hidden} cards are nowhere")
    return unseen


def _orders_to_try(position: MachboxPosition, unseen: list[Card]) -> Iterator[list[Card]]:
    """Orders in which to deal the unseen cards, beginning with the shuffled one.

    A counted hand may need certain cards to finish its open sequence. So each later order starts with
    one kind of card, followed by enough steering cards to pay for the sand.
    """
    yield unseen
    sand = sum(racer.sand for racer in position.racers)
    for first in dict.fromkeys(unseen):
        rest = unseen.copy()
        rest.remove(first)
        payment = [card for card in rest if card in STEERING_CARDS][:sand]
        for card in payment:
            rest.remove(card)
        yield [first, *payment, *rest]


def _set_cards(state: State, position: MachboxPosition, unseen: list[Card]) -> None:
    """Deal the unseen cards from the front: to the mover, the other seats, and then the deck."""
    players, cards = position.rules.players, iter(unseen)
    for places in range(players):
        seat = (position.to_move + places) % players
        hand = position.racers[seat].hand
        hand = list(islice(cards, hand)) if isinstance(hand, int) else hand
        state.hands[seat], state.hand_sizes[seat] = _counts(hand), len(hand)
    deck = list(cards) if position.deck is None else position.deck
    state.deck_size, state.discards_size = len(deck), len(position.discards)
    state.deck[: len(deck)] = deck[::-1]
    state.discards[: len(position.discards)] = position.discards
    state.discarded = _counts(position.discards)


def _counts(cards: list[Card]) -> np.ndarray:
    return np.bincount(np.array(cards, int), minlength=CARD_KINDS)


def _can_finish_sequence(state: State, mask: Mask) -> bool:
    if state.step == Step.NITRO:
        return bool(mask[actions.LANE :].any())
    return bool(mask.any()) and steering_count(state.hands[state.to_move]) >= state.sand_owed
