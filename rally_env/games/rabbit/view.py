"""A view is held as a state with only the public facts, and a sight.

Rabbit has no `resample` rule. What a seat cannot know is the true lengths, and any other lengths would be
judged a little differently, so a determinization can only come close to the view.
"""

import math
import zlib
from typing import Any

import numpy as np

from rally_env.core.chance import checked_seed
from rally_env.core.engine import FEATURES, Variant
from rally_env.core.game import Game
from rally_env.core.kernels import PASS
from rally_env.core.renumbering import Renumbering
from rally_env.core.state import Mask, Observation, Position
from rally_env.core.view import View
from rally_env.games.rabbit.actions import NAMES
from rally_env.games.rabbit.geometry import FAR
from rally_env.games.rabbit.guessing import guess_game
from rally_env.games.rabbit.kernels import sight_encoder, take_look
from rally_env.games.rabbit.position import write_position
from rally_env.games.rabbit.reading import set_table, set_turn
from rally_env.games.rabbit.render import view_text
from rally_env.games.rabbit.schema import RabbitPosition, Seen
from rally_env.games.rabbit.sight import SIGHT
from rally_env.support.errors import InvalidPosition

_TRUTHS: Any = {
    "rules": {"obstacles"},
    "rabbits": {"__all__": {"at"}},
    "generated": True,
    "looks": True,
    "last_bridge": True,
}


class RabbitView(View):
    def __init__(self, variant: Variant, given: RabbitPosition) -> None:
        self.variant, self._given = variant, given
        self._seat = given.to_move if given.seat is None else given.seat
        if given.seen is None:
            # Missing looks are drawn from the position itself, so that the errors differ from turn to turn.
            self._states = set_table(variant, given, np.uint64(zlib.crc32(given.model_dump_json().encode())))
            self._sights = np.zeros(1, SIGHT)
            take_look(self._states, self._seat, self._sights)
        elif given.plank is None and not (given.rules.risk or given.is_over):
            raise InvalidPosition("plank: is required in a view of the basic game")
        else:
            self._states, self._sights = set_turn(variant, given), _sight(given.seen, self._seat)
        self.hides_rules = bool(self._sights["obstacle_count"][0] > variant.options.random_obstacles)

    def position(self) -> Position:
        if self._given.seen is None:
            return write_position(self._states[0], self.variant, self._seat)
        view = self._given.model_dump(mode="json", exclude=_TRUTHS, exclude_none=True)
        return {**view, "game": self.variant.engine.id, "plank": self._given.plank}

    def observe(self, observation: str = FEATURES) -> tuple[Observation, Mask]:
        variant = self.variant.observing(observation)
        numbers = np.zeros(variant.layout.size, np.float32)
        sight_encoder(variant.observation)(self._states, self._seat, self._sights, numbers)
        return numbers, self._mask()

    def renumbering(self) -> Renumbering:
        return Renumbering(self.variant, self._states, self._mask()[None])

    def determinize(self, seed: int | None = 0) -> Game:
        return guess_game(self.variant.engine, self.position(), checked_seed(seed))

    def text(self) -> str:
        return view_text(self.position())

    def _mask(self) -> Mask:
        mask = np.zeros(len(NAMES), np.int8)
        if self._seat == self._given.to_move:
            self.variant.engine.kernels.play_one(self._states, PASS, mask)
        return mask

    def _foresee(self, action: str) -> bool:
        verb, _, degrees = action.partition(":")
        if verb == "heading":
            self._given = self._given.model_copy(update={"heading": int(degrees)})
            self.variant.engine.kernels.play_one(
                self._states, NAMES.index(action), np.zeros(len(NAMES), np.int8)
            )
        return verb == "heading"


def _sight(seen: Seen, seat: int) -> np.ndarray:
    sights = np.zeros(1, SIGHT)
    sight, water_left = sights[0], [length or 0 for length in seen.rivals]
    water_left.insert(seat, seen.island)
    sight.water_left[: len(water_left)] = water_left
    sight.ways = [FAR if way is None else way for way in seen.ways]
    sight.side, sight.ashore, sight.obstacle_count = seen.side, seen.ashore, len(seen.obstacles)
    for index, obstacle in enumerate(seen.obstacles):
        offset = _offset(obstacle.bearing, obstacle.distance)
        sight.obstacles[index] = *offset, *obstacle.size, obstacle.shape == "box"
        if obstacle.shape == "box":
            sight.tilt = _offset(obstacle.tilt, 1)
    return sights


def _offset(degrees: float, length: float) -> tuple[float, float]:
    angle = math.radians(degrees)
    return round(math.cos(angle), 15) * length, round(math.sin(angle), 15) * length
