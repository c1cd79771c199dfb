"""A view is held as a game in which the hidden cards are dealt anyhow."""

import numpy as np

from rally_env.errors import InvalidPosition
from rally_env.game import Game
from rally_env.games import bind
from rally_env.games.machbox.reading import set_up
from rally_env.games.machbox.schema import MachboxPosition
from rally_env.state import Mask, Observation, Position
from rally_env.view import View


class MachboxView(View):
    def __init__(self, data: Position) -> None:
        position = MachboxPosition.read(data, InvalidPosition)
        self._seat = seat = position.to_move if position.seat is None else position.seat
        self.variant = bind("machbox_v0", position.rules)
        self._game = Game(self.variant, set_up(position, np.uint64(0)))
        if isinstance(count := position.racers[seat].hand, int) and count:
            raise InvalidPosition(f"racers[{seat}].hand: the observer's own cards must be named, not counted")

    def position(self) -> Position:
        return self._game.position(self._seat)

    def observe(self) -> tuple[Observation, Mask]:
        game = self._game
        return game.observation(self._seat), game.action_mask() * (self._seat == game.to_move)

    def _foresee(self, action: str) -> bool:
        if action == "end_turn" or action.startswith("play:steal"):
            return False
        self._game.play(action)
        return not self._game.is_over
