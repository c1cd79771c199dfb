"""Which actions the mover may take. One that opens a sequence is legal only if that can be finished."""

from rally_env.compiled import rule
from rally_env.games.machbox import actions
from rally_env.games.machbox.actions import PLACING_CARDS, STEERING
from rally_env.games.machbox.cards import NITROS, STEERING_CARDS, nitro_product, steering_count
from rally_env.games.machbox.driving import can_steer, longest_run, sand_on_road
from rally_env.games.machbox.placing import can_place, can_place_anywhere, can_place_in_lane, gaps
from rally_env.games.machbox.road import cars_in_the_way
from rally_env.games.machbox.state import CARD_KINDS, Card, Step
from rally_env.state import Mask, State, seat_after


@rule
def mark_legal(state: State, mask: Mask) -> None:
    if state.step == Step.OPEN:
        mark_moves(state, mask)
        mark_other_cards(state, mask)
        mark_discards(state, mask)
    elif state.step == Step.DISCARD:
        mark_discards(state, mask)
    elif state.step == Step.DRIVE:
        mark_steering_and_nitro(state, mask)
    elif state.step == Step.NITRO:
        mark_nitro(state, mask)
        for distance in range(1, min(state.nitro, longest_run(state, state.driven)) + 1):
            mask[distance_action(state, distance)] = True
    elif state.step == Step.SAND:
        for card in STEERING_CARDS:
            mask[actions.DISCARD + card] = holds(state, card)
    else:
        mark_sites(state, mask)


@rule
def distance_action(state: State, distance: int) -> int:
    return actions.LANE + state.lanes + distance - 1


@rule
def holds(state: State, card: int) -> bool:
    return state.hands[state.to_move, card] > 0


@rule
def mark_moves(state: State, mask: Mask) -> None:
    if not state.forward_used:
        mask[actions.FORWARD] = cars_in_the_way(state, state.to_move, 0, 1) == 0
    mark_steering_and_nitro(state, mask)
    for index in range(state.players, state.first_traffic):
        mask[actions.DRIVE + index - state.players] = can_start_run(state, index) or (
            steering_choices(state, index) != 0
        )


@rule
def mark_steering_and_nitro(state: State, mask: Mask) -> None:
    choices = steering_choices(state, state.driven)
    for choice in range(len(STEERING)):
        mask[actions.STEER + choice] = choices >> choice & 1
    if can_start_run(state, state.driven):
        mark_nitro(state, mask)


@rule
def steering_choices(state: State, index: int) -> int:
    """The steering actions that the mover can play on a car, and pay for: one bit each."""
    choices = 0
    if steering_count(state.hands[state.to_move]) > sand_on_road(state):
        for choice in range(len(STEERING)):
            move = STEERING[choice]
            if holds(state, move.card) and can_steer(state, index, move.across, move.ahead):
                choices |= 1 << choice
    return choices


@rule
def can_start_run(state: State, index: int) -> bool:
    has_nitro = nitro_product(state.hands[state.to_move]) > 0
    return has_nitro and not state.cars[index].boosted and longest_run(state, index) > 0


@rule
def mark_nitro(state: State, mask: Mask) -> None:
    for card in NITROS:
        mask[actions.NITRO + card - Card.NITRO_3] = holds(state, card)


@rule
def mark_other_cards(state: State, mask: Mask) -> None:
    for kind in range(len(PLACING_CARDS)):
        mask[actions.PLACE + kind] = holds(state, PLACING_CARDS[kind]) and can_place_anywhere(state, kind)
    mask[actions.SAND] = holds(state, Card.SAND)
    for places in range(1, state.players):
        has_card = state.hand_sizes[seat_after(state, state.to_move, places)] > 0
        mask[actions.STEAL + places - 1] = holds(state, Card.STEAL) & has_card


@rule
def mark_discards(state: State, mask: Mask) -> None:
    for card in range(CARD_KINDS):
        mask[actions.DISCARD + card] = holds(state, card)
    mask[actions.END_TURN] = True


@rule
def mark_sites(state: State, mask: Mask) -> None:
    kind = state.placing
    if state.step == Step.LANE:
        for lane in range(state.lanes):
            mask[actions.LANE + lane] = can_place_in_lane(state, kind, lane)
    else:
        for gap in gaps(state, kind):
            mask[distance_action(state, gap)] = can_place(state, kind, state.placing_lane, gap)
