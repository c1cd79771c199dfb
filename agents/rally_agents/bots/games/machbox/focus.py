"""Showing a network, which knows only the usual road and three rivals, the part of any table that matters.

Only the shipped networks that were trained on `features` need it: that of `machbox_v0`, and those that the
suites pin. It works on observations alone. A *set* of lanes or of rivals is an int with one bit for each.
"""

from typing import Any, NamedTuple

import numpy as np

from rally_agents.bots.networks.mlp import Network
from rally_env.compiler.intrinsics import record_at, scratch
from rally_env.compiler.jit import big_rule, kernel, rule
from rally_env.core.state import Observation, record
from rally_env.games.machbox import actions
from rally_env.games.machbox.layout import LANE_UNIT, MIN_RIVALS
from rally_env.games.machbox.observation import (
    LANE_FIELDS,
    LANE_SIZE,
    OWN_FIELDS,
    RIVAL_FIELDS,
    RIVAL_SIZE,
    RIVALS_START,
    nearness,
)
from rally_env.games.machbox.options import MAX_LANES, MAX_LENGTH, MAX_PLAYERS, MIN_LANES, MIN_LENGTH

UNSEEN = -1
"""Stands for an action that the network was not shown."""
UNSEEN_LOGIT = -1e4
MID_RACE = 20
"""On a long road the leader is shown on this row, until the finish comes within the usual distance."""
COSTS = record([("of", "i8", (MAX_LANES,))])


class Dimensions(NamedTuple):
    """The numbers that the sizes of observations and masks depend on."""

    lanes: int
    length: int
    rivals: int


USUAL = Dimensions(lanes=6, length=50, rivals=MIN_RIVALS)


@rule
def dimensions_for(lanes: int, length: int, players: int) -> Dimensions:
    return Dimensions(lanes, length, max(MIN_RIVALS, players - 1))


@rule
def observation_size(size: Dimensions) -> int:
    return RIVALS_START + size.rivals * RIVAL_SIZE + size.lanes * LANE_SIZE


@rule
def action_count(size: Dimensions) -> int:
    return actions.LANE + size.lanes + size.length


_BY_SIZE = {
    observation_size(size): size
    for lanes in range(MIN_LANES, MAX_LANES + 1)
    for size in (dimensions_for(lanes, 0, players) for players in range(MAX_PLAYERS + 1))
}


def dimensions_with(inputs: int, outputs: int) -> Dimensions | None:
    """The dimensions that give observations and masks of these sizes; None if there are none."""
    size = _BY_SIZE.get(inputs)
    size = size and size._replace(length=outputs - action_count(size))
    return size if size and MIN_LENGTH <= size.length <= MAX_LENGTH else None


def focused_heads(
    network: Network, size: Dimensions, observations: Observation
) -> tuple[np.ndarray, np.ndarray]:
    """`Network.heads`, for a road of any size and any number of rivals."""
    if size == USUAL:
        return network.heads(observations)
    shown = np.zeros((len(observations), network.inputs), np.float32)
    sources = np.empty((len(observations), action_count(size)), np.int8)
    _focus_all(*size, np.ascontiguousarray(observations, np.float32), shown, sources)
    logits, values = network.heads(shown)
    widened = np.where(sources == UNSEEN, np.float32(UNSEEN_LOGIT), np.take_along_axis(logits, sources, 1))
    return widened, value_among(size.rivals, values)


@rule
def value_among(rivals: int, value: Any) -> Any:
    """The network's value, lowered to allow for the rivals that it was not shown."""
    if rivals == MIN_RIVALS:
        return value
    chance = np.minimum(np.maximum((value * MIN_RIVALS + 1) / (MIN_RIVALS + 1), 0.0), 1.0)
    chance = chance / (chance + (1 - chance) * rivals / MIN_RIVALS)
    return (chance * (rivals + 1) - 1) / rivals


@kernel("machbox-focus")
def _focus_all(
    lanes: int, length: int, rivals: int, observations: Observation, shown: Observation, sources: np.ndarray
) -> None:
    for row in range(len(observations)):
        focus(Dimensions(lanes, length, rivals), observations[row], shown[row], sources[row])


@big_rule
def focus(size: Dimensions, seen: Observation, shown: Observation, sources: np.ndarray) -> None:
    """Write the network's input into `shown`, and in `sources` the network's action for each real one."""
    for action in range(len(sources)):
        distance = action - actions.LANE - size.lanes
        is_steal, is_distance = actions.STEAL <= action < actions.DRIVE, 0 <= distance < USUAL.length
        sources[action] = action if action < actions.LANE and not is_steal else UNSEEN
        if is_distance:
            sources[action] = actions.LANE + USUAL.lanes + distance
    copy(seen, 0, shown, 0, RIVALS_START)
    show_rivals(rivals_that_matter(size, seen), seen, shown, sources)
    show_lanes(size, lanes_that_matter(size, seen), seen, shown, sources)
    show_rows(size, shown)


@rule
def racer_at(observation: Observation, rival: int) -> Any:
    return record_at(observation, RIVALS_START + rival * RIVAL_SIZE, RIVAL_FIELDS)


