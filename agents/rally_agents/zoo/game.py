"""The kind of `Game` that plays one PettingZoo environment."""

from typing import Literal, NoReturn, Self

import numpy as np

from rally_agents.zoo.view import refuse, view_of
from rally_env import Game, Variant
from rally_env.core.kernels import PASS
from rally_env.core.state import Observation, Position, Status


class ZooGame(Game):
    """Its state holds the key of its deal, from which it can be played again."""

    @classmethod
    def _dealt(cls, variant: Variant, key: np.uint64) -> Self:
        (states := variant.blank_states(1))["rng"] = key
        return cls(variant, states)

    @property
    def rewards(self) -> list[float]:
        return (self._rewards * self.is_over).tolist()

    def progress(self) -> np.ndarray:
        return np.zeros(self.players, np.float32)

    def observation(self, seat: int | None = None, observation: str | None = None) -> Observation:
        seen = self._env.seen[self.to_move if seat is None else self._checked_seat(seat)]
        return seen.reshape(self.variant.observing(observation).layout.shape).copy()

    def position(self, seat: int | Literal["spectator"] | None = None) -> Position:
        if seat is None or isinstance(seat, str):
            refuse(self.variant.engine.id, "a whole position or a replay")
        seen, mask = self.observation(seat), self._mask * (seat == self.to_move)
        return view_of(self.variant, int(seat), self.to_move, self.turn, seen, mask)

    def rewound(self) -> Self:
        self.variant.engine.check_repeats(self.variant, "going back in a game")
        return super().rewound()

    def copy(self) -> Self:
        twin = self.rewound()
        for move in self._moves:
            twin.play(move)
        return twin

    __copy__ = copy

    def undo(self) -> NoReturn:
        refuse(self.variant.engine.id, "undo")

    def __getstate__(self) -> NoReturn:
        refuse(self.variant.engine.id, "pickling a game")

    def _advance(self, action: int) -> None:
        stock = self.variant.options.stock
        if action == PASS:
            (self._env,), self._rewards = stock.lend(self, 1), np.zeros(self.players)
        with stock.running():
            if action == PASS:
                self._env.reset(int(self._states["rng"][0]))
            else:
                self._env.play(action, self._rewards)
        env, state = self._env, self._states[0]
        state["status"], state["turn"], state["to_move"] = env.status, env.moves, env.seat
        self._mask[:], self._mover = env.mask, env.seat if env.status == Status.RUNNING else -1
