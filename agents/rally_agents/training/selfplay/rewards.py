"""A user's own reward: `ppo.reward`."""

import threading
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from rally_agents.imports import import_named
from rally_env import Batch, RallyError, Variant


@dataclass(frozen=True)
class Step:
    """The result of one decision in each of several games, as a reward function is given it.

    The arrays are games × players unless they say otherwise. They are the function's own to keep or change.
    """

    rewards: np.ndarray
    """The game's own rewards, which are 0 until it ends."""
    progress: np.ndarray
    """How far each seat has now come, from 0 to 1."""
    gains: np.ndarray
    """The change in `progress`."""
    counts: dict[str, np.ndarray]
    """The changes in `Batch.counts`, such as `hits_given`."""
    movers: np.ndarray
    """For each game, the seat that decided."""
    actions: np.ndarray
    """For each game, the action that was taken, by its number at that table."""
    ended: np.ndarray
    """For each game, whether it finished or was cut off."""
    fraction_done: float
    """The share of the run's budget that has been spent."""


class OwnReward:
    """Calls the function that `ppo.reward` names, and checks what it returns."""

    def __init__(self, name: str) -> None:
        self._name, self._function, self._lock = name, import_named(name, "ppo.reward"), threading.Lock()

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

    def try_out(self, variant: Variant) -> None:
        """Call the function on one real step, so that a faulty one is refused before the run begins."""
        batch = Batch(variant, 3)
        pay, actions = self.watch(batch), batch.random_actions()
        rewards, terminated, truncated = batch.step(actions)
        pay(actions, rewards, terminated | truncated, 0.0)

    def _paid_for(self, step: Step) -> np.ndarray:
        try:
            with self._lock:  # so that the function need not be thread-safe
                rewards = np.array(self._function(step), np.float64)
        except Exception as error:
            raise RallyError(f"ppo.reward: {self._name} failed: {type(error).__name__}: {error}") from error
        if rewards.shape != step.progress.shape or not np.isfinite(rewards).all():
            wanted = f"finite numbers of shape {step.progress.shape}"
            found = "NaN or infinity" if rewards.shape == step.progress.shape else f"shape {rewards.shape}"
            raise RallyError(f"ppo.reward: {self._name} should return {wanted}, not {found}")
        return rewards