@rule
def lane_start(size: Dimensions, lane: int) -> int:
    return RIVALS_START + size.rivals * RIVAL_SIZE + lane * LANE_SIZE


@rule
def copy(source: Observation, start: int, target: Observation, place: int, size: int) -> None:
    for index in range(size):
        target[place + index] = source[start + index]


@rule
def count_below(members: int, limit: int) -> int:
    count = 0
    for member in range(min(limit, MAX_LANES)):
        count += members >> member & 1
    return count


@big_rule
def cheapest(costs: Any, count: int, most: int) -> int:
    """The set of the `most` lowest among the first `count` costs."""
    members = 0
    for one in range(count):
        rank = 0
        for other in range(count):
            rank += (costs.of[other] < costs.of[one]) | ((costs.of[other] == costs.of[one]) & (other < one))
        members |= int(rank < most) << one
    return members


@rule
def rivals_that_matter(size: Dimensions, seen: Observation) -> int:
    """The set of rivals to show: the leader, and those nearest the observer."""
    own, costs, leader = record_at(seen, 0, OWN_FIELDS), scratch(COSTS), 0
    for index in range(size.rivals):
        rival = racer_at(seen, index)
        rows, lanes = abs(rival.row - own.row) * size.length, abs(rival.lane - own.lane) * LANE_UNIT
        costs.of[index] = int(rows + 2 * lanes + 0.5)
        leader = index if rival.row > racer_at(seen, leader).row else leader
    costs.of[leader] = -1
    return cheapest(costs, size.rivals, USUAL.rivals)


@rule
def lanes_that_matter(size: Dimensions, seen: Observation) -> int:
    """The set of lanes to show: the one chosen for a new car, and those nearest the observer or the
    leader."""
    own, costs, leaders = int(record_at(seen, 0, OWN_FIELDS).lane * LANE_UNIT), scratch(COSTS), 0
    for lane in range(size.lanes):
        leaders = lane if record_at(seen, lane_start(size, lane), LANE_FIELDS).leader else leaders
    for lane in range(size.lanes):
        is_chosen = record_at(seen, lane_start(size, lane), LANE_FIELDS).chosen > 0
        costs.of[lane] = 0 if is_chosen else min(2 * abs(lane - own), 2 * abs(lane - leaders) + 1)
    return cheapest(costs, size.lanes, USUAL.lanes)


@rule
def show_rivals(rivals: int, seen: Observation, shown: Observation, sources: np.ndarray) -> None:
    for rival in range(MAX_PLAYERS - 1):
        if rivals >> rival & 1:
            place = count_below(rivals, rival)
            copy(
                seen, RIVALS_START + rival * RIVAL_SIZE, shown, RIVALS_START + place * RIVAL_SIZE, RIVAL_SIZE
            )
            sources[actions.STEAL + rival] = actions.STEAL + place


@rule
def show_lanes(
    size: Dimensions, lanes: int, seen: Observation, shown: Observation, sources: np.ndarray
) -> None:
    """Copy in the chosen lanes. A narrow road is put at the observer's edge, and padded with blocked
    lanes."""
    own = record_at(shown, 0, OWN_FIELDS)
    first = max(USUAL.lanes - size.lanes, 0) * (2 * own.lane * LANE_UNIT >= size.lanes)
    for place in range(USUAL.lanes):
        blocked = record_at(shown, lane_start(USUAL, place), LANE_FIELDS)
        blocked.near = blocked.leader_near = 1
    for lane in range(size.lanes):
        if lanes >> lane & 1:
            place = first + count_below(lanes, lane)
            copy(seen, lane_start(size, lane), shown, lane_start(USUAL, place), LANE_SIZE)
            sources[actions.LANE + lane] = actions.LANE + place
    own.lane = lane_shown(own.lane, lanes, first)
    for index in range(USUAL.rivals):
        rival = racer_at(shown, index)
        rival.lane = lane_shown(rival.lane, lanes, first) * rival.present


@rule
def lane_shown(lane: float, lanes: int, first: int) -> float:
    return min(first + count_below(lanes, int(lane * LANE_UNIT)), USUAL.lanes - 1) / LANE_UNIT


@rule
def show_rows(size: Dimensions, shown: Observation) -> None:
    """Shift all racers alike, so that the leader's distance to the finish is true wherever it can be."""
    own = record_at(shown, 0, OWN_FIELDS)
    front = own.row
    for index in range(USUAL.rivals):
        front = max(front, racer_at(shown, index).row)
    leading_row = int(front * size.length + 0.5)
    shift = max(USUAL.length - size.length, min(MID_RACE - leading_row, 0))
    shift_racer(size, own, shift)
    for index in range(USUAL.rivals):
        if racer_at(shown, index).present:
            shift_racer(size, racer_at(shown, index), shift)


@rule
def shift_racer(size: Dimensions, racer: Any, shift: int) -> None:
    row = max(int(racer.row * size.length + 0.5) + shift, 0)
    racer.row, racer.finish = row / USUAL.length, nearness(USUAL.length - row - 1)
