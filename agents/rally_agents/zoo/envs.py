"""Making a game's environments, and stepping many of them in one process."""

import contextlib
import weakref
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from rally_agents.zoo.errors import Unusable, running
from rally_agents.zoo.stepping import SteppedEnv, sparing_global_generators
from rally_agents.zoo.survey import Survey
from rally_env.core.chance import derive
from rally_env.core.kernels import LEAVE, MOST_DEALS, PASS


class Stock:
    """Lends environments of one game under one set of keywords. Making one can cost more than a game."""

    def __init__(self, name: str, make: Callable[[], Any], survey: Survey) -> None:
        self.name, self._make, self.survey, self._spare = name, make, survey, list[SteppedEnv]()

    def lend(self, borrower: object, count: int) -> list[SteppedEnv]:
        """They come back when the borrower is gone."""
        with self.running():
            envs = [self._spare.pop() if self._spare else self._new() for _ in range(count)]
        weakref.finalize(borrower, self._spare.extend, envs)
        return envs

    @contextlib.contextmanager
    def running(self) -> Iterator[None]:
        """The context for all calls of the environments."""
        sparing = sparing_global_generators() if self.survey.uses_globals else contextlib.nullcontext()
        with sparing, running(self.name):
            yield

    def _new(self) -> SteppedEnv:
        return self.survey.stepped(self._make())


class Orders(NamedTuple):
    """What a step asks of each game. `Batch` explains the last two."""

    actions: np.ndarray
    """An action or LEAVE; or PASS, with which `autoreset` deals a new game."""
    slots: np.ndarray
    autoreset: bool
    skip_forced: bool


class Results(NamedTuple):
    """A row for each game that was not left alone."""

    slots: np.ndarray
    statuses: np.ndarray
    moves: np.ndarray
    is_playing: np.ndarray
    observations: np.ndarray
    masks: np.ndarray
    rewards: np.ndarray
    endings: np.ndarray


class Shard:
    """Some of a batch's games. It does in Python what the kernel `step_all` does for a registered game."""

    def __init__(self, stock: Stock, games: int) -> None:
        self._stock, self._envs = stock, stock.lend(self, games)
        spaces = stock.survey.spaces
        self._finals = np.zeros((games, spaces.players, spaces.layout.size), np.float32)

    def step(self, orders: Orders) -> Results:
        chosen, spaces = np.flatnonzero(orders.actions != LEAVE), self._stock.survey.spaces
        envs, slots = [self._envs[index] for index in chosen.tolist()], orders.slots[chosen]
        rewards, endings = np.zeros((len(envs), spaces.players)), np.zeros(len(envs), np.int8)
        with self._stock.running():
            for row, (env, action) in enumerate(zip(envs, orders.actions[chosen].tolist(), strict=True)):
                if action != PASS and env.choices:
                    env.play(action, rewards[row])
                    if orders.skip_forced:
                        env.play_forced(rewards[row])
                    if not env.choices:
                        if not orders.autoreset:
                            env.look_at_end()
                        endings[row], self._finals[chosen[row]] = env.status, env.seen
                if orders.autoreset and (action == PASS or not env.choices):
                    _deal(env, slots[row], orders.skip_forced)
            observations = np.array([env.seen[env.seat] for env in envs], np.float32)
            if not np.isfinite(observations).all():
                raise Unusable("an observation holds NaN or an infinite number")
        slots["to_move"] = [env.seat for env in envs]
        slots["is_over"] = statuses = np.array([env.status for env in envs], np.int8)
        return Results(
            slots,
            statuses,
            np.array([env.moves for env in envs], np.int32),
            np.array([env.is_playing for env in envs], bool).reshape(rewards.shape),
            observations.reshape(len(envs), spaces.layout.size),
            np.array([env.mask for env in envs], np.int8).reshape(len(envs), spaces.actions),
            rewards,
            endings,
        )

    def seen(self) -> np.ndarray:
        """Games × seats × numbers: what each seat saw when it was last to move."""
        return np.array([env.seen for env in self._envs])

    def seen_at_end(self) -> np.ndarray:
        return self._finals


def _deal(env: SteppedEnv, slot: Any, skip_forced: bool) -> None:
    """Begin the slot's next game, or with `skip_forced` its next that holds a choice."""
    for tries in range(1, MOST_DEALS + 1):
        env.reset(int(derive(slot.key, slot.dealt)))
        slot.dealt += 1
        if skip_forced and tries < MOST_DEALS:
            env.play_forced(np.zeros(len(env.seen)))
        if env.choices:
            return
