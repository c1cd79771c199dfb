"""A user's own reward: `ppo.reward`."""

from collections.abc import Callable

import numpy as np

from rally_agents.imports import import_named
from rally_agents.rewards import Step
from rally_env import Batch, RallyError, Variant


class OwnReward:
    """Calls the function that `ppo.reward` names, and checks what it returns."""

    def __init__(self, name: str, variant: Variant) -> None:
        """Tries the function on one real step, so that a faulty one is refused before the run begins."""
        self._name, self._function = name, import_named(name, "ppo.reward")
        batch = Batch(variant, 3)
        pay, actions = self.watch(batch), batch.random_actions()
        rewards, terminated, truncated = batch.step(actions)
        pay(actions, rewards, terminated | truncated, 0.0)

    def watch(self, batch: Batch) -> Callable[[np.ndarray, np.ndarray, np.ndarray, float], np.ndarray]:
        """Call this before a step of a batch with autoreset. Afterwards its result gives the rewards."""
        movers, progress, counts = batch.to_move.copy(), batch.progress(), batch.counts()

        def pay(
            actions: np.ndarray, rewards: np.ndarray, ended: np.ndarray, fraction_done: float
        ) -> np.ndarray:
            now = np.where(ended[:, None], batch.progress(final=True), batch.progress())
            finals, latest = batch.counts(final=True), batch.counts()
            changes = {
                name: np.where(ended[:, None], finals[name], latest[name]) - counts[name] for name in counts
            }
            step = Step(
                rewards, now, now - progress, changes, movers, actions.copy(), ended.copy(), fraction_done
            )
            return self._paid_for(step)

        return pay

    def _paid_for(self, step: Step) -> np.ndarray:
        try:
            rewards = np.array(self._function(step), np.float64)
        except Exception as error:
            raise RallyError(f"ppo.reward: {self._name} failed: {type(error).__name__}: {error}") from error
        if rewards.shape != step.progress.shape or not np.isfinite(rewards).all():
            wanted = f"finite numbers of shape {step.progress.shape}"
            found = "NaN or infinity" if rewards.shape == step.progress.shape else f"shape {rewards.shape}"
            raise RallyError(f"ppo.reward: {self._name} should return {wanted}, not {found}")
        return rewards
