"""What a seat sees, written into the blocks of `layout`. Of hidden cards it reads only the counts."""

from typing import Any

import numpy as np

from rally_env.compiled import rule
from rally_env.games.machbox.cards import nitro_product, steering_count
from rally_env.games.machbox.driving import can_hit, sand_on_road
from rally_env.games.machbox.layout import LANE, LANE_UNIT, MIN_RIVALS, NEARNESS_ROWS, OWN, POLICE, RIVAL
from rally_env.games.machbox.road import OPEN_ROAD, Car, road_ahead
from rally_env.games.machbox.state import CARD_KINDS, HAND_SIZE, MAX_POLICE, PACK_SIZE, Kind, Step
from rally_env.games.machbox.traffic import heading
from rally_env.state import Observation, State, seat_after

OWN_FIELDS, POLICE_FIELDS, RIVAL_FIELDS, LANE_FIELDS = OWN.dtype, POLICE.dtype, RIVAL.dtype, LANE.dtype
POLICE_START = OWN.size
RIVALS_START = POLICE_START + MAX_POLICE * POLICE.size
RIVAL_SIZE = RIVAL.size
NEARNESS = np.append(NEARNESS_ROWS / (NEARNESS_ROWS + np.arange(OPEN_ROAD)), 0).astype(np.float32)


@rule
def observe(state: State, seat: int, observation: Observation) -> None:
    lanes_start = RIVALS_START + max(MIN_RIVALS, state.players - 1) * RIVAL_SIZE
    own = observation[:POLICE_START].view(OWN_FIELDS)[0]
    police = observation[POLICE_START:RIVALS_START].view(POLICE_FIELDS)
    rivals = observation[RIVALS_START:lanes_start].view(RIVAL_FIELDS)
    lanes = observation[lanes_start:].view(LANE_FIELDS)

    leader, reach = leading_rival(state, seat), reach_of(state, seat)
    see_racer(state, state.cars[seat], own)
    see_turn(state, seat, own)
    see_cards(state, seat, reach, own)
    see_lanes(state, seat, leader, lanes)
    see_around(state, state.cars[seat], reach, lanes, own)
    for places in range(1, state.players):
        see_rival(state, seat, seat_after(state, seat, places), reach, rivals[places - 1])
    for index in range(state.players, state.first_traffic):
        see_police(state, seat, leader, index, reach, police[index - state.players])


@rule
def nearness(free_rows: int) -> float:
    return NEARNESS[max(free_rows, 0)]


@rule
def clipped(amount: int, unit: int) -> float:
    return max(-unit, min(unit, amount)) * (1 / unit)


@rule
def in_nines(rows: float) -> float:
    return min(rows * (1 / 9), 3.0)


@rule
def leading_rival(state: State, seat: int) -> int:
    leader = seat_after(state, seat, 1)
    for places in range(2, state.players):
        rival = seat_after(state, seat, places)
        leader = rival if state.cars[rival].row > state.cars[leader].row else leader
    return leader


@rule
def reach_of(state: State, seat: int) -> int:
    in_hand, in_run = nitro_product(state.hands[seat]), state.nitro * (seat == state.to_move)
    return max(in_hand * in_run, in_hand, in_run)


@rule
def has_free_move(state: State, seat: int) -> bool:
    return (seat != state.to_move) | (not state.forward_used)


@rule
def would_swipe(car: Car, target: Car) -> bool:
    """Whether a turn or drift toward `target` would hit it."""
    beside = (abs(target.lane - car.lane) == 1) & (target.tail <= car.row + 1) & (car.tail <= target.row)
    return beside & can_hit(car, target)


@rule
def see_racer(state: State, racer: Car, seen: Any) -> None:
    seen.row = racer.row / state.length
    seen.finish = nearness(state.length - racer.row - 1)
    seen.lane = racer.lane / LANE_UNIT
    seen.rows = (racer.row - racer.tail + 1) * (1 / 6)
    seen.stalled = racer.stalled
    seen.sand = racer.sand


@rule
def see_turn(state: State, seat: int, own: Any) -> None:
    own.to_move = seat == state.to_move
    own.step[state.step] = 1
    own.forward_used = state.forward_used
    own.boosted = state.cars[state.to_move].boosted
    own.nitro = in_nines(state.nitro)
    own.placing[state.placing] = (state.step == Step.LANE) | (state.step == Step.GAP)
    own.sand_owed = state.sand_owed
    own.road_sand = min(sand_on_road(state), 4)
    own.clock = state.turn / state.max_turns


