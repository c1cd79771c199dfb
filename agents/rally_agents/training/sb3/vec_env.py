"""Stable-Baselines3's vector interface, for people with their own training code."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from stable_baselines3.common.vec_env import VecEnv

from rally_agents.envs.learners import LearnerBatch
from rally_agents.envs.setting import Setting
from rally_agents.envs.vector import windowless_display
from rally_env import Batch, Game, RallyError
from rally_env.adapters.resetting import position_in
from rally_env.core.registry import AnyGame
from rally_env.support.checks import checked_count


class RallyVecEnv(VecEnv):
    """Many `LearnerEnv`s for SB3. The step that ends a game also deals the next.

    Args:
        game: A name, an id or a `Variant`.
        num_envs: How many learners.
        render_mode: "ansi" or "rgb_array".
        max_episode_steps: Truncate an episode after so many of the learner's decisions.
        **options: As for `LearnerEnv`.
    """

    def __init__(
        self,
        game: AnyGame,
        num_envs: int = 64,
        render_mode: str | None = None,
        max_episode_steps: int | None = None,
        **options: Any,
    ) -> None:
        setting = Setting(game, **options)
        self.tables = LearnerBatch(setting, checked_count("num_envs", num_envs), max_episode_steps)
        self.batch = self.tables.batch
        self.render_mode, self.display = render_mode, windowless_display(render_mode)
        super().__init__(num_envs, setting.observation_space, setting.action_space)
        self.metadata["render_fps"] = self.display.METADATA["render_fps"]

    def reset(self) -> np.ndarray:
        """With what `seed` and `set_options` have left for it."""
        self.deal(np.ones(self.num_envs, bool), self._seeds, self._options)
        self._reset_seeds()
        self._reset_options()
        return self.tables.observations()

    def deal(self, where: np.ndarray, seeds: Sequence[int | None], options: Sequence[Any]) -> None:
        if len(options) != self.num_envs:
            raise RallyError(f"options: should be one dict or {self.num_envs}, not {len(options)}")
        positions = {
            slot: at
            for slot, each in enumerate(options)
            if (at := position_in(each, self.batch.variant)) is not None
        }
        self._note_deals(where, self.tables.deal(where, seeds, positions))

    def step_async(self, actions: np.ndarray) -> None:
        self._actions = actions

    def step_wait(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, list[dict[str, Any]]]:
        learners = self.tables
        rewards, terminated, truncated, illegal = learners.step(self._actions, np.ones(self.num_envs, bool))
        infos: list[dict[str, Any]] = [
            {"seat": seat, "illegal": flag, "skipped": 0}
            for seat, flag in zip(learners.seats.tolist(), illegal.tolist(), strict=True)
        ]
        observations, ended = learners.observations(), terminated | truncated
        if ended.any():
            for slot in np.flatnonzero(ended):
                infos[slot]["terminal_observation"] = observations[slot]
                infos[slot]["TimeLimit.truncated"] = bool(truncated[slot] and not terminated[slot])
            self._note_deals(ended, learners.deal(ended))
            observations = learners.observations()
        return observations, rewards.astype(np.float32), ended, infos

    def action_by(self, move: Callable[[Batch], Any]) -> Any:
        """What to pass to `step` for the moves that a bot's `move` makes."""
        return move(self.batch)

    def action_masks(self) -> np.ndarray:
        return self.batch.masks.astype(bool)

    def env_method(self, method_name: str, *args: Any, indices: Any = None, **kwargs: Any) -> list[Any]:
        if method_name == "action_masks" and indices is None:  # MaskablePPO asks at every step
            return list(self.action_masks())
        return [getattr(env, method_name)(*args, **kwargs) for env in self._envs(indices)]

    def env_is_wrapped(self, wrapper_class: Any, indices: Any = None) -> list[bool]:
        return [False] * len(self._slots(indices))

    def get_attr(self, attr_name: str, indices: Any = None) -> list[Any]:
        return [getattr(env, attr_name) for env in self._envs(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: Any = None) -> None:
        """Only for all games at once, and not for what was fixed when the environment was made."""
        setting = self.tables.setting
        fixed = {*dir(_Slot), *vars(setting), *setting.variant.rules, "opponents", "lineup", "batch"}
        if attr_name in fixed:
            raise RallyError(f"set_attr: {attr_name} cannot be changed; make a new RallyVecEnv")
        if len(set(self._slots(indices))) < self.num_envs:
            raise RallyError(
                "set_attr: the games of a RallyVecEnv share their attributes, so give no indices"
            )
        if attr_name == "render_mode":
            self.display = windowless_display(value)
        setattr(self, attr_name, value)

    def get_images(self) -> list[np.ndarray]:
        return [game.picture() for game in self.get_attr("game")]

    def render(self, mode: str | None = None) -> Any:
        if (mode or self.render_mode) == self.render_mode == "ansi":
            return "\n\n".join(self.env_method("render"))
        return super().render(mode)

    def close(self) -> None:
        """There is no process to stop or to wait for."""

    def _envs(self, indices: Any) -> list[Any]:
        return [_Slot(self, slot) for slot in self._slots(indices)]

    def _slots(self, indices: Any) -> list[int]:
        picked = self._get_indices(indices.item() if isinstance(indices, np.integer) else indices)
        return [range(self.num_envs)[index] for index in picked]

    def _note_deals(self, where: np.ndarray, skipped: np.ndarray) -> None:
        for slot in np.flatnonzero(where):
            seat = int(self.tables.seats[slot])
            self.reset_infos[slot] = {"seat": seat, "illegal": False, "skipped": int(skipped[slot])}


class _Slot:
    """One game of a `RallyVecEnv`, for `get_attr` and `env_method`. All else is shared by its games."""

    def __init__(self, envs: RallyVecEnv, index: int) -> None:
        self._envs, self._index = envs, index

    @property
    def seat(self) -> int:
        return int(self._envs.tables.seats[self._index])

    @property
    def game(self) -> Game:
        return self._envs.batch.game(self._index)

    def action_masks(self) -> np.ndarray:
        return self._envs.batch.masks[self._index].astype(bool)

    def render(self) -> Any:
        return self._envs.display.render(self.game)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[np.ndarray, dict[str, Any]]:
        envs, where = self._envs, np.arange(self._envs.num_envs) == self._index
        envs.deal(where, [seed] * envs.num_envs, [options if picked else None for picked in where])
        return envs.tables.observations()[self._index], envs.reset_infos[self._index]

    def step(self, action: Any) -> None:
        raise RallyError("step: the games of a RallyVecEnv move together; call its own step")

    def __getattr__(self, name: str) -> Any:
        return getattr(self._envs, name)
