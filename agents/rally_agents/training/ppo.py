"""MaskablePPO for games in which one policy holds several seats."""

import time
from typing import Any

import numpy as np
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.utils import explained_variance
from torch import Tensor

from rally_agents.config import Config
from rally_agents.training.league import League
from rally_agents.training.panel import Panel
from rally_agents.training.policy import Policy
from rally_agents.training.ranks import Ranks
from rally_agents.training.rollout import Rollout, Samples
from rally_env import RallyError
from rally_env.chance import derive

_STATISTICS = ("policy_loss", "value_loss", "entropy", "approx_kl")


class SelfPlayPPO(MaskablePPO):
    """Stock PPO would run all seats as one trajectory, and credit the loser's moves with the win."""

    policy: Policy

    def __init__(self, config: Config, ranks: Ranks) -> None:
        self.league, self.config, self.ranks, ppo = League(config), config, ranks, config.ppo
        self.panel = Panel(config.report, self.league.variants)
        self.rollout = Rollout(ppo.rollout, self.league)
        self.seconds, self.updates = 0.0, 0
        """Spent so far, in this and earlier sittings."""
        self.stop_requested = self.stopping = False
        """A request, made of any rank, becomes `stopping` on all after the update under way."""
        super().__init__(
            Policy,
            self.league,
            learning_rate=lambda remaining: _along(ppo.learning_rate, 1 - remaining),
            n_steps=1,  # of SB3's own buffer, which `rollout` replaces
            policy_kwargs={"config": config.network},
            seed=config.seed,
            device=config.device,
        )
        self.set_logger(Logger(None, []))
        self.deal()

    @property
    def fraction_done(self) -> float:
        """How much of the budget, of steps or else of minutes, is spent."""
        steps, minutes = self.config.steps, self.config.minutes or np.inf
        return min(1.0, self.num_timesteps / steps if steps else self.seconds / 60 / minutes)

    def deal(self) -> None:
        """New games, which no other rank, no earlier sitting and no arena seed has."""
        seed = int(derive(self.config.seed, self.num_timesteps, self.ranks.rank))
        self.league.deal(seed)
        torch.manual_seed(seed)

    def learn_to_budget(self, callback: BaseCallback) -> None:
        """Play and update by turns. The callback runs after each update."""
        callback.init_callback(self)
        started = time.perf_counter() - self.seconds
        while self.fraction_done < 1 and not self.stopping:
            self._current_progress_remaining = 1 - self.fraction_done
            self.collect_rollouts()
            self.train()
            elapsed = (time.perf_counter() - started) * self.ranks.leads
            self.seconds, decisions, requests = self.ranks.total(
                elapsed, self.rollout.decisions, self.stop_requested
            )
            self.num_timesteps, self.stopping = self.num_timesteps + int(decisions), requests > 0
            self.updates += 1
            if self.updates % self.config.league.every == 0:
                self.league.pool.admit(self.policy.to_numpy())
            callback.on_step()

    @torch.inference_mode()
    def collect_rollouts(self, *_: Any, **__: Any) -> bool:
        ppo, rollout, league = self.config.ppo, self.rollout, self.league
        progress_reward = ppo.progress_reward * max(0, 1 - self.fraction_done / ppo.progress_until)
        for step in range(rollout.steps):
            rollout.look(step, league)
            own = slice(None) if rollout.is_learner[step].all() else rollout.is_learner[step]
            decisions = self._decide(rollout.observations[step, own], rollout.masks[step, own])
            rollout.actions[step, own], rollout.log_probs[step, own], rollout.values[step, own] = decisions
            rollout.rewards[step], rollout.ended[step] = league.play(rollout.actions[step], progress_reward)
        last_sights = (league.observe(np.full(league.num_envs, seat)) for seat in range(league.players))
        last_values = torch.cat(
            [self.policy.predict_values(self._tensor(seen)) for seen in last_sights], dim=1
        )
        rollout.finish(last_values.cpu().numpy(), ppo.gamma, ppo.gae_lambda)
        return True

    def train(self) -> None:
        ppo, optimizer = self.config.ppo, self.policy.optimizer
        self._update_learning_rate(optimizer)
        entropy = _along(ppo.entropy, self.fraction_done)
        weights = self._tensor(np.array([1, ppo.value_weight, -entropy, 0], np.float32))
        chosen = self.rollout.worth_learning(ppo.keep)
        (samples,) = self.ranks.total(len(chosen))  # every rank must take as many steps
        parts, history = max(1, int(samples / self.ranks.size / ppo.minibatch)), []
        for _ in range(ppo.epochs):
            for minibatch in self.rollout.minibatches(chosen, parts, self.device):
                statistics = self._losses(minibatch)
                optimizer.zero_grad()
                (statistics @ weights).backward()
                self.ranks.average(parameter.grad for parameter in self.policy.parameters())
                torch.nn.utils.clip_grad_norm_(self.policy.parameters(), ppo.max_grad_norm, foreach=True)
                optimizer.step()
                history.append(statistics.detach())
        self.ranks.average(
            parameter.data for parameter in self.policy.parameters()
        )  # hosts may round differently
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
        rollout, own = self.rollout, self.rollout.is_learner[: self.rollout.steps]
        values, returns = rollout.values[own], rollout.returns[: rollout.steps][own]
        self.logger.record("train/explained_variance", explained_variance(values, returns))

    def _tensor(self, array: np.ndarray) -> Tensor:
        return torch.from_numpy(array).to(self.device)


def _check_finite(*tensors: Tensor) -> None:
    if not all(tensor.isfinite().all() for tensor in tensors):
        raise RallyError("training diverged to NaN; the last checkpoint is kept. Try a lower learning rate")


def _along(ramp: tuple[float, float], fraction: float) -> float:
    return ramp[0] + (ramp[1] - ramp[0]) * fraction
