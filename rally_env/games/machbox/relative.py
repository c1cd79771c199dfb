"""The relative observation and actions. `relative_layout` says what their numbers mean."""

from typing import Any

from rally_env.compiler.intrinsics import record_at, scratch
from rally_env.compiler.jit import big_rule, noalias, rule
from rally_env.core.relative import Indices
from rally_env.core.state import Observation, State, record, seat_after
from rally_env.games.machbox import actions
from rally_env.games.machbox import observation as usual
from rally_env.games.machbox import relative_layout as shown
from rally_env.games.machbox.frame import (
    Frame,
    clear_run,
    frame_of,
    free_ahead,
    police_behind,
    rank_of,
    rows_behind_leader,
)
from rally_env.games.machbox.layout import LANE_UNIT, MIN_RIVALS
from rally_env.games.machbox.observation import clipped
from rally_env.games.machbox.options import MAX_LANES, MAX_LENGTH
from rally_env.games.machbox.placing import POLICE_MIN_GAP
from rally_env.games.machbox.state import MAX_POLICE, Kind, Step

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
ALL_LANES = record([("numbers", "f4", (MAX_LANES * usual.LANE_SIZE,))])


@big_rule
@noalias
def observe(state: State, seat: int, observation: Observation) -> None:
    frame, reach = frame_of(state, seat), usual.reach_of(state, seat)
    seen, lanes, roads = scratch(UNMIRRORED).numbers, scratch(ALL_LANES).numbers, scratch(usual.ROADS)
    usual.see_lanes(state, state.cars[seat], state.cars[frame.leader], roads, lanes, 0)
    see_table(state, frame, record_at(seen, 0, TABLE))
    see_own(state, frame, reach, roads, seen)
    see_police(state, frame, reach, seen)
    see_rivals(state, frame, reach, seen)
    see_windows(state, frame, lanes, seen)
    if frame.is_mirrored:
        for index in range(len(seen)):
            observation[index] = seen[shown.IMAGE_SOURCES[index]] * shown.IMAGE_SIGNS[index]
    else:
        for index in range(len(seen)):
            observation[index] = seen[index]


@big_rule
@noalias
def renumber(state: State, indices: Indices) -> None:
    frame = frame_of(state, state.to_move)
    for action in range(actions.LANE):
        indices[action] = shown.FIXED_IMAGES[action] if frame.is_mirrored else action
    for places in range(1, state.players):
        indices[actions.STEAL + places - 1] = actions.STEAL + rank_of(state, frame, places)
    for police in range(MAX_POLICE):
        indices[actions.DRIVE + police] = actions.DRIVE + (police != frame.first_police)
    for lane in range(state.lanes):
        nose = (lane + 1) % state.lanes if is_placing(state, Kind.CROSSING_RIGHT) else lane
        offset = nose - state.cars[frame.leader].lane
        indices[actions.LANE + lane] = shown.LEADERS + (-offset if frame.is_mirrored else offset)
    renumber_distances(state, frame, indices[actions.LANE + state.lanes :])


@rule
def renumber_distances(state: State, frame: Frame, indices: Indices) -> None:
    """`indices` begin at the distance of 1. Those on the wrong side of 0 spare rows count down from 99."""
    if state.step == Step.NITRO:
        longest, free = clear_run(state, frame), free_ahead(state, frame)
        alongside = rows_behind_leader(state, frame) - 1
        for distance in range(1, state.length + 1):
            indices[distance - 1] = shown.SPARE + wrapped(longest - distance)
        if 0 < alongside < min(longest, state.length):
            indices[alongside - 1] = shown.ALONGSIDE
        if 0 <= free < state.length:
            indices[free] = shown.HIT
    else:
        is_crossing = is_placing(state, Kind.CROSSING_LEFT) or is_placing(state, Kind.CROSSING_RIGHT)
        least = (
            POLICE_MIN_GAP if is_placing(state, Kind.POLICE) else state.crossing_min_gap if is_crossing else 1
        )
        for distance in range(1, state.length + 1):
            indices[distance - 1] = shown.SPARE + wrapped(distance - least)


@rule
def wrapped(spare: int) -> int:
    return spare + MAX_LENGTH * (spare < 0)


@rule
def is_placing(state: State, kind: int) -> bool:
    return (state.placing == kind) & ((state.step == Step.LANE) | (state.step == Step.GAP))


