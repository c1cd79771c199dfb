"""Why an action is illegal. `legal` decides that it is; these rules find the cause with the same tests."""

from enum import IntEnum
from typing import Any

from rally_env.compiler.intrinsics import lowest_bit
from rally_env.compiler.nonnegative import big_rule, rule
from rally_env.core.state import State, record, seat_after
from rally_env.games.machbox import actions
from rally_env.games.machbox.actions import PLACING_CARDS, STEERING
from rally_env.games.machbox.cards import steering_count
from rally_env.games.machbox.driving import can_steer, longest_run, sand_on_road
from rally_env.games.machbox.legal import STEERING_KINDS, distance_action, holds, kinds_held
from rally_env.games.machbox.placing import meets_head_on, site, sites_for
from rally_env.games.machbox.road import car_ahead, cars_on, is_free, shifted
from rally_env.games.machbox.state import Card, Kind, Step

NO_CARD = -1

FACTS = record([(name, "i1") for name in ("step", "card", "seat", "kind", "police", "count", "spare")])


class Reason(IntEnum):
    """`narration` has the sentence for each."""

    WRONG_STEP = 1
    NOT_HELD = 2
    HAS_ROLLED = 3
    BLOCKED = 4
    ROAD_ENDS = 5
    POLICE_IN_WAY = 6
    RECOVERING = 7
    NOT_BEHIND = 8
    SAND_UNPAID = 9
    HAS_RUN = 10
    TOO_LITTLE_NITRO = 11
    PAST_FINISH = 12
    RUN_BLOCKED = 13
    NO_ROAD_LEFT = 14
    NO_SITE = 15
    NO_SITE_IN_LANE = 16
    TOO_NEAR = 17
    OFF_ROAD = 18
    TAKEN = 19
    HEAD_ON = 20
    SHUTS_IN = 21
    NO_SUCH_RIVAL = 22
    EMPTY_HAND = 23
    NO_SUCH_POLICE = 24
    CANNOT_DRIVE = 25


@big_rule
def why_not(state: State, action: int, facts: Any) -> int:
    facts.step, facts.card, facts.count = state.step, card_needed(action), state.sand_owed
    facts.police = max(state.driven - state.players, -1)
    if not fits_step(state, action):
        return Reason.WRONG_STEP.value
    if facts.card != NO_CARD and not holds(kinds_held(state), facts.card):
        return Reason.NOT_HELD.value
    return why_not_now(state, action, facts).value


@rule
def card_needed(action: int) -> int:
    if actions.STEER <= action < actions.NITRO:
        return STEERING[action - actions.STEER].card
    if actions.NITRO <= action < actions.PLACE:
        return Card.NITRO_3 + action - actions.NITRO
    if actions.PLACE <= action < actions.SAND:
        return PLACING_CARDS[action - actions.PLACE]
    if actions.SAND <= action < actions.DRIVE:
        return Card.SAND.value if action == actions.SAND else Card.STEAL.value
    return action - actions.DISCARD if actions.DISCARD <= action < actions.LANE else NO_CARD


@rule
def fits_step(state: State, action: int) -> bool:
    """Whether the action is of a sort that the open sequence asks for."""
    is_discard, is_distance = actions.DISCARD <= action < actions.LANE, action >= distance_action(state, 1)
    if state.step == Step.OPEN:
        return action < actions.LANE
    if state.step == Step.DISCARD:
        return is_discard or action == actions.END_TURN
    if state.step == Step.SAND:
        return is_discard and holds(STEERING_KINDS, card_needed(action))
    if state.step == Step.DRIVE:
        return actions.STEER <= action < actions.PLACE
    if state.step == Step.NITRO:
        return is_distance or actions.NITRO <= action < actions.PLACE
    return action >= actions.LANE and is_distance == (state.step == Step.GAP)


@rule
def why_not_now(state: State, action: int, facts: Any) -> Reason:
    """For an action that fits the step, and whose card the mover holds."""
    car = state.cars[state.driven]
    if action == actions.FORWARD:
        if state.forward_used:
            return Reason.HAS_ROLLED
        note_car(state, car_ahead(state, car), facts)
        return Reason.BLOCKED
    if action < actions.NITRO:
        return why_not_steer(state, action - actions.STEER, facts)
    if action < actions.PLACE:
        return Reason.HAS_RUN if car.boosted else why_not_hit(state, car_ahead(state, car), facts)
    if action < actions.SAND:
        facts.kind, sites = action - actions.PLACE, sites_for(state, action - actions.PLACE)
        return Reason.NO_ROAD_LEFT if sites.greatest_gap < sites.least_gap else Reason.NO_SITE
    if action < actions.DRIVE:
        places = action - actions.STEAL + 1
        facts.seat = seat_after(state, state.to_move, places)
        return Reason.EMPTY_HAND if places < state.players else Reason.NO_SUCH_RIVAL
    if action < actions.DISCARD:
        facts.police = action - actions.DRIVE
        is_on_road = state.players + facts.police < state.first_traffic
        return Reason.CANNOT_DRIVE if is_on_road else Reason.NO_SUCH_POLICE
    if state.step == Step.LANE:
        return Reason.NO_SITE_IN_LANE
    if state.step == Step.NITRO:
        return why_not_run(state, facts)
    return why_not_place(state, action - distance_action(state, 0), facts)


@rule
def note_car(state: State, index: int, facts: Any) -> None:
    facts.kind, facts.seat = state.cars[index].kind, index


@rule
def why_not_hit(state: State, index: int, facts: Any) -> Reason:
    note_car(state, index, facts)
    if facts.kind == Kind.POLICE:
        return Reason.POLICE_IN_WAY
    return Reason.RECOVERING if state.cars[index].recovering else Reason.NOT_BEHIND


@rule
def why_not_steer(state: State, choice: int, facts: Any) -> Reason:
    car, move = state.cars[state.driven], STEERING[choice]
    if can_steer(state, car, move.across, move.ahead):
        facts.count, facts.spare = sand_on_road(state), steering_count(state.hands[state.to_move]) - 1
        return Reason.SAND_UNPAID
    if not 0 <= car.lane + move.across < state.lanes:
        return Reason.ROAD_ENDS
    return why_not_hit(state, lowest_bit(cars_on(state, shifted(car, move.across, move.ahead))), facts)


@rule
def why_not_run(state: State, facts: Any) -> Reason:
    car = state.cars[state.driven]
    facts.count = longest_run(state, car, state.nitro)
    if facts.count == state.nitro:
        return Reason.TOO_LITTLE_NITRO
    if facts.count == state.length - car.row:
        return Reason.PAST_FINISH
    note_car(state, car_ahead(state, car), facts)
    return Reason.RUN_BLOCKED


@rule
def why_not_place(state: State, gap: int, facts: Any) -> Reason:
    sites = sites_for(state, state.placing)
    area = site(sites, state.placing_lane, gap)
    facts.kind, facts.count = state.placing, sites.least_gap
    if gap < sites.least_gap:
        return Reason.TOO_NEAR
    if gap > sites.greatest_gap:
        return Reason.OFF_ROAD
    if not is_free(state, area):
        return Reason.TAKEN
    return Reason.HEAD_ON if meets_head_on(state, state.placing, area) else Reason.SHUTS_IN
