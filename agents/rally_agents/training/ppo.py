"""MaskablePPO for games in which one policy holds several seats."""

import time
from typing import Any

import numpy as np
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.utils import explained_variance
from torch import Tensor

from rally_agents.config import Config
from rally_agents.training.policy import Policy
from rally_agents.training.rollout import Rollout, Samples
from rally_agents.training.table import SelfPlay
from rally_env import RallyError

_STATISTICS = ("policy_loss", "value_loss", "entropy", "approx_kl")


class SelfPlayPPO(MaskablePPO):
    """Stock PPO would run all seats as one trajectory, and credit the loser's moves with the win."""

    policy: Policy

    def __init__(self, table: SelfPlay, config: Config) -> None:
        self.table, self.config, ppo = table, config, config.ppo
        self.seconds = 0.0
        """Time spent so far, in this and earlier sittings."""
        self.rollout = Rollout(ppo.rollout, table.batch)
        super().__init__(
            Policy,
            table,
            learning_rate=lambda remaining: _along(ppo.learning_rate, 1 - remaining),
            n_steps=1,  # of SB3's own buffer, which `rollout` replaces
            policy_kwargs={"config": config.network},
            seed=config.seed,
            device=config.device,
        )

    @property
    def fraction_done(self) -> float:
        """How much of the budget, of steps or else of minutes, is spent."""
        steps, minutes = self.config.steps, self.config.minutes or np.inf
        return min(1.0, self.num_timesteps / steps if steps else self.seconds / 60 / minutes)

    def learn_to_budget(self, callback: BaseCallback) -> None:
        """Play and update by turns. The callback runs after each update, and may stop the run."""
        callback.init_callback(self)
        started = time.perf_counter() - self.seconds
        while self.fraction_done < 1:
            self._current_progress_remaining = 1 - self.fraction_done
            self.collect_rollouts()
            self.train()
            self.seconds = time.perf_counter() - started
            if not callback.on_step():
                break

    @torch.inference_mode()
    def collect_rollouts(self, *_: Any, **__: Any) -> bool:
        ppo, rollout, batch = self.config.ppo, self.rollout, self.table.batch
        self.table.progress_reward = ppo.progress_reward * max(0, 1 - self.fraction_done / ppo.progress_until)
        rollout.begin(batch)
        for step in range(rollout.steps):
            rollout.observations[step], rollout.masks[step] = batch.observations, batch.masks
            rollout.seats[step] = batch.to_move
            decisions = self._decide(rollout.observations[step], rollout.masks[step])
            rollout.actions[step], rollout.log_probs[step], rollout.values[step] = decisions
            rollout.rewards[step], rollout.ended[step] = self.table.play(rollout.actions[step])
        last_values = [
            self.policy.predict_values(self._tensor(batch.observe(s))) for s in range(batch.players)
        ]
        rollout.finish(torch.cat(last_values, dim=1).cpu().numpy(), ppo.gamma, ppo.gae_lambda)
        self.num_timesteps += rollout.steps * len(batch)
        return True

    def train(self) -> None:
        ppo, optimizer = self.config.ppo, self.policy.optimizer
        self._update_learning_rate(optimizer)
        weights = self._tensor(np.float32([1, ppo.value_weight, -_along(ppo.entropy, self.fraction_done), 0]))
        history = []
        for _ in range(ppo.epochs):
            for samples in self.rollout.minibatches(ppo.minibatch, self.device):
                statistics = self._losses(samples)
                optimizer.zero_grad()
                (statistics @ weights).backward()
                torch.nn.utils.clip_grad_norm_(self.policy.parameters(), ppo.max_grad_norm, foreach=True)
                optimizer.step()
                history.append(statistics.detach())
        self._record(torch.stack(history).mean(dim=0).tolist())

    def _decide(self, observations: np.ndarray, masks: np.ndarray) -> list[np.ndarray]:
        """Sampled actions, their log-probabilities, and the values."""
        log_probs, values = self.policy.judge(self._tensor(observations), self._tensor(masks))
        _check_finite(values)
        totals = log_probs.softmax(dim=1).cumsum(dim=1)
        marks = (1 - torch.rand(len(totals), 1, device=self.device)) * totals[:, -1:]
        actions = torch.searchsorted(totals, marks)
        return [part.cpu().numpy() for part in (actions[:, 0], log_probs.gather(1, actions)[:, 0], values)]

    def _losses(self, samples: Samples) -> Tensor:
        """The means of `_STATISTICS` over a minibatch."""
        log_probs, values = self.policy.judge(samples.observations, samples.masks)
        log_ratios = log_probs.gather(1, samples.actions[:, None])[:, 0] - samples.log_probs
        ratios, clip = log_ratios.exp(), self.config.ppo.clip
        gains = torch.min(ratios * samples.advantages, ratios.clamp(1 - clip, 1 + clip) * samples.advantages)
        entropies = -(log_probs.softmax(dim=1) * log_probs).sum(dim=1)
        divergences = (ratios - 1 - log_ratios).detach()
        return torch.stack([-gains, (values - samples.returns) ** 2, entropies, divergences]).mean(dim=1)

    def _record(self, statistics: list[float]) -> None:
        _check_finite(torch.tensor(statistics), *self.policy.parameters())
        for name, value in zip(_STATISTICS, statistics, strict=True):
            self.logger.record(f"train/{name}", value)
        values, returns = self.rollout.values.ravel(), self.rollout.returns[: self.rollout.steps].ravel()
        self.logger.record("train/explained_variance", explained_variance(values, returns))

    def _tensor(self, array: np.ndarray) -> Tensor:
        return torch.from_numpy(array).to(self.device)


def _check_finite(*tensors: Tensor) -> None:
    if not all(tensor.isfinite().all() for tensor in tensors):
        raise RallyError("training diverged to NaN; the last checkpoint is kept. Try a lower learning rate")


def _along(ramp: tuple[float, float], fraction: float) -> float:
    return ramp[0] + (ramp[1] - ramp[0]) * fraction
