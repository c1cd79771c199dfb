"""The relative encoding, worked out from `features`. `relative_layout` says what its numbers mean."""

from typing import Any

from rally_env.compiler.intrinsics import record_at, scratch
from rally_env.compiler.jit import big_rule, noalias, rule
from rally_env.core.relative import Indices
from rally_env.core.state import Observation, State, record
from rally_env.games.machbox import actions
from rally_env.games.machbox import observation as usual
from rally_env.games.machbox import relative_layout as shown
from rally_env.games.machbox.frame import (
    Frame,
    clear_run,
    frame_of,
    free_rows,
    lane_in,
    lane_of,
    own_in,
    police_behind,
    police_in,
    rank_of,
    rival_blocks,
    rival_in,
    row_of,
    rows_behind_leader,
)
from rally_env.games.machbox.layout import LANE_UNIT
from rally_env.games.machbox.observation import clipped
from rally_env.games.machbox.options import MAX_LANES, MAX_LENGTH, MAX_PLAYERS
from rally_env.games.machbox.placing import POLICE_MIN_GAP
from rally_env.games.machbox.state import MAX_POLICE, Kind, Step

MOST_FEATURES = usual.RIVALS_START + (MAX_PLAYERS - 1) * usual.RIVAL_SIZE + MAX_LANES * usual.LANE_SIZE
TABLE, OWN, POLICE, RIVAL = (block.dtype for block in (shown.TABLE, shown.OWN, shown.POLICE, shown.RIVAL))
OWN_LANE, LEADERS_LANE = shown.OWN_LANE.dtype, shown.LEADERS_LANE.dtype
POLICE_SIZE, OWN_LANE_SIZE, LEADERS_LANE_SIZE = (
    block.size for block in (shown.POLICE, shown.OWN_LANE, shown.LEADERS_LANE)
)
OWN_START = shown.TABLE.size
POLICE_START = OWN_START + shown.OWN.size
RIVALS_START = POLICE_START + MAX_POLICE * POLICE_SIZE
OWN_LANES_START = RIVALS_START + shown.RIVALS * usual.RIVAL_SIZE
LEADERS_LANES_START = OWN_LANES_START + shown.WINDOW * OWN_LANE_SIZE
UNMIRRORED = record([("numbers", "f4", (shown.LAYOUT.size,))])


@big_rule
@noalias
def observe(table: State, features: Observation, observation: Observation) -> None:
    frame, seen = frame_of(table, features), scratch(UNMIRRORED).numbers
    see_table(table, features, frame, record_at(seen, 0, TABLE))
    see_own(table, features, frame, seen)
    see_police(features, frame, seen)
    see_rivals(table, features, frame, seen)
    see_windows(table, features, frame, seen)
    if frame.is_mirrored:
        for index in range(len(seen)):
            observation[index] = seen[shown.IMAGE_SOURCES[index]] * shown.IMAGE_SIGNS[index]
    else:
        copy(seen, observation, len(seen))


@big_rule
@noalias
def renumber(table: State, features: Observation, indices: Indices) -> None:
    frame, placing = frame_of(table, features), own_in(features).placing
    for action in range(actions.LANE):
        indices[action] = shown.FIXED_IMAGES[action] if frame.is_mirrored else action
    for rival in range(rival_blocks(table)):
        indices[actions.STEAL + rival] = actions.STEAL + rank_of(table, features, frame, rival)
    for police in range(MAX_POLICE):
        indices[actions.DRIVE + police] = actions.DRIVE + (police != frame.first_police)
    for lane in range(table.lanes):
        nose = (lane + 1) % table.lanes if placing[Kind.CROSSING_RIGHT.value] else lane
        offset = nose - frame.leaders_lane
        indices[actions.LANE + lane] = shown.LEADERS + (-offset if frame.is_mirrored else offset)
    renumber_distances(table, features, frame, indices[actions.LANE + table.lanes :])


@rule
def renumber_distances(table: State, features: Observation, frame: Frame, indices: Indices) -> None:
    """`indices` begin at the distance of 1. Those on the wrong side of 0 spare rows count down from 99."""
    own = own_in(features)
    if own.step[Step.NITRO.value]:
        longest, free = clear_run(table, features, frame), free_rows(features, frame)
        alongside = rows_behind_leader(table, features, frame) - 1
        for distance in range(1, table.length + 1):
            indices[distance - 1] = shown.SPARE + (longest - distance) % MAX_LENGTH
        if 0 < alongside < min(longest, table.length):
            indices[alongside - 1] = shown.ALONGSIDE
        if 0 <= free < table.length:
            indices[free] = shown.HIT
    else:
        is_crossing = own.placing[Kind.CROSSING_LEFT.value] + own.placing[Kind.CROSSING_RIGHT.value] > 0
        is_police = own.placing[Kind.POLICE.value] > 0
        least = POLICE_MIN_GAP if is_police else table.crossing_min_gap if is_crossing else 1
        for distance in range(1, table.length + 1):
            indices[distance - 1] = shown.SPARE + (distance - least) % MAX_LENGTH


