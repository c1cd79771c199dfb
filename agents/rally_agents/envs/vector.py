"""Gymnasium's vector interface."""

from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode, SyncVectorEnv, VectorEnv
from gymnasium.vector.utils import batch_space

from rally_agents.envs.setting import Setting
from rally_agents.envs.single import LearnerEnv
from rally_agents.envs.tables import Tables
from rally_env import RallyError
from rally_env.checks import checked_count
from rally_env.display import Display
from rally_env.registry import AnyGame
from rally_env.state import Observation


class LearnerVectorEnv(VectorEnv[Any, Any, Any]):
    """The step after a game's last ignores that slot's action, and deals its next game."""

    def __init__(self, game: AnyGame, num_envs: int = 1, render_mode: str | None = None, **options: Any) -> None:
        if render_mode == "human":
            raise RallyError("a vector environment has no window: use rgb_array or ansi")
        setting = Setting(game, **options)
        self.metadata = {**Display.metadata(setting.variant), "autoreset_mode": AutoresetMode.NEXT_STEP}
        self.num_envs = checked_count("num_envs", num_envs)
        self.tables = Tables(setting, num_envs)
        self.render_mode, self._display = render_mode, Display(render_mode)
        self.single_observation_space, self.single_action_space = (
            setting.observation_space,
            setting.action_space,
        )
        self.observation_space = batch_space(setting.observation_space, num_envs)
        self.action_space = batch_space(setting.action_space, num_envs)

    def reset(self, *, seed: Any = None, options: Any = None) -> tuple[Observation, dict[str, Any]]:
        """`seed` is one for all slots, or one for each. `options["reset_mask"]` picks the slots."""
        where = np.array((options or {}).get("reset_mask", [True] * self.num_envs))
        if isinstance(seed, list | tuple):
            if len(seed) != self.num_envs:
                raise RallyError(f"seed: should be one number or {self.num_envs}, not {len(seed)}")
            slots = np.arange(self.num_envs)
            skipped = sum(self.tables.deal(where & (slots == slot), each) for slot, each in enumerate(seed))
        else:
            skipped = self.tables.deal(where, seed)
            super().reset(seed=None if seed is None else int(seed))
        return self.tables.observations(), self._infos(skipped=skipped)

    def step(self, actions: Any) -> tuple[Any, Any, Any, Any, dict[str, Any]]:
        ended = self.tables.batch.is_over.copy()
        rewards, terminated, truncated, illegal = self.tables.step(actions, ~ended)
        infos = self._infos(skipped=self.tables.deal(ended), illegal=illegal)
        return self.tables.observations(), rewards, terminated, truncated, infos

    def action_masks(self) -> np.ndarray:
        return self.tables.batch.masks.astype(bool)

    def render(self) -> tuple[Any, ...]:
        return tuple(self._display.render(self.tables.batch.game(slot)) for slot in range(self.num_envs))

    def _infos(self, **more: Any) -> dict[str, Any]:
        infos = {"seat": self.tables.seats.copy(), "action_mask": self.tables.batch.masks.copy(), **more}
        return infos | {f"_{key}": np.ones(self.num_envs, bool) for key in infos}


def make_vector_env(game: AnyGame, num_envs: int = 1, **options: Any) -> VectorEnv[Any, Any, Any]:
    """What `gymnasium.make_vec` calls. Continuous actions, which `Batch` lacks, are not batched."""
    if options.get("actions") == "continuous":
        return SyncVectorEnv([lambda: LearnerEnv(game, **options)] * num_envs)
    return LearnerVectorEnv(game, num_envs, **options)
