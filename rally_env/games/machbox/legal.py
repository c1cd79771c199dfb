"""Which actions the mover may take. One that opens a sequence is legal only if that can be finished."""

from rally_env.compiler.jit import noalias
from rally_env.compiler.nonnegative import big_rule, rule
from rally_env.core.state import Mask, State, seat_after
from rally_env.games.machbox import actions
from rally_env.games.machbox.actions import PLACING_CARDS, STEERING
from rally_env.games.machbox.cards import NITROS, STEERING_CARDS, steering_count
from rally_env.games.machbox.driving import can_steer, longest_run, sand_on_road
from rally_env.games.machbox.placing import can_place, can_place_anywhere, can_place_in_lane, sites_for
from rally_env.games.machbox.road import Car, road_ahead
from rally_env.games.machbox.state import CARD_KINDS, Card, Step

NITRO_KINDS = sum(1 << card for card in NITROS)
STEERING_KINDS = sum(1 << card for card in STEERING_CARDS)


@big_rule
@noalias
def mark_legal(state: State, mask: Mask) -> None:
    held = kinds_held(state)
    if state.step == Step.OPEN:
        mark_moves(state, held, mask)
        mark_other_cards(state, held, mask)
        mark_discards(held, mask)
        mask[actions.END_TURN] = True
    elif state.step == Step.DISCARD:
        mark_discards(held, mask)
        mask[actions.END_TURN] = True
    elif state.step == Step.SAND:
        mark_discards(held & STEERING_KINDS, mask)
    elif state.step == Step.DRIVE:
        mark_steering_and_nitro(state, held, mask)
    elif state.step == Step.NITRO:
        mark_nitro(held, mask)
        for distance in range(1, longest_run(state, state.cars[state.driven], state.nitro) + 1):
            mask[distance_action(state, distance)] = True
    else:
        mark_sites(state, mask)


@rule
def distance_action(state: State, distance: int) -> int:
    return actions.LANE + state.lanes + distance - 1


@rule
def kinds_held(state: State) -> int:
    """The mover's cards: one bit for each Card."""
    hand, held = state.hands[state.to_move], 0
    for card in range(CARD_KINDS):
        held |= int(hand[card] > 0) << card
    return held


@rule
def holds(held: int, card: int) -> bool:
    return held >> card & 1 != 0


@rule
def mark_moves(state: State, held: int, mask: Mask) -> None:
    mask[actions.FORWARD] = (not state.forward_used) & (road_ahead(state, state.cars[state.to_move]) > 0)
    mark_steering_and_nitro(state, held, mask)
    for index in range(state.players, state.first_traffic):
        police = state.cars[index]
        can_move = can_start_run(state, held, police) or steering_choices(state, held, police) != 0
        mask[actions.DRIVE + index - state.players] = can_move


@rule
def mark_steering_and_nitro(state: State, held: int, mask: Mask) -> None:
    car = state.cars[state.driven]
    choices = steering_choices(state, held, car)
    for choice in range(len(STEERING)):
        mask[actions.STEER + choice] = choices >> choice & 1
    mark_nitro(held * can_start_run(state, held, car), mask)


@big_rule
def steering_choices(state: State, held: int, car: Car) -> int:
    """The steering actions that the mover can play on a car, and pay for: one bit each."""
    choices = 0
    if steering_count(state.hands[state.to_move]) > sand_on_road(state):
        for choice in range(0, len(STEERING), 2):  # two cards make each move
            move, twin = STEERING[choice], STEERING[choice + 1]
            cards = int(holds(held, move.card)) | int(holds(held, twin.card)) << 1
            choices |= cards * can_steer(state, car, move.across, move.ahead) << choice
    return choices


@rule
def can_start_run(state: State, held: int, car: Car) -> bool:
    return (held & NITRO_KINDS != 0) & (not car.boosted) & (longest_run(state, car, 1) > 0)


@rule
def mark_nitro(held: int, mask: Mask) -> None:
    for card in NITROS:
        mask[actions.NITRO + card - Card.NITRO_3] = holds(held, card)


@rule
def mark_other_cards(state: State, held: int, mask: Mask) -> None:
    for kind in range(len(PLACING_CARDS)):
        mask[actions.PLACE + kind] = holds(held, PLACING_CARDS[kind]) and can_place_anywhere(state, kind)
    mask[actions.SAND] = holds(held, Card.SAND)
    for places in range(1, state.players):
        has_card = state.hand_sizes[seat_after(state, state.to_move, places)] > 0
        mask[actions.STEAL + places - 1] = holds(held, Card.STEAL) & has_card


@rule
def mark_discards(held: int, mask: Mask) -> None:
    for card in range(CARD_KINDS):
        mask[actions.DISCARD + card] = holds(held, card)


@big_rule
@noalias
def mark_sites(state: State, mask: Mask) -> None:
    sites = sites_for(state, state.placing)
    if state.step == Step.LANE:
        for lane in range(state.lanes):
            mask[actions.LANE + lane] = can_place_in_lane(state, sites, lane)
    else:
        for gap in range(sites.least_gap, sites.greatest_gap + 1):
            mask[distance_action(state, gap)] = can_place(state, sites, state.placing_lane, gap)