@rule
def to_go(state: State, seat: int) -> float:
    return clipped(state.length - state.cars[seat].row, shown.HORIZON)


@rule
def see_table(state: State, frame: Frame, seen: Any) -> None:
    seen.recovery, seen.crossing_min_gap = state.recovery, (state.crossing_min_gap - 1) / 9
    seen.unseen_rivals, seen.mirrored = max(0, state.players - 1 - MIN_RIVALS) / 4, frame.is_mirrored
    front = max(state.cars[frame.seat].row, state.cars[frame.leader].row)
    seen.started, seen.clear_run = clipped(front, shown.RUN_UP), clear_run(state, frame) / 9


@rule
def see_own(state: State, frame: Frame, reach: int, roads: Any, seen: Observation) -> None:
    usual.see_own(state, frame.seat, reach, roads, record_at(seen, OWN_START, usual.OWN_FIELDS))
    own, lane = record_at(seen, OWN_START, OWN), state.cars[frame.seat].lane
    own.to_go = to_go(state, frame.seat)
    own.edge = clipped(state.lanes - 1 - lane if frame.is_mirrored else lane, LANE_UNIT)


@rule
def see_police(state: State, frame: Frame, reach: int, seen: Observation) -> None:
    for index in range(state.players, state.first_traffic):
        police = record_at(
            seen, POLICE_START + (index - state.players != frame.first_police) * POLICE_SIZE, POLICE
        )
        usual.see_police(state, frame.seat, frame.leader, index, reach, police)
        police.behind_leader = clipped(police_behind(state, frame, state.cars[index]), 8)


@rule
def see_rivals(state: State, frame: Frame, reach: int, seen: Observation) -> None:
    for places in range(1, state.players):
        rank, seat = rank_of(state, frame, places), seat_after(state, frame.seat, places)
        if rank < shown.RIVALS:
            start = RIVALS_START + rank * usual.RIVAL_SIZE
            usual.see_rival(state, frame.seat, seat, reach, record_at(seen, start, usual.RIVAL_FIELDS))
            rival = record_at(seen, start, RIVAL)
            rival.order, rival.to_go = 1 / places, to_go(state, seat)
            rival.offset = clipped(state.cars[seat].lane - state.cars[frame.seat].lane, LANE_UNIT)


@rule
def see_windows(state: State, frame: Frame, lanes: Observation, seen: Observation) -> None:
    """Pick the lanes round the observer and round the leader out of all `lanes`."""
    for place in range(shown.WINDOW):
        lane = state.cars[frame.seat].lane + place - shown.AROUND
        if 0 <= lane < state.lanes:
            see_lane(state, lanes, lane, record_at(seen, OWN_LANES_START + place * OWN_LANE_SIZE, OWN_LANE))
        lane = state.cars[frame.leader].lane + place - shown.AROUND
        if 0 <= lane < state.lanes:
            block = record_at(seen, LEADERS_LANES_START + place * LEADERS_LANE_SIZE, LEADERS_LANE)
            see_lane(state, lanes, lane, block)
            given, leftmost = lane_in(lanes, lane), lane - is_placing(state, Kind.CROSSING_RIGHT)
            block.near, block.leader_near = given.near, given.leader_near
            block.chosen = lane_in(lanes, leftmost).chosen if leftmost >= 0 else 0


@rule
def see_lane(state: State, lanes: Observation, lane: int, seen: Any) -> None:
    """`lanes` have a crossing car in its leftmost lane, which is the tail of one that heads right."""
    given = lane_in(lanes, lane)
    seen.on_road, seen.stalled = 1, given.stalled
    for kind in range(Kind.CROSSING_RIGHT.value):
        seen.traffic[kind] = given.traffic[kind]
    arriving = lane_in(lanes, lane - 1).traffic[Kind.CROSSING_RIGHT.value] if lane > 0 else 0
    leaving = given.traffic[Kind.CROSSING_RIGHT.value] if lane == state.lanes - 1 else 0
    seen.traffic[Kind.CROSSING_RIGHT.value] = max(arriving, leaving)


@rule
def lane_in(lanes: Observation, lane: int) -> Any:
    return record_at(lanes, lane * usual.LANE_SIZE, usual.LANE_FIELDS)
