"""A view is held as a game in which the hidden cards are dealt anyhow."""

import numpy as np

from rally_env.core.engine import FEATURES, Variant
from rally_env.core.game import Game
from rally_env.core.renumbering import Renumbering
from rally_env.core.state import Mask, Observation, Position
from rally_env.core.view import View
from rally_env.games.machbox.reading import read_position
from rally_env.games.machbox.render import other_cars
from rally_env.games.machbox.schema import MachboxPosition
from rally_env.support.errors import InvalidPosition


class MachboxView(View):
    def __init__(self, variant: Variant, position: MachboxPosition) -> None:
        self._seat = seat = position.to_move if position.seat is None else position.seat
        self.variant = variant
        self._game = Game(variant, read_position(variant, position, np.uint64(0)))
        if isinstance(count := position.racers[seat].hand, int) and count:
            raise InvalidPosition(f"racers[{seat}].hand: the observer's own cards must be named, not counted")

    def position(self) -> Position:
        return self._game.position(self._seat)

    def observe(self, observation: str = FEATURES) -> tuple[Observation, Mask]:
        game = self._game
        return game.observation(self._seat, observation), game.action_mask() * (self._seat == game.to_move)

    def renumbering(self) -> Renumbering:
        return Renumbering.of_game(self._game)

    def determinize(self, seed: int | None = 0) -> Game:
        return Game.read(self.variant.engine, self.position(), seed)

    def text(self) -> str:
        return "\n".join([self._game.render(self._seat), *other_cars(self.position())])

    def _foresee(self, action: str) -> bool:
        if action == "end_turn" or action.startswith("play:steal"):
            return False
        self._game.play(action)
        return not self._game.is_over
