"""What a seat sees, written into the blocks of `layout`. Of hidden cards it reads only the counts."""

from typing import Any

import numpy as np

from rally_env.compiler.intrinsics import record_at, scratch, unsigned
from rally_env.compiler.jit import noalias
from rally_env.compiler.nonnegative import big_rule, rule
from rally_env.core.state import Observation, State, record, seat_after
from rally_env.games.machbox.cards import nitro_in, nitro_together, steering_count
from rally_env.games.machbox.driving import can_hit, sand_on_road
from rally_env.games.machbox.layout import (
    DECK_UNIT,
    LANE,
    LANE_UNIT,
    MIN_RIVALS,
    NEARNESS_ROWS,
    OWN,
    POLICE,
    RIVAL,
)
from rally_env.games.machbox.options import MAX_LANES, MAX_LENGTH, USUAL_HAND
from rally_env.games.machbox.road import OPEN_ROAD, Car, free_rows, road_ahead
from rally_env.games.machbox.state import CARD_KINDS, MAX_POLICE, Step

OWN_FIELDS, POLICE_FIELDS, RIVAL_FIELDS, LANE_FIELDS = OWN.dtype, POLICE.dtype, RIVAL.dtype, LANE.dtype
POLICE_START = OWN.size
RIVALS_START = POLICE_START + MAX_POLICE * POLICE.size
POLICE_SIZE, RIVAL_SIZE, LANE_SIZE = POLICE.size, RIVAL.size, LANE.size
AROUND = 2
ROADS = record([("clear", "i2", (MAX_LANES + 2 * AROUND,))])  # each lane's clear road; 0 off the road
_ROWS = np.arange(-OPEN_ROAD, 3 * OPEN_ROAD)
NEARNESS = (NEARNESS_ROWS / (NEARNESS_ROWS + _ROWS.clip(0)) * (_ROWS < OPEN_ROAD)).astype(np.float32)
IN_NINES = (_ROWS / 9).clip(0, 3).astype(np.float32)


@big_rule
@noalias
def observe(state: State, seat: int, observation: Observation) -> None:
    leader, reach, roads = leading_rival(state, seat), reach_of(state, seat), scratch(ROADS)
    lanes_start = RIVALS_START + max(MIN_RIVALS, state.players - 1) * RIVAL_SIZE
    see_lanes(state, state.cars[seat], state.cars[leader], roads, observation, lanes_start)
    see_own(state, seat, reach, roads, record_at(observation, 0, OWN_FIELDS))
    for index in range(state.players, state.first_traffic):
        seen = record_at(observation, POLICE_START + (index - state.players) * POLICE_SIZE, POLICE_FIELDS)
        see_police(state, seat, leader, index, reach, seen)
    for places in range(1, state.players):
        block = record_at(observation, RIVALS_START + (places - 1) * RIVAL_SIZE, RIVAL_FIELDS)
        see_rival(state, seat, seat_after(state, seat, places), reach, block)


@rule
def nearness(rows: int) -> float:
    return NEARNESS[unsigned(rows + OPEN_ROAD)]


@rule
def clipped(amount: int, unit: int) -> float:
    return max(-unit, min(unit, amount)) * (1 / unit)


@rule
def in_nines(rows: int) -> float:
    return IN_NINES[unsigned(rows + OPEN_ROAD)]


@rule
def leading_rival(state: State, seat: int) -> int:
    leader = seat_after(state, seat, 1)
    for places in range(2, state.players):
        rival = seat_after(state, seat, places)
        leader = rival if state.cars[rival].row > state.cars[leader].row else leader
    return leader


@rule
def reach_of(state: State, seat: int) -> int:
    in_hand, in_run = nitro_in(state, state.hands[seat]), state.nitro * (seat == state.to_move)
    return min(nitro_together(state, in_hand, in_run), MAX_LENGTH)


@rule
def has_free_move(state: State, seat: int) -> bool:
    return (seat != state.to_move) | (not state.forward_used)


@rule
def rows_straight_on(state: State, seat: int, reach: int) -> int:
    """How far the free move and a run of `reach` would take a racer on an open road."""
    return has_free_move(state, seat) + reach * (not state.cars[seat].boosted)


@rule
def payable_steers(state: State, seat: int) -> int:
    """How many steering moves a hand can pay for, with the sand that lies on the road."""
    return int(steering_count(state.hands[seat]) / (1 + sand_on_road(state)))


@rule
def would_swipe(state: State, car: Car, target: Car) -> bool:
    """Whether a turn or drift toward `target` would hit it."""
    beside = (abs(target.lane - car.lane) == 1) & (target.tail <= car.row + 1) & (car.tail <= target.row)
    return beside & can_hit(state, car, target)


@rule
def see_own(state: State, seat: int, reach: int, roads: Any, own: Any) -> None:
    see_racer(state, state.cars[seat], own)
    see_turn(state, seat, own)
    see_cards(state, seat, reach, own)
    see_around(state.cars[seat], roads, reach, own)


@rule
def see_racer(state: State, racer: Car, seen: Any) -> None:
    seen.row = racer.row / state.length
    seen.finish = nearness(state.length - racer.row - 1)
    seen.lane = racer.lane / LANE_UNIT
    seen.rows = (racer.row - racer.tail + 1) * (1 / 6)
    seen.stalled = int(racer.stalled) - int(racer.recovering)
    seen.sand = racer.sand


