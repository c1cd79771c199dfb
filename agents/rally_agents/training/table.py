"""The games that the trainer plays."""

from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces
from stable_baselines3.common.vec_env import VecEnv

from rally_env import Batch, Game
from rally_env.spaces import observation_box


class BatchVecEnv(VecEnv):
    """The parts of SB3's `VecEnv` that are the same for any games held in one object."""

    render_mode = None

    def step_async(self, actions: np.ndarray) -> None:
        self._actions = actions

    def close(self) -> None:
        pass

    def get_attr(self, attr_name: str, indices: Any = None) -> list[Any]:
        return [getattr(self, attr_name) for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: Any = None) -> None:
        setattr(self, attr_name, value)

    def env_method(self, method_name: str, *args: Any, indices: Any = None, **kwargs: Any) -> list[Any]:
        """Call a method that answers for all games, and pick out those asked for."""
        answers = getattr(self, method_name)(*args, **kwargs)
        return [answers[index] for index in self._get_indices(indices)]

    def env_is_wrapped(self, wrapper_class: Any, indices: Any = None) -> list[bool]:
        return [False for _ in self._get_indices(indices)]


class Outcome(NamedTuple):
    rewards: np.ndarray  # games × players
    ended: np.ndarray  # finished or cut off


class SelfPlay(BatchVecEnv):
    """The learner holds every seat. Moves that leave no choice are made for it."""

    def __init__(self, batch: Batch) -> None:
        self.batch = batch
        self.progress_reward = 0.0
        """What a seat earns for gaining the whole course on the average rival."""
        super().__init__(len(batch), observation_box(batch.variant), spaces.Discrete(len(batch.action_names)))
        self._progress = batch.progress()
        self._compile()

    def deal(self, seed: int) -> None:
        self.batch.reset(seed)
        self._progress = self.batch.progress()

    def reset(self) -> np.ndarray:
        return self.batch.observations.copy()

    def step_wait(self) -> Any:
        raise NotImplementedError("a step pays every seat, which VecEnv cannot express: use play()")

    def play(self, actions: np.ndarray) -> Outcome:
        """Make the learner's moves, and go on to its next real choice in every game."""
        rewards, ended = self._step(actions, None)
        while (forced := self.batch.masks.sum(axis=1, dtype=np.uint8) == 1).any():
            more_rewards, more_ended = self._step(self.batch.masks.argmax(axis=1), forced)
            rewards += more_rewards
            ended |= more_ended
        if self.progress_reward:
            rewards += self.progress_reward * self._ground_gained() * ~ended[:, None]
        return Outcome(rewards, ended)

    def _compile(self) -> None:
        """Call each kernel once, so that compiling does not count against the run's minutes."""
        self.batch.observe(0)
        self.batch.step(np.zeros(self.num_envs, int), where=np.zeros(self.num_envs, bool))
        Game.deal(self.batch.variant, 0)

    def _step(self, actions: np.ndarray, where: np.ndarray | None) -> Outcome:
        rewards, terminated, truncated = self.batch.step(actions, where)
        return Outcome(rewards, terminated | truncated)

    def _ground_gained(self) -> np.ndarray:
        """Each seat's progress since the last call, less the mean of its rivals'."""
        before, self._progress = self._progress, self.batch.progress()
        gains = self._progress - before
        return gains - (gains.sum(axis=1, keepdims=True) - gains) / (self.batch.players - 1)
