"""`frame` and `relative` in array operations, from which the ONNX export makes its graph.

The export checks the one against the other. All arrays are float32, of rows × blocks × numbers.
"""

from typing import Any

import numpy as np

from rally_env.core.blocks import Array, Blocks, joined, split
from rally_env.games.machbox import actions
from rally_env.games.machbox import relative_layout as shown
from rally_env.games.machbox.frame import FAR
from rally_env.games.machbox.layout import LANE_UNIT, MIN_RIVALS, NEARNESS_ROWS, layout
from rally_env.games.machbox.options import MAX_LENGTH, AnyOptions
from rally_env.games.machbox.placing import POLICE_MIN_GAP
from rally_env.games.machbox.state import MAX_POLICE, Kind, Step


def in_arrays(xp: Any, options: AnyOptions, features: Array) -> tuple[Array, Array]:
    frame = ArrayFrame(xp, options, features)
    return frame.observations(), xp.astype(frame.indices(), xp.int64)


class ArrayFrame:
    def __init__(self, xp: Any, options: AnyOptions, features: Array) -> None:
        self.xp, self.options = xp, options
        own, police, rivals, self.lanes = split(xp, layout(options), features)
        self.own, rivals = (
            racers.changed(row=xp.round(racers.row * options.length), lane=xp.round(racers.lane * LANE_UNIT))
            for racers in (own, rivals)
        )
        self.ones = 0 * own.row + 1
        self.rivals, self.rival_ranks = self._ranked(rivals)
        self.leader = self.rivals.picked(xp, self._numbers([[[1, 0, 0]]]))
        lane, leaders_lane = self.own.lane, self.leader.lane
        self.is_mirrored = (leaders_lane < lane) | ((leaders_lane == lane) & (2 * lane >= options.lanes))
        self.police_ranks = self._ranks(
            -(police.present + 2 * police.driven + police.leader_near), MAX_POLICE
        )
        self.police = police.picked(xp, self._selection(self._column(MAX_POLICE), self.police_ranks))
        self.police_behind = xp.where(
            (self.police.leader_near > 0) & (self.police.leader_near < 1),
            self._rows_at(self.police.leader_near) + xp.round(self.leader.rows * 6),
            xp.round((self.leader.lead - self.police.lead) * 20),
        )
        is_police = self.police.driven[:, :1, :] > 0
        self.behind = xp.where(is_police, self.police_behind[:, :1, :], self.leader.row - self.own.row)
        self.free = self._rows_at(
            xp.where(is_police, self.police.near[:, :1, :], _at(own.near, shown.AROUND))
        )
        to_finish = options.length - self.leader.row + self.behind
        self.clear_run = xp.clip(
            xp.minimum(xp.minimum(xp.round(own.nitro * 9), self.free), to_finish), 0, FAR
        )

    def observations(self) -> Array:
        xp, options, own, rivals = self.xp, self.options, self.own, self.rivals
        table = Blocks(
            recovery=self.ones * float(options.recovery),
            crossing_min_gap=self.ones * ((options.crossing_min_gap - 1) / 9),
            unseen_rivals=self.ones * (max(0, options.players - 1 - shown.RIVALS) / 4),
            mirrored=self._flag(self.is_mirrored),
            started=self._clipped(xp.maximum(own.row, self.leader.row), shown.RUN_UP),
            clear_run=self.clear_run / 9,
        )
        edge = xp.where(self.is_mirrored, options.lanes - 1 - own.lane, own.lane)
        kinds = [
            table,
            own.changed(to_go=self._to_go(own), edge=self._clipped(edge, LANE_UNIT)),
            self.police.changed(behind_leader=self._clipped(self.police_behind, 8) * self.police.present),
            rivals.changed(
                to_go=self._to_go(rivals) * rivals.present,
                offset=self._clipped(rivals.lane - own.lane, LANE_UNIT) * rivals.present,
            ),
            self._window(own.lane),
            self._window(self.leader.lane),
        ]
        seen, sources = joined(xp, shown.LAYOUT, kinds), xp.asarray(shown.IMAGE_SOURCES.astype(np.int64))
        image = xp.take(seen, sources, axis=1) * self._numbers(shown.IMAGE_SIGNS)
        return xp.where(self.is_mirrored[:, 0, :], image, seen)

    def indices(self) -> Array:
        xp, lanes = self.xp, self.options.lanes
        fixed = xp.where(
            self.is_mirrored, self._numbers(shown.FIXED_IMAGES[:, None]), self._column(actions.LANE)
        )
        is_rightward = _at(self.own.placing, Kind.CROSSING_RIGHT) > 0
        noses = xp.where(
            is_rightward, self._numbers(np.roll(np.arange(lanes), -1)[:, None]), self._column(lanes)
        )
        offsets = noses - self.leader.lane
        runs = [
            fixed[:, : actions.STEAL, :],
            actions.STEAL + self.rival_ranks,
            fixed[:, actions.STEAL + max(MIN_RIVALS, self.options.players - 1) : actions.DRIVE, :],
            actions.DRIVE + self.police_ranks,
            fixed[:, actions.DISCARD :, :],
            shown.LEADERS + xp.where(self.is_mirrored, -offsets, offsets),
            self._distance_indices(),
        ]
        return xp.concat(runs, axis=1)[:, :, 0]

    def _distance_indices(self) -> Array:
        xp, placing, length = self.xp, self.own.placing, self.options.length
        distances, is_run = self._column(length) + 1, _at(self.own.step, Step.NITRO) > 0
        crossing = _at(placing, Kind.CROSSING_LEFT) + _at(placing, Kind.CROSSING_RIGHT)
        least = 1 + _at(placing, Kind.POLICE) * (POLICE_MIN_GAP - 1)
        least = least + crossing * (self.options.crossing_min_gap - 1)
        spare = xp.where(is_run, self.clear_run - distances, distances - least)
        indices = shown.SPARE + spare + MAX_LENGTH * self._flag(spare < 0)
        is_alongside = (
            is_run & (distances == self.behind - 1) & (distances < xp.clip(self.clear_run, 0, length))
        )
        indices = xp.where(is_alongside, self._numbers(shown.ALONGSIDE), indices)
        return xp.where(is_run & (distances == self.free + 1), self._numbers(shown.HIT), indices)

    def _ranked(self, rivals: Blocks) -> tuple[Blocks, Array]:
        """The rivals that are shown, in order, and the rank of each rival."""
        xp, count = self.xp, max(MIN_RIVALS, self.options.players - 1)
        away = xp.abs(rivals.row - self.own.row) + 2 * xp.abs(rivals.lane - self.own.lane)
        away = xp.where(rivals.present > 0, away, self._numbers(FAR))
        ranks = self._ranks(xp.where(self._ranks(-rivals.row, count) == 0, self._numbers(-1), away), count)
        rivals = rivals.changed(order=rivals.present / (self._column(count) + 1))
        return rivals.picked(xp, self._selection(self._column(shown.RIVALS), ranks)), ranks

    def _window(self, middle: Array) -> Blocks:
        xp, count = self.xp, self.options.lanes
        wanted = middle + self._column(shown.WINDOW) - shown.AROUND
        selection, on_left = (
            self._selection(each, self._column(count)[None, ...]) for each in (wanted, wanted - 1)
        )
        left = Blocks(traffic=self.lanes.traffic, chosen=self.lanes.chosen).picked(xp, on_left)
        lanes, on_road = self.lanes.picked(xp, selection), xp.sum(selection, axis=2, keepdims=True)
        arriving = _at(left.traffic, Kind.CROSSING_RIGHT) * on_road
        leaving = _at(lanes.traffic, Kind.CROSSING_RIGHT) * self._flag(wanted == count - 1)
        is_rightward = _at(self.own.placing, Kind.CROSSING_RIGHT) > 0
        return lanes.changed(
            on_road=on_road,
            traffic=xp.concat(
                [lanes.traffic[:, :, : Kind.CROSSING_RIGHT.value], xp.maximum(arriving, leaving)], axis=2
            ),
            chosen=xp.where(is_rightward, left.chosen * on_road, lanes.chosen),
        )

    def _ranks(self, keys: Array, count: int) -> Array:
        """For each block, how many have a lower key, or the same key and an earlier place."""
        others, is_earlier = self.xp.matrix_transpose(keys), self.xp.asarray(np.tri(count, k=-1, dtype=bool))
        return self.xp.sum(
            self._flag((others < keys) | ((others == keys) & is_earlier)), axis=2, keepdims=True
        )

    def _selection(self, wanted: Array, labels: Array) -> Array:
        return self._flag(wanted == self.xp.matrix_transpose(labels))

    def _to_go(self, racers: Blocks) -> Array:
        return self._clipped(self.options.length - racers.row, shown.HORIZON)

    def _rows_at(self, nearness: Array) -> Array:
        return self.xp.round(NEARNESS_ROWS / self.xp.clip(nearness, NEARNESS_ROWS / FAR, 1)) - NEARNESS_ROWS

    def _clipped(self, amount: Array, unit: int) -> Array:
        return self.xp.clip(amount, -unit, unit) / unit

    def _flag(self, condition: Array) -> Array:
        return self.xp.astype(condition, self.xp.float32)

    def _column(self, count: int) -> Array:
        return self._numbers(np.arange(count)[:, None])

    def _numbers(self, values: Any) -> Array:
        return self.xp.asarray(np.asarray(values, np.float32))


def _at(feature: Array, index: int) -> Array:
    return feature[:, :, int(index) : int(index) + 1]