@rule
def see_turn(state: State, seat: int, own: Any) -> None:
    own.to_move = seat == state.to_move
    own.step[state.step] = 1
    own.forward_used = state.forward_used
    own.boosted = state.cars[state.to_move].boosted
    own.nitro = in_nines(min(state.nitro, MAX_LENGTH))
    own.placing[state.placing] = (state.step == Step.LANE) | (state.step == Step.GAP)
    own.sand_owed = state.sand_owed
    own.road_sand = min(sand_on_road(state), 4)
    own.clock = state.turn / state.max_turns


@rule
def see_cards(state: State, seat: int, reach: int, own: Any) -> None:
    hand = state.hands[seat]
    for card in range(CARD_KINDS):
        own.hand[card] = hand[card]
        own.discards[card] = state.discarded[card] * np.float32(1 / 4)
    own.deck = state.deck_size * (1 / DECK_UNIT)
    own.reach = in_nines(reach)
    own.can_finish = state.cars[seat].row + rows_straight_on(state, seat, reach) >= state.length
    own.steers = payable_steers(state, seat) / 2


@rule
def clear_road(state: State, racer: Car, lane: int) -> int:
    """The free rows from a racer's nose to the next car in a lane; negative if one is alongside."""
    beside = (racer.row + 1 - racer.tail) * (lane != racer.lane)
    return free_rows(state, lane, racer.row + 1 - beside) - beside


@rule
def see_around(racer: Car, roads: Any, reach: int, own: Any) -> None:
    reach *= not racer.boosted
    for index in range(2 * AROUND + 1):
        clear = roads.clear[unsigned(racer.lane + index)]
        own.near[index], own.run[index] = nearness(clear), in_nines(min(clear, reach))


@rule
def see_lanes(
    state: State, racer: Car, leader: Car, roads: Any, observation: Observation, start: int
) -> None:
    """Write a block for each lane from `start` on, and note each lane's clear road in `roads`."""
    for lane in range(state.lanes):
        seen = record_at(observation, start + lane * LANE_SIZE, LANE_FIELDS)
        clear = roads.clear[lane + AROUND] = clear_road(state, racer, lane)
        seen.near = nearness(clear)
        seen.leader_near = nearness(clear_road(state, leader, lane))
    record_at(observation, start + racer.lane * LANE_SIZE, LANE_FIELDS).own = 1
    record_at(observation, start + leader.lane * LANE_SIZE, LANE_FIELDS).leader = 1
    record_at(observation, start + state.placing_lane * LANE_SIZE, LANE_FIELDS).chosen = (
        state.step == Step.GAP
    )
    for index in range(state.first_traffic, state.car_count):
        car = state.cars[index]
        near = nearness(car.tail - racer.row - 1) * np.float32(car.row >= racer.tail)
        seen = record_at(observation, start + max(car.lane, 0) * LANE_SIZE, LANE_FIELDS)
        seen.traffic[car.kind] = max(seen.traffic[car.kind], near)
        seen.stalled = max(seen.stalled, near * np.float32(car.stalled))


@rule
def see_rival(state: State, seat: int, rival_seat: int, reach: int, seen: Any) -> None:
    racer, rival = state.cars[seat], state.cars[rival_seat]
    lead, gap = rival.row - racer.row, rival.tail - racer.row - 1
    see_racer(state, rival, seen)
    seen.present = 1
    seen.cards = state.hand_sizes[rival_seat] * (1 / USUAL_HAND)
    seen.near = nearness(road_ahead(state, rival))
    seen.lead, seen.close_lead = clipped(lead, 20), clipped(lead, 4)
    seen.side[2 + max(-2, min(2, rival.lane - racer.lane))] = 1
    seen.ahead = nearness(gap) * (lead > 0)
    seen.behind = nearness(racer.tail - rival.row - 1) * (lead < 0)
    seen.in_reach = (
        (lead > 0) & (reach > 0) & (not racer.boosted) & (gap < reach + has_free_move(state, seat))
    )
    seen.can_swipe, seen.threatens = would_swipe(state, racer, rival), would_swipe(state, rival, racer)


@rule
def see_police(state: State, seat: int, leader: int, index: int, reach: int, seen: Any) -> None:
    police, racer, rival = state.cars[index], state.cars[seat], state.cars[leader]
    free = road_ahead(state, police)
    seen.present, seen.driven, seen.boosted = 1, state.driven == index, police.boosted
    seen.near = nearness(free)
    meets_leader = (rival.lane == police.lane) & (rival.tail == police.row + 1 + free)
    seen.can_ram = meets_leader & (free < reach) & (not police.boosted) & can_hit(state, police, rival)
    seen.can_swipe[int(rival.lane > police.lane)] = would_swipe(state, police, rival)
    seen.leader_side, seen.own_side = (
        clipped(rival.lane - police.lane, 2),
        clipped(racer.lane - police.lane, 2),
    )
    seen.leader_near = nearness(rival.tail - police.row - 1) * (rival.row >= police.tail)
    seen.own_near = nearness(racer.tail - police.row - 1) * (racer.row >= police.tail)
    seen.lead = clipped(police.row - racer.row, 20)
