"""The `raw` and `planes` observations: all that a seat knows of the table, with nothing worked out."""

from typing import Any

import numpy as np

from rally_env.compiler.intrinsics import record_at, scratch
from rally_env.compiler.nonnegative import big_rule, rule
from rally_env.core.layout import Block, Feature, Layout
from rally_env.core.state import Observation, State, record
from rally_env.games.machbox.cards import nitro_runs
from rally_env.games.machbox.layout import LANE_UNIT, MIN_RIVALS, widened
from rally_env.games.machbox.options import MAX_LENGTH, MAX_PLAYERS, USUAL_HAND, AnyOptions
from rally_env.games.machbox.state import CARD_KINDS, MAX_POLICE, MAX_TRAFFIC, Kind, Step

BEHIND_START = 5
"""Rows that the longest car reaches back from row 0."""

TURN = Block(
    "turn",
    Feature("seat", "the observer's seat / 8"),
    Feature("mover", "seats from the observer on to the mover / 8"),
    Feature("clock", "turns so far / the turn of the cut-off"),
    Feature("step", "one of: " + ", ".join(step.name.lower() for step in Step), len(Step)),
    Feature("forward_used", "the mover has made its free move"),
    Feature("nitro", "the open run's product / 9", high=18),
    Feature("placing", "one of: oncoming, crossing left, crossing right, police", 4),
    Feature("placing_lane", "the new car's lane / 4, once it is chosen", high=2.75),
    Feature("sand_owed", "steering cards still to pay", high=4),
    Feature("hand", "how many of each card, in card order", CARD_KINDS, high=4),
    Feature("discards", "how many of each card / 4", CARD_KINDS),
    Feature("length", "the option / 100"),
    Feature("crossing_min_gap", "the option / 10"),
    Feature("recovery", "the option"),
)
CAR = Block(
    "car",
    Feature("kind", "one of: " + ", ".join(kind.name.lower().replace("_", " ") for kind in Kind), len(Kind)),
    Feature("own", "it is the observer's racer"),
    Feature("order", "a racer's seats after the observer, or how many cars of its sort are older, / 12"),
    Feature("driven", "steering and nitro move it now"),
    Feature("stalled", "will miss its next turn or move"),
    Feature("recovering", "cannot be hit"),
    Feature("boosted", "has had its run"),
    Feature("sand", "a racer's sands on the road", high=4),
    Feature("cards", "a racer's cards in hand / 5"),
)
PLACE = Block("place", Feature("row", "row / length"), Feature("rows", "the car's length / 6"))

TURN_FIELDS, CAR_FIELDS, PLACE_FIELDS = TURN.dtype, CAR.dtype, PLACE.dtype
TURN_SIZE, CAR_SIZE, PLACE_SIZE = TURN.size, CAR.size, PLACE.size
TURN_NUMBERS, CAR_NUMBERS = (record([("numbers", "f4", (size,))]) for size in (TURN_SIZE, CAR_SIZE))


def raw_layout(options: AnyOptions) -> Layout:
    lanes = Feature("lanes", "1 in each lane that it covers", options.lanes)
    cars = max(1 + MIN_RIVALS, options.players) + MAX_POLICE + MAX_TRAFFIC
    return _widened(Layout(((TURN, 1), (Block("car", *CAR.features, *PLACE.features, lanes), cars))), options)


def planes_layout(options: AnyOptions) -> Layout:
    plane = BEHIND_START + options.length + 1, options.lanes
    return _widened(Layout(((TURN, 1), (CAR, 1)), plane), options)


def _widened(usual: Layout, options: AnyOptions) -> Layout:
    return widened(usual, options, nitro=max(nitro_runs(options)) / 9)


@big_rule
def observe_raw(state: State, seat: int, observation: Observation) -> None:
    """Racers from the observer on, then police and then traffic, each sort in slots of its own."""
    see_turn(state, seat, record_at(observation, 0, TURN_FIELDS))
    racers = max(1 + MIN_RIVALS, state.players)
    for index in range(state.car_count):
        car = state.cars[index]
        slot = order_of(state, seat, index) + racers * (index >= state.players)
        slot += MAX_POLICE * (index >= state.first_traffic)
        start = TURN_SIZE + slot * (CAR_SIZE + PLACE_SIZE + state.lanes)
        see_car(state, seat, index, record_at(observation, start, CAR_FIELDS))
        place = record_at(observation, start + CAR_SIZE, PLACE_FIELDS)
        place.row, place.rows = car.row / state.length, (car.row - car.tail + 1) / 6
        for lane in range(max(car.lane, 0), min(car.last_lane + 1, state.lanes)):
            observation[start + CAR_SIZE + PLACE_SIZE + lane] = 1


@big_rule
def observe_planes(state: State, seat: int, observation: Observation) -> None:
    """The turn fills whole planes, and a car the fields that it covers."""
    fields, turn = (BEHIND_START + state.length + 1) * state.lanes, scratch(TURN_NUMBERS).numbers
    see_turn(state, seat, record_at(turn, 0, TURN_FIELDS))
    for channel in range(TURN_SIZE):
        if turn[channel]:
            observation[channel * fields : (channel + 1) * fields] = turn[channel]
    for index in range(state.car_count):
        car, seen = state.cars[index], scratch(CAR_NUMBERS).numbers
        see_car(state, seat, index, record_at(seen, 0, CAR_FIELDS))
        for row in range(BEHIND_START + car.tail, BEHIND_START + car.row + 1):
            for lane in range(max(car.lane, 0), min(car.last_lane + 1, state.lanes)):
                for channel in range(CAR_SIZE):
                    observation[(TURN_SIZE + channel) * fields + row * state.lanes + lane] = seen[channel]


@rule
def see_turn(state: State, seat: int, seen: Any) -> None:
    seen.seat, seen.mover = seat / MAX_PLAYERS, order_of(state, seat, state.to_move) / MAX_PLAYERS
    seen.clock, seen.step[state.step] = state.turn / state.max_turns, 1
    seen.forward_used, seen.nitro, seen.sand_owed = state.forward_used, state.nitro / 9, state.sand_owed
    seen.placing[state.placing] = (state.step == Step.LANE) | (state.step == Step.GAP)
    seen.placing_lane = state.placing_lane / LANE_UNIT
    for card in range(CARD_KINDS):
        seen.hand[card], seen.discards[card] = (
            state.hands[seat, card],
            state.discarded[card] * np.float32(1 / 4),
        )
    seen.length, seen.crossing_min_gap = state.length / MAX_LENGTH, state.crossing_min_gap / 10
    seen.recovery = state.recovery


@rule
def see_car(state: State, seat: int, index: int, seen: Any) -> None:
    car = state.cars[index]
    seen.kind[car.kind], seen.own, seen.driven = 1, index == seat, index == state.driven
    seen.order = order_of(state, seat, index) * (1 / MAX_TRAFFIC)
    seen.stalled, seen.recovering, seen.boosted = car.stalled, car.recovering, car.boosted
    if index < state.players:
        seen.sand, seen.cards = car.sand, state.hand_sizes[index] * (1 / USUAL_HAND)


@rule
def order_of(state: State, seat: int, index: int) -> int:
    if index < state.players:
        return index - seat + state.players * (index < seat)
    return index - (state.players if index < state.first_traffic else state.first_traffic)