@rule
def see_cards(state: State, seat: int, reach: int, own: Any) -> None:
    racer = state.cars[seat]
    for card in range(CARD_KINDS):
        own.hand[card] = state.hands[seat, card]
        own.discards[card] = state.discarded[card] * np.float32(1 / 4)
    own.deck = state.deck_size * (1 / PACK_SIZE)
    own.reach = in_nines(reach)
    own.can_finish = racer.row + has_free_move(state, seat) + reach * (not racer.boosted) >= state.length
    own.steers = np.floor(steering_count(state.hands[seat]) / (1 + sand_on_road(state))) / 2


@rule
def see_lanes(state: State, seat: int, leader: int, lanes: np.ndarray) -> None:
    racer, rival = state.cars[seat], state.cars[leader]
    lanes[racer.lane].own = 1
    lanes[rival.lane].leader = 1
    lanes[state.placing_lane].chosen = state.step == Step.GAP
    for index in range(state.car_count):
        car = state.cars[index]
        near = nearness(car.tail - racer.row - 1) * ((index != seat) & (car.row >= racer.tail))
        leader_near = nearness(car.tail - rival.row - 1) * ((index != leader) & (car.row >= rival.tail))
        for number in range(max(car.lane, 0), min(car.last_lane + 1, state.lanes)):
            lane = lanes[number]
            lane.leader_near = max(lane.leader_near, leader_near)
            if near > lane.near:
                lane.near, lane.stalled = near, car.stalled
                lane.oncoming, lane.crossing = near * (car.kind == Kind.ONCOMING), near * heading(car)[0]


@rule
def see_around(state: State, racer: Car, reach: int, lanes: np.ndarray, own: Any) -> None:
    for index in range(len(own.near)):
        lane = racer.lane + index - len(own.near) // 2
        near = lanes[lane].near if 0 <= lane < state.lanes else 1.0
        own.near[index] = near
        own.run[index] = in_nines(min(NEARNESS_ROWS / near - NEARNESS_ROWS, reach * (not racer.boosted)))


@rule
def see_rival(state: State, seat: int, rival_seat: int, reach: int, seen: Any) -> None:
    racer, rival = state.cars[seat], state.cars[rival_seat]
    lead, gap = rival.row - racer.row, rival.tail - racer.row - 1
    see_racer(state, rival, seen)
    seen.present = 1
    seen.cards = state.hand_sizes[rival_seat] * (1 / HAND_SIZE)
    seen.near = nearness(road_ahead(state, rival_seat)[0])
    seen.lead, seen.close_lead = clipped(lead, 20), clipped(lead, 4)
    seen.side[2 + max(-2, min(2, rival.lane - racer.lane))] = 1
    seen.ahead = nearness(gap) * (lead > 0)
    seen.behind = nearness(racer.tail - rival.row - 1) * (lead < 0)
    seen.in_reach = (
        (lead > 0) & (reach > 0) & (not racer.boosted) & (gap < reach + has_free_move(state, seat))
    )
    seen.can_swipe, seen.threatens = would_swipe(racer, rival), would_swipe(rival, racer)


@rule
def see_police(state: State, seat: int, leader: int, index: int, reach: int, seen: Any) -> None:
    police, racer, rival = state.cars[index], state.cars[seat], state.cars[leader]
    free, blocker = road_ahead(state, index)
    seen.present, seen.driven, seen.boosted = 1, state.driven == index, police.boosted
    seen.near = nearness(free)
    seen.can_ram = (blocker != seat) & (0 <= blocker < state.players) & (free < reach) & (not police.boosted)
    seen.can_swipe[int(rival.lane > police.lane)] = would_swipe(police, rival)
    seen.leader_side, seen.own_side = (
        clipped(rival.lane - police.lane, 2),
        clipped(racer.lane - police.lane, 2),
    )
    seen.leader_near = nearness(rival.tail - police.row - 1) * (rival.row >= police.tail)
    seen.own_near = nearness(racer.tail - police.row - 1) * (racer.row >= police.tail)
    seen.lead = clipped(police.row - racer.row, 20)
