"""All that is known of a PettingZoo game's position: one seat's observation and legal actions."""

from typing import NoReturn

import numpy as np

from rally_env import Game, InvalidPosition, RallyError, Variant, View
from rally_env.core.defaults import RecordPosition
from rally_env.core.engine import FEATURES
from rally_env.core.state import Mask, Observation, Position


def refuse(game: str, feature: str) -> NoReturn:
    raise RallyError(
        f"{feature} needs the game's state or its compiled rules, and {game} is a PettingZoo environment, "
        "which shows only observations. Port it to register_game for that"
    )


def view_of(variant: Variant, seat: int, to_move: int, turn: int, seen: Observation, mask: Mask) -> Position:
    return {
        "game": variant.engine.id,
        "rules": variant.rules,
        "seat": seat,
        "to_move": to_move,
        "turn": turn,
        "observation": seen.ravel().tolist(),
        "legal": [variant.action_names[action] for action in mask.nonzero()[0]],
    }


class ZooView(View):
    def __init__(self, variant: Variant, given: RecordPosition) -> None:
        if given.seat is None or len(given.observation or ()) != variant.layout.size:
            raise InvalidPosition(f"seat and an observation of {variant.layout.size} numbers are required")
        self.variant, self._given = variant, given

    def position(self) -> Position:
        return self._given.model_dump(exclude={"state", "guess"})

    def observe(self, observation: str = FEATURES) -> tuple[Observation, Mask]:
        variant = self.variant.observing(observation)
        seen = np.array(self._given.observation, np.float32).reshape(variant.layout.shape)
        return seen, np.isin(variant.action_names, self._given.legal).astype(np.int8)

    def determinize(self, seed: int | None = 0) -> Game:
        refuse(self.variant.engine.id, "search")

    def text(self) -> str:
        refuse(self.variant.engine.id, "putting a position into words")

    def _foresee(self, action: str) -> bool:
        return False
