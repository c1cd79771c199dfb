"""Gymnasium's vector interface."""

from collections.abc import Callable
from typing import Any

import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode, SyncVectorEnv, VectorEnv
from gymnasium.vector.utils import batch_space

from rally_agents.envs.learners import LearnerBatch
from rally_agents.envs.setting import Setting, next_seed
from rally_agents.envs.single import LearnerEnv
from rally_env import Batch, RallyError
from rally_env.adapters.resetting import position_in
from rally_env.core.batch import Flags
from rally_env.core.registry import AnyGame
from rally_env.core.state import Observation
from rally_env.rendering.display import Display
from rally_env.support.checks import check_memory, checked_count

_BYTES_AN_ENV = 20_000


class LearnerVectorEnv(VectorEnv):
    """Many `LearnerEnv`s on one `Batch`.

    Args:
        game: A name, an id or a `Variant`.
        num_envs: How many learners.
        render_mode: "ansi" or "rgb_array".
        autoreset_mode: Any of Gymnasium's three.
        max_episode_steps: Truncate an episode after so many of the learner's decisions.
        **options: As for `LearnerEnv`.
    """

    def __init__(
        self,
        game: AnyGame,
        num_envs: int = 1,
        render_mode: str | None = None,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        max_episode_steps: int | None = None,
        **options: Any,
    ) -> None:
        setting = Setting(game, **options)
        self.autoreset_mode = _checked_mode(autoreset_mode)
        self.metadata = {**Display.metadata(setting.variant), "autoreset_mode": self.autoreset_mode}
        self.metadata["render_modes"] = [mode for mode in self.metadata["render_modes"] if mode != "human"]
        self.render_mode, self._display = render_mode, windowless_display(render_mode)
        self.num_envs = checked_count("num_envs", num_envs)
        self.tables = LearnerBatch(setting, num_envs, max_episode_steps)
        self.batch = self.tables.batch
        self.single_observation_space = setting.observation_space
        self.single_action_space = setting.action_space
        self.observation_space = batch_space(setting.observation_space, num_envs)
        self.action_space = batch_space(setting.action_space, num_envs)

    def reset(self, *, seed: Any = None, options: Any = None) -> tuple[Observation, dict[str, Any]]:
        """`seed` is one for all slots, or a list with one for each. `options` may have a `reset_mask`,
        which picks the slots, and a `position` for them to start from."""
        position, where = position_in(options, self.batch.variant, "reset_mask"), self._picked(options)
        positions = {} if position is None else dict.fromkeys(np.flatnonzero(where).tolist(), position)
        if np.ndim(seed):
            skipped = self.tables.deal(where, list(seed), positions)
        else:
            skipped = self.tables.deal(where, next_seed(self, seed, self.tables.has_dealt), positions)
            super().reset(seed=None if seed is None else int(seed))
        return self.tables.observations(), self._infos(where, np.zeros_like(where), skipped)

    def step(self, actions: Any) -> tuple[Any, Any, Any, Any, dict[str, Any]]:
        learners, everywhere = self.tables, np.ones(self.num_envs, bool)
        over, finals = learners.is_done, {}
        if self.autoreset_mode == AutoresetMode.DISABLED and over.any():
            raise RallyError(f"game {over.argmax()} is over: reset it, with options={{'reset_mask': …}}")
        rewards, terminated, truncated, illegal = learners.step(actions, ~over)
        if self.autoreset_mode == AutoresetMode.SAME_STEP and (over := terminated | truncated).any():
            finals = self._finals(over, illegal)
        infos = self._infos(everywhere, illegal, learners.deal(over))
        return learners.observations(), rewards, terminated, truncated, infos | finals

    def action_by(self, move: Callable[[Batch], Any]) -> Any:
        """What to pass to `step` for the moves that a bot's `move` makes."""
        return move(self.batch)

    def action_masks(self) -> np.ndarray:
        return self.tables.masks().astype(bool)

    def render(self) -> tuple[Any, ...]:
        return tuple(self._display.render(self.batch.game(slot)) for slot in range(self.num_envs))

    def close_extras(self, **kwargs: Any) -> None:
        """There is no process to stop or to wait for."""

    def _picked(self, options: Any) -> Flags:
        where = np.array((options or {}).get("reset_mask", np.ones(self.num_envs, bool)))
        if where.shape != (self.num_envs,) or where.dtype != np.bool_:
            raise RallyError(f"reset_mask: should be {self.num_envs} booleans, not {where!r:.60}")
        return where

    def _infos(self, where: Flags, illegal: Flags, skipped: np.ndarray) -> dict[str, Any]:
        infos = {"seat": self.tables.seats.copy(), "action_mask": self.tables.masks()}
        infos |= {"illegal": illegal, "skipped": skipped}
        return infos | {f"_{key}": where.copy() for key in infos}

    def _finals(self, ended: Flags, illegal: Flags) -> dict[str, Any]:
        """The last observations and infos of games that are dealt anew in the step that ends them."""
        seen, last = self.tables.observations(), np.full(self.num_envs, None)
        for slot in np.flatnonzero(ended):
            last[slot] = seen[slot]
        finals = {
            "final_obs": last,
            "final_info": self._infos(ended, illegal.copy(), np.zeros(len(ended), int)),
        }
        return finals | {f"_{key}": ended.copy() for key in finals}


def windowless_display(render_mode: str | None) -> Display:
    if render_mode == "human":
        raise RallyError("a vector environment has no window: use rgb_array or ansi")
    return Display(render_mode)


def make_vector_env(
    game: AnyGame,
    num_envs: int = 1,
    autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
    max_episode_steps: int | None = None,
    **options: Any,
) -> VectorEnv:
    """What `gymnasium.make_vec` calls. Continuous actions, which `Batch` lacks, are not batched.

    Args:
        game: A name, an id or a `Variant`.
        num_envs: How many learners.
        autoreset_mode: Any of Gymnasium's three.
        max_episode_steps: Truncate an episode after so many of the learner's decisions.
        **options: As for `LearnerEnv`.

    Returns:
        A `LearnerVectorEnv`, or for continuous actions a `SyncVectorEnv`.
    """
    if options.get("actions") != "continuous":
        return LearnerVectorEnv(
            game, num_envs, options.pop("render_mode", None), autoreset_mode, max_episode_steps, **options
        )
    check_memory(f"{num_envs} environments", checked_count("num_envs", num_envs) * _BYTES_AN_ENV)

    def make() -> gymnasium.Env[Any, Any]:
        env = LearnerEnv(game, **options)
        return env if max_episode_steps is None else gymnasium.wrappers.TimeLimit(env, max_episode_steps)

    return SyncVectorEnv([make] * num_envs, autoreset_mode=_checked_mode(autoreset_mode))


def _checked_mode(mode: AutoresetMode | str) -> AutoresetMode:
    try:
        return AutoresetMode(mode)
    except ValueError:
        modes = ", ".join(each.value for each in AutoresetMode)
        raise RallyError(f"autoreset_mode: should be one of {modes}, not {mode!r}") from None
