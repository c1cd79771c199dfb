"""A user's own reward: `ppo.reward`."""

import numpy as np

from rally_agents.imports import import_named
from rally_agents.rewards import Step
from rally_agents.training.selfplay.tally import Tally
from rally_env import Batch, RallyError, Variant


class OwnReward:
    """Calls the function that `ppo.reward` names, and checks what it returns."""

    def __init__(self, name: str, variant: Variant) -> None:
        """Tries the function on one real step, so that a faulty one is refused before the run begins."""
        self._name, self._function = name, import_named(name, "ppo.reward")
        batch = Batch(variant, 3)
        tally, movers, actions = Tally(batch, with_counts=True), batch.to_move.copy(), batch.random_actions()
        rewards, terminated, truncated = batch.step(actions)
        ended = terminated | truncated
        self(Step(rewards, *tally.for_step(*tally.after_step(ended)), movers, actions, ended, 0.0))

    def __call__(self, step: Step) -> np.ndarray:
        try:
            rewards = np.array(self._function(step), np.float64)
        except Exception as error:
            raise RallyError(f"ppo.reward: {self._name} failed: {type(error).__name__}: {error}") from error
        if rewards.shape != step.progress.shape or not np.isfinite(rewards).all():
            wanted = f"finite numbers of shape {step.progress.shape}"
            found = "NaN or infinity" if rewards.shape == step.progress.shape else f"shape {rewards.shape}"
            raise RallyError(f"ppo.reward: {self._name} should return {wanted}, not {found}")
        return rewards