@rule
def copy(source: Observation, target: Observation, size: int) -> None:
    for index in range(size):
        target[index] = source[index]


@rule
def to_go(table: State, racer: Any) -> float:
    return clipped(table.length - row_of(table, racer), shown.HORIZON)


@rule
def see_table(table: State, features: Observation, frame: Frame, seen: Any) -> None:
    seen.recovery, seen.crossing_min_gap = table.recovery, (table.crossing_min_gap - 1) / 9
    seen.unseen_rivals, seen.mirrored = (rival_blocks(table) - shown.RIVALS) / 4, frame.is_mirrored
    front = max(row_of(table, own_in(features)), row_of(table, rival_in(features, frame.leader)))
    seen.started, seen.clear_run = clipped(front, shown.RUN_UP), clear_run(table, features, frame) / 9


@rule
def see_own(table: State, features: Observation, frame: Frame, seen: Observation) -> None:
    copy(features, seen[OWN_START:], usual.POLICE_START)
    own = record_at(seen, OWN_START, OWN)
    own.to_go = to_go(table, own_in(features))
    own.edge = clipped(table.lanes - 1 - frame.lane if frame.is_mirrored else frame.lane, LANE_UNIT)


@rule
def see_police(features: Observation, frame: Frame, seen: Observation) -> None:
    for index in range(MAX_POLICE):
        police, start = police_in(features, index), POLICE_START + (index != frame.first_police) * POLICE_SIZE
        if police.present:
            copy(features[usual.POLICE_START + index * usual.POLICE_SIZE :], seen[start:], usual.POLICE_SIZE)
            behind = police_behind(police, rival_in(features, frame.leader))
            record_at(seen, start, POLICE).behind_leader = clipped(behind, 8)


@rule
def see_rivals(table: State, features: Observation, frame: Frame, seen: Observation) -> None:
    for index in range(rival_blocks(table)):
        rival, rank = rival_in(features, index), rank_of(table, features, frame, index)
        if rival.present and rank < shown.RIVALS:
            start = RIVALS_START + rank * usual.RIVAL_SIZE
            copy(features[usual.RIVALS_START + index * usual.RIVAL_SIZE :], seen[start:], usual.RIVAL_SIZE)
            block = record_at(seen, start, RIVAL)
            block.order, block.to_go = 1 / (index + 1), to_go(table, rival)
            block.offset = clipped(lane_of(table, rival) - frame.lane, LANE_UNIT)


@rule
def see_windows(table: State, features: Observation, frame: Frame, seen: Observation) -> None:
    is_rightward = own_in(features).placing[Kind.CROSSING_RIGHT.value] > 0
    for place in range(shown.WINDOW):
        lane = frame.lane + place - shown.AROUND
        if 0 <= lane < table.lanes:
            see_lane(
                table, features, lane, record_at(seen, OWN_LANES_START + place * OWN_LANE_SIZE, OWN_LANE)
            )
        lane = frame.leaders_lane + place - shown.AROUND
        if 0 <= lane < table.lanes:
            block = record_at(seen, LEADERS_LANES_START + place * LEADERS_LANE_SIZE, LEADERS_LANE)
            see_lane(table, features, lane, block)
            given, leftmost = lane_in(table, features, lane), lane - is_rightward
            block.near, block.leader_near = given.near, given.leader_near
            block.chosen = lane_in(table, features, leftmost).chosen if leftmost >= 0 else 0


@rule
def see_lane(table: State, features: Observation, lane: int, seen: Any) -> None:
    """`features` have a crossing car in its leftmost lane, which is the tail of one that heads right."""
    given = lane_in(table, features, lane)
    seen.on_road, seen.stalled = 1, given.stalled
    copy(given.traffic, seen.traffic, Kind.CROSSING_RIGHT)
    arriving = lane_in(table, features, lane - 1).traffic[Kind.CROSSING_RIGHT.value] if lane > 0 else 0
    leaving = given.traffic[Kind.CROSSING_RIGHT.value] if lane == table.lanes - 1 else 0
    seen.traffic[Kind.CROSSING_RIGHT.value] = max(arriving, leaving)
