"""Stable-Baselines3's vector interface, for people with their own training code."""

from typing import Any

import numpy as np
from stable_baselines3.common.vec_env import VecEnv

from rally_agents.envs.setting import Setting
from rally_agents.envs.tables import Tables
from rally_env.checks import checked_count
from rally_env.registry import AnyGame


class BatchVecEnv(VecEnv):
    """The parts of `VecEnv` that are the same for any games held in one object."""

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


class RallyVecEnv(BatchVecEnv):
    """Takes the Gymnasium environment's options. The step that ends a game also deals the next."""

    def __init__(self, game: AnyGame, num_envs: int = 64, **options: Any) -> None:
        setting = Setting(game, **options)
        self.tables = Tables(setting, checked_count("num_envs", num_envs))
        super().__init__(num_envs, setting.observation_space, setting.action_space)

    def reset(self) -> np.ndarray:
        skipped = self.tables.deal(np.ones(self.num_envs, bool), self._seeds[0])
        self.reset_infos = [{"skipped": count} for count in skipped.tolist()]
        self._reset_seeds()
        return self.tables.observations()

    def step_wait(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, list[dict[str, Any]]]:
        rewards, terminated, truncated, illegal = self.tables.step(
            self._actions, np.ones(self.num_envs, bool)
        )
        infos: list[dict[str, Any]] = [{"illegal": flag} for flag in illegal.tolist()]
        observations, ended = self.tables.observations(), terminated | truncated
        if ended.any():
            skipped = self.tables.deal(ended)
            for slot in np.flatnonzero(ended):
                infos[slot]["terminal_observation"] = observations[slot]
                infos[slot]["TimeLimit.truncated"] = bool(truncated[slot])
                self.reset_infos[slot] = {"skipped": int(skipped[slot])}
            observations = self.tables.observations()
        return observations, rewards.astype(np.float32), ended, infos

    def action_masks(self) -> np.ndarray:
        return self.tables.batch.masks.astype(bool)
