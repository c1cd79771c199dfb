"""One environment, AEC or parallel, played one decision at a time."""

import contextlib
import math
import random
from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterator, Mapping
from typing import Any

import numpy as np
from pettingzoo import ParallelEnv
from pettingzoo.utils import AssertOutOfBoundsWrapper, OrderEnforcingWrapper, TerminateIllegalWrapper

from rally_agents.zoo.errors import Unusable
from rally_agents.zoo.spaces import Reader, Spaces, has_mask, write_mask
from rally_env.core.state import Status

_CHECKING_WRAPPERS = OrderEnforcingWrapper, AssertOutOfBoundsWrapper, TerminateIllegalWrapper
"""They only catch calls that are out of order or illegal, as ours never are, and cost as much as a move."""
_SEEDS = 2**31
"""Some libraries take no larger seed."""


class SteppedEnv(ABC):
    """An environment whose agents are numbered seats, and whose dead agents need no step.

    Args:
        env: As its maker gave it.
        spaces: Those of `env`.
        most_moves: A game is cut off after so many.
        seeds_globals: Whether to seed the global generators before each call, for a game that draws from
            them. Call it inside `sparing_global_generators` then.
    """

    def __init__(self, env: Any, spaces: Spaces, most_moves: int, seeds_globals: bool) -> None:
        self.env, self._reader, self._first_action = env, Reader(env, spaces), spaces.first_action
        self._most_moves, self._seeds_globals = most_moves, seeds_globals
        self._seats = {agent: seat for seat, agent in enumerate(env.possible_agents)}
        self.status, self.moves, self.seat, self._seed = Status.CUT_OFF, 0, 0, 0
        self.mask, self.choices = np.zeros(spaces.actions, np.int8), 0
        self.seen = np.zeros((spaces.players, spaces.layout.size), np.float32)
        """What each seat saw when it was last to move. The API does not promise more for a waiting agent."""
        self.is_playing = np.zeros(spaces.players, bool)
        """Which seats have been to move in this game, and have not left it."""

    def reset(self, key: int) -> None:
        """Begin the game that this random key deals."""
        self.status, self.moves, self._seed = Status.RUNNING, 0, key % _SEEDS
        self.seen[:], self.is_playing[:] = 0, False
        self._seed_globals()
        self._reset(self._seed)
        self._find_mover()

    def play(self, action: int, rewards: np.ndarray) -> None:
        """Take a legal action, and add what it pays each seat to `rewards`."""
        self.moves += 1
        self._seed_globals()
        for agent, reward in self._step(self._first_action + action).items():
            if reward:
                if not math.isfinite(reward):
                    raise Unusable(f"it gave {agent!r} a reward of {reward}")
                rewards[self._seat_of(agent)] += reward
        self._find_mover()

    def play_forced(self, rewards: np.ndarray) -> None:
        """Make all the moves that leave no choice."""
        while self.choices == 1:
            self.play(int(self.mask.argmax()), rewards)

    def look_at_end(self) -> None:
        """Once the game is over, note what the agents that are still there are shown."""
        for agent, given in self.observations().items():
            if given is not None:
                self._reader.write(given, seat := self._seat_of(agent), self.seen[seat])

    @abstractmethod
    def observations(self) -> Mapping[Hashable, Any]:
        """What each agent is shown now."""

    @abstractmethod
    def _reset(self, seed: int) -> None: ...

    @abstractmethod
    def _step(self, action: int) -> Mapping[Hashable, float]:
        """Play the mover's action, and return the rewards."""

    @abstractmethod
    def _next(self) -> tuple[Hashable, Any, Mapping[str, Any]] | Status:
        """The agent that is to move, its observation and its info; or else how the game has ended."""

    def _find_mover(self) -> None:
        found = self._next()
        if isinstance(found, Status) or self.moves >= self._most_moves:
            self.status = found if isinstance(found, Status) else Status.CUT_OFF
            self.mask[:] = self.choices = 0
            return
        agent, given, info = found
        self.seat = seat = self._seat_of(agent)
        self.is_playing[seat] = True
        self._reader.write(given, seat, self.seen[seat])
        write_mask(given, info, self.mask)
        self.choices = int(np.count_nonzero(self.mask))
        if not self.choices:
            raise Unusable(f"{agent!r} is to move, but its action_mask allows nothing")

    def _seat_of(self, agent: Hashable) -> int:
        if agent not in self._seats:
            raise Unusable(f"the agent {agent!r} is not among its possible_agents")
        return self._seats[agent]

    def _seed_globals(self) -> None:
        if self._seeds_globals:
            seed_global_generators(hash((self._seed, self.moves)) % _SEEDS)


