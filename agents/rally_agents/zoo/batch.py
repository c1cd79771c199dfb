"""The kind of `Batch` that steps PettingZoo environments."""

import weakref
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any, NoReturn, Self

import loky
import numpy as np
from numpy.typing import ArrayLike, NDArray

from rally_agents.workers import WorkerPool
from rally_agents.zoo.envs import Orders, Results, Shard
from rally_agents.zoo.view import refuse, view_of
from rally_env import Batch, Game, InvalidGame, Variant
from rally_env.core.batch import Flags
from rally_env.core.kernels import LEAVE
from rally_env.core.state import Observation, Position

_own_shard: list[Shard] = []
"""In a worker process, its games."""


class ZooBatch(Batch):
    """`Batch` makes one for a PettingZoo game. With `threads` above 1, so many worker processes share it.

    A waiting seat is shown what it saw at its last decision. Its games cannot be copied.
    """

    def _set_up(self, variant: Variant, states: np.ndarray, *settings: Any) -> None:
        super()._set_up(variant, states, *settings)
        self._is_playing = np.zeros((len(self), self.players), bool)
        ends = np.linspace(0, len(self), min(self.threads, len(self)) + 1).astype(int).tolist()
        self._parts = [slice(*each) for each in pairwise(ends)]
        self._shard = Shard(variant.options.stock, len(self)) if len(self._parts) == 1 else None
        self._workers = [] if self._shard else [WorkerPool(1) for _ in self._parts]
        for worker in self._workers:
            weakref.finalize(self, worker.close)
        self._in_workers(_start, [(variant, part.stop - part.start) for part in self._parts])

    def has_seat(self, seats: np.ndarray) -> Flags:
        return super().has_seat(seats) & self._is_playing[np.arange(len(self)), seats % self.players]

    def observe(
        self, seats: ArrayLike | None = None, observation: str | None = None, games: ArrayLike | None = None
    ) -> Observation:
        shape = self.variant.observing(observation).layout.shape
        slots = np.arange(len(self)) if games is None else self._checked_slots(games)
        if seats is None:
            return self.observations.take(slots, axis=0)
        seen = np.concatenate(self._on_shards(Shard.seen))
        return seen[slots, self._checked_seats(seats, len(slots))].reshape(-1, *shape)

    def progress(self, final: bool = False) -> NDArray[np.float32]:
        return np.zeros((len(self), self.players), np.float32)

    def view(self, index: int) -> Position:
        (slot,) = self._checked_slots([index])
        seat, turn = int(self.to_move[slot]), int(self.turns[slot])
        return view_of(self.variant, seat, seat, turn, self._observations[slot], self._masks[slot])

    def game(self, index: int) -> Game:
        refuse(self.variant.engine.id, "copying a game")

    def take(self, indices: ArrayLike) -> Self:
        refuse(self.variant.engine.id, "copying games")

    def put(self, index: ArrayLike, game: Game | Batch) -> None:
        refuse(self.variant.engine.id, "copying games")

    def __getstate__(self) -> NoReturn:
        refuse(self.variant.engine.id, "pickling a batch")

    def _why_illegal(self, slot: int, action: int) -> str:
        return f"{action} is not legal now; legal: {', '.join(map(str, self._masks[slot].nonzero()[0]))}"

    def _fresh_final_observations(self) -> Observation:
        if self._final_observations_are_stale:
            self._final_observations = np.concatenate(self._on_shards(Shard.seen_at_end))
            self._final_observations_are_stale = False
        return self._final_observations

    def _run(self, actions: np.ndarray, autoreset: bool) -> tuple[np.ndarray, np.ndarray]:
        orders = [(Orders(actions[at], self._slots[at], autoreset, self.skip_forced),) for at in self._parts]
        results = Results._make(map(np.concatenate, zip(*self._on_shards(Shard.step, orders), strict=True)))
        rewards, endings = np.zeros((len(self), self.players)), np.zeros(len(self), np.int8)
        chosen = actions != LEAVE
        rewards[chosen], endings[chosen] = results.rewards, results.endings
        self._slots[chosen], self._is_playing[chosen] = results.slots, results.is_playing
        self._states["status"][chosen], self._states["turn"][chosen] = results.statuses, results.moves
        self._observations[chosen], self._masks[chosen] = results.observations, results.masks
        self._final_observations_are_stale = True
        return rewards, endings

    def _on_shards(self, method: Callable[..., Any], arguments: Sequence[tuple[Any, ...]] = ()) -> list[Any]:
        arguments = arguments or [()] * len(self._parts)
        if self._shard:
            return [method(self._shard, *arguments[0])]
        return self._in_workers(_call, [(method, *each) for each in arguments])

    def _in_workers(self, function: Callable[..., Any], arguments: Sequence[tuple[Any, ...]]) -> list[Any]:
        try:
            sent = [each.submit(function, *its) for each, its in zip(self._workers, arguments, strict=False)]
            return [future.result() for future in sent]
        except loky.BrokenProcessPool:
            raise InvalidGame(f"{self.variant.engine.id} has crashed a worker process") from None


def _start(variant: Variant, games: int) -> None:
    _own_shard.append(Shard(variant.options.stock, games))


def _call(method: Callable[..., Any], *arguments: Any) -> Any:
    return method(_own_shard[0], *arguments)
