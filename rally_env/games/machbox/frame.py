"""Reading back from `features` what the relative encoding is relative to, in whole lanes and rows.

A `table` is a state of which only the options are read.
"""

from typing import Any, NamedTuple

from rally_env.compiler.intrinsics import record_at
from rally_env.compiler.jit import rule
from rally_env.core.state import Observation, State
from rally_env.games.machbox import observation as usual
from rally_env.games.machbox.layout import LANE_UNIT, MIN_RIVALS, NEARNESS_ROWS
from rally_env.games.machbox.options import MAX_PLAYERS

FAR = 1000
"""More rows than any road has."""


class Frame(NamedTuple):
    """What a position is shown relative to."""

    lane: int
    leader: int  # its place among the rivals of `features`
    leaders_lane: int
    first_police: int
    is_mirrored: bool


@rule
def frame_of(table: State, features: Observation) -> Frame:
    leader = 0
    for rival in range(1, rival_blocks(table)):
        leader = rival if rival_in(features, rival).row > rival_in(features, leader).row else leader
    lane, leaders_lane = lane_of(table, own_in(features)), lane_of(table, rival_in(features, leader))
    is_mirrored = leaders_lane < lane or (leaders_lane == lane and 2 * lane >= table.lanes)
    first_police = int(urgency(police_in(features, 1)) > urgency(police_in(features, 0)))
    return Frame(lane, leader, leaders_lane, first_police, is_mirrored)


@rule
def own_in(features: Observation) -> Any:
    return record_at(features, 0, usual.OWN_FIELDS)


@rule
def police_in(features: Observation, index: int) -> Any:
    return record_at(features, usual.POLICE_START + index * usual.POLICE_SIZE, usual.POLICE_FIELDS)


@rule
def rival_in(features: Observation, index: int) -> Any:
    return record_at(features, usual.RIVALS_START + index * usual.RIVAL_SIZE, usual.RIVAL_FIELDS)


@rule
def lane_in(table: State, features: Observation, lane: int) -> Any:
    start = usual.RIVALS_START + rival_blocks(table) * usual.RIVAL_SIZE
    return record_at(features, start + lane * usual.LANE_SIZE, usual.LANE_FIELDS)


@rule
def rival_blocks(table: State) -> int:
    return max(MIN_RIVALS, table.players - 1)


@rule
def whole(number: float) -> int:
    """Round a number that should be whole. Any other, even NaN, gives one from -FAR to FAR."""
    return int(min(number, FAR) + (FAR + 0.5)) - FAR if number > -FAR else -FAR


@rule
def lane_of(table: State, racer: Any) -> int:
    return max(0, min(whole(racer.lane * LANE_UNIT), table.lanes - 1))


@rule
def row_of(table: State, racer: Any) -> int:
    return whole(racer.row * table.length)


@rule
def rows_at(nearness: float) -> int:
    return whole(NEARNESS_ROWS / max(nearness, NEARNESS_ROWS / FAR)) - NEARNESS_ROWS


@rule
def urgency(police: Any) -> float:
    return police.present + 2 * police.driven + police.leader_near


@rule
def remoteness(table: State, features: Observation, frame: Frame, index: int) -> int:
    """The key by which rivals are ordered. No two have the same."""
    own, rival = own_in(features), rival_in(features, index)
    away = abs(row_of(table, rival) - row_of(table, own)) + 2 * abs(lane_of(table, rival) - frame.lane)
    return -1 if index == frame.leader else (away if rival.present else FAR) * MAX_PLAYERS + index


@rule
def rank_of(table: State, features: Observation, frame: Frame, index: int) -> int:
    if not rival_in(features, 1).present:  # a short cut for two seats
        return index
    rank, key = 0, remoteness(table, features, frame, index)
    for other in range(rival_blocks(table)):
        rank += remoteness(table, features, frame, other) < key
    return rank


@rule
def police_behind(police: Any, leader: Any) -> int:
    """Rows from a police car's nose to the leader's. `lead` is clipped, so it serves only close by."""
    if 0 < police.leader_near < 1:
        return rows_at(police.leader_near) + whole(leader.rows * 6)
    return whole((leader.lead - police.lead) * 20)


@rule
def rows_behind_leader(table: State, features: Observation, frame: Frame) -> int:
    """From the driven car's nose to the leader's."""
    police, leader = police_in(features, frame.first_police), rival_in(features, frame.leader)
    if police.driven:
        return police_behind(police, leader)
    return row_of(table, leader) - row_of(table, own_in(features))


@rule
def free_rows(features: Observation, frame: Frame) -> int:
    """Ahead of the driven car."""
    police = police_in(features, frame.first_police)
    return rows_at(police.near if police.driven else own_in(features).near[usual.AROUND])


@rule
def clear_run(table: State, features: Observation, frame: Frame) -> int:
    leaders_way = table.length - row_of(table, rival_in(features, frame.leader))
    to_finish = leaders_way + rows_behind_leader(table, features, frame)
    return max(0, min(whole(own_in(features).nitro * 9), free_rows(features, frame), to_finish))