class SteppedAEC(SteppedEnv):
    def observations(self) -> Mapping[Hashable, Any]:
        return {agent: self.env.observe(agent) for agent in self.env.agents}

    def _reset(self, seed: int) -> None:
        self.env.reset(seed=seed)

    def _step(self, action: int) -> Mapping[Hashable, float]:
        self.env.step(action)
        return self.env.rewards

    def _next(self) -> tuple[Hashable, Any, Mapping[str, Any]] | Status:
        env = self.env
        for _ in range(len(self._seats) + 1):
            terminated, truncated = env.terminations, env.truncations
            if any(terminated.values()) or any(truncated.values()) or not terminated:
                if not (living := [each for each in env.agents if not (terminated[each] or truncated[each])]):
                    return Status.FINISHED if all(map(terminated.get, env.agents)) else Status.CUT_OFF
                self.is_playing &= [agent in living for agent in self._seats]
                if env.agent_selection not in living:
                    env.step(None)
                    continue
            given = env.observe(agent := env.agent_selection)
            return agent, given, {} if has_mask(given) else env.infos.get(agent, {})
        raise Unusable(f"{env.agent_selection!r} is done, but step(None) does not pass the turn on")


class SteppedParallel(SteppedEnv):
    """Asks the agents one by one, from what they saw before any of them chose, and then steps them all."""

    def observations(self) -> Mapping[Hashable, Any]:
        return self._given

    def _reset(self, seed: int) -> None:
        self._given, self._infos = self.env.reset(seed=seed)
        self._begin_round({}, {})

    def _step(self, action: int) -> Mapping[Hashable, float]:
        self._actions[self._living[len(self._actions)]] = action
        if len(self._actions) < len(self._living):
            return {}
        self._given, rewards, terminated, truncated, self._infos = self.env.step(self._actions)
        self._begin_round(terminated, truncated)
        return rewards

    def _begin_round(self, terminated: Mapping[Hashable, bool], truncated: Mapping[Hashable, bool]) -> None:
        self._living = [each for each in self.env.agents if not (terminated.get(each) or truncated.get(each))]
        self._is_cut_off = any(is_cut and not terminated.get(each) for each, is_cut in truncated.items())
        self._actions: dict[Hashable, int] = {}
        self.is_playing &= [agent in self._living for agent in self._seats]

    def _next(self) -> tuple[Hashable, Any, Mapping[str, Any]] | Status:
        if not self._living:
            return Status.CUT_OFF if self._is_cut_off else Status.FINISHED
        if (agent := self._living[len(self._actions)]) not in self._given:
            raise Unusable(f"{agent!r} is among its agents, but has no observation")
        return agent, self._given[agent], (self._infos or {}).get(agent, {})


def stepped(env: Any, spaces: Spaces, most_moves: int, seeds_globals: bool) -> SteppedEnv:
    while type(env) in _CHECKING_WRAPPERS:
        env = env.env
    kind = SteppedParallel if isinstance(env, ParallelEnv) else SteppedAEC
    return kind(env, spaces, most_moves, seeds_globals)


def seed_global_generators(seed: int) -> None:
    random.seed(seed)
    np.random.seed(seed)  # noqa: NPY002


def global_generators() -> tuple[Any, Any]:
    """The states of Python's and of NumPy's."""
    name, numbers, *rest = np.random.get_state()  # noqa: NPY002
    return random.getstate(), (name, np.asarray(numbers).tolist(), *rest)


@contextlib.contextmanager
def sparing_global_generators() -> Iterator[None]:
    """Leave the program's own random numbers as they would have been without the block."""
    pythons, numpys = random.getstate(), np.random.get_state()  # noqa: NPY002
    try:
        yield
    finally:
        random.setstate(pythons)
        np.random.set_state(numpys)  # noqa: NPY002
