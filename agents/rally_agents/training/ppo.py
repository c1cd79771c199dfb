"""MaskablePPO for games in which one policy holds several seats."""

import functools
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
from rally_agents.training.crew import Crew
from rally_agents.training.devices import uses_bfloat16
from rally_agents.training.kernels import OPTION, STATISTICS, ppo_loss, sample
from rally_agents.training.league import League, Shard
from rally_agents.training.panel import Panel
from rally_agents.training.policy import Policy
from rally_agents.training.ranks import Ranks
from rally_agents.training.rollout import Rollout, Samples
from rally_agents.training.soap import Soap
from rally_env import RallyError
from rally_env.chance import derive


class SelfPlayPPO(MaskablePPO):
    """Stock PPO would run all seats as one trajectory, and credit the loser's moves with the win."""

    policy: Policy

    def __init__(self, config: Config, ranks: Ranks) -> None:
        self.crew = Crew(config.threads or 1)
        self.league, self.config, self.ranks, ppo = League(config, self.crew.size), config, ranks, config.ppo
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
        self.uses_bfloat16 = uses_bfloat16(config.precision, self.device)
        self.policy.optimizer = Soap(self.policy.parameters(), 0, self.crew, self.uses_bfloat16)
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
        self._chance = np.random.default_rng(seed)

    def learn_to_budget(self, callback: BaseCallback) -> None:
        """Play and update by turns. The callback runs after each update."""
        callback.init_callback(self)
        self._warm_up()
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

    def collect_rollouts(self, *_: Any, **__: Any) -> bool:
        last_values = self.crew.map(self._play_shard, self.league.shards)
        self.rollout.finish(np.concatenate(last_values), self.config.ppo.gamma, self.config.ppo.gae_lambda)
        self.league.report_to_pool()
        return True

    def train(self) -> None:
        ppo, parameters = self.config.ppo, list(self.policy.parameters())
        self._update_learning_rate(self.policy.optimizer)
        chosen = self.rollout.worth_learning(ppo.keep)
        (samples,) = self.ranks.total(len(chosen))  # every rank must take as many steps
        parts, history = max(1, int(samples / self.ranks.size / ppo.minibatch)), []
        for _ in range(ppo.epochs):
            for minibatch in np.array_split(self._chance.permutation(chosen), parts):
                history.append(self._learn_from(np.sort(minibatch), parameters))
        self.ranks.average(parameter.data for parameter in parameters)  # hosts may round differently
        self._record(np.mean(history, axis=0).tolist())

    def _warm_up(self) -> None:
        """Compile, before the run's minutes begin."""
        shard = self.league.shards[0]
        self.rollout.look(0, shard)
        first = self.rollout.samples(np.arange(1))
        self._decide(first.observations, first.masks, np.random.default_rng(0))
        self._loss(first, np.zeros(len(STATISTICS)))

    def _play_shard(self, shard: Shard) -> np.ndarray:
        """Fill in the shard's games. Returns games × players: what each seat expects after the last step."""
        ppo, rollout = self.config.ppo, self.rollout
        progress_reward = ppo.progress_reward * max(0, 1 - self.fraction_done / ppo.progress_until)
        with torch.no_grad(), self._precision():
            for step in range(rollout.steps):
                rollout.look(step, shard)
                now, is_learner = (step, shard.rows), rollout.is_learner[step, shard.rows]
                own = now if is_learner.all() else (step, shard.rows.start + np.flatnonzero(is_learner))
                decisions = self._decide(rollout.observations[own], rollout.masks[own], shard.chance)
                rollout.actions[own], rollout.log_probs[own], rollout.values[own] = decisions
                shard.play(rollout.actions[now], progress_reward, rollout.rewards[now], rollout.ended[now])
            last_sights = (shard.observe(np.full(shard.games, seat)) for seat in range(shard.players))
            return np.column_stack([_array(self._heads(seen)[1]) for seen in last_sights])

    def _decide(self, observations: np.ndarray, masks: np.ndarray, chance: Any) -> tuple[np.ndarray, ...]:
        """Sampled actions, their log-probabilities, and the values."""
        logits, values = map(_array, self._heads(observations))
        actions, log_probs = np.empty(len(masks), np.int64), np.empty(len(masks), np.float32)
        sample(logits, masks, chance.random(len(masks)), np.empty(masks.shape[1], OPTION), actions, log_probs)
        _check_finite(values, log_probs)
        return actions, log_probs, values

    def _learn_from(self, minibatch: np.ndarray, parameters: list[Any]) -> np.ndarray:
        """One step of the optimiser. Returns the means of the STATISTICS."""
        ppo, size = self.config.ppo, max(1, len(minibatch))
        weights = np.array([1, ppo.value_weight, -_along(ppo.entropy, self.fraction_done), 0]) / size

        def differentiate(indices: np.ndarray) -> tuple[np.ndarray, Any]:
            loss, sums = self._loss(self.rollout.samples(indices), weights)
            return sums, torch.autograd.grad(inputs=parameters, **loss)

        sums, gradients = zip(
            *self.crew.map(differentiate, np.array_split(minibatch, self.crew.size)), strict=True
        )
        for parameter, shares in zip(parameters, zip(*gradients, strict=True), strict=True):
            parameter.grad = functools.reduce(Tensor.add_, shares)
        self.ranks.average(parameter.grad for parameter in parameters)
        torch.nn.utils.clip_grad_norm_(parameters, ppo.max_grad_norm, foreach=True)
        self.policy.optimizer.step()
        return np.sum(sums, axis=0) / size

    def _loss(self, samples: Samples, weights: np.ndarray) -> tuple[dict[str, Any], np.ndarray]:
        """The network's outputs with the loss's gradients there, and the sums of the STATISTICS."""
        with self._precision():
            outputs = self._heads(samples.observations)
        arrays, sums = list(map(_array, outputs)), np.zeros(len(STATISTICS))
        gradients, options = list(map(np.zeros_like, arrays)), np.empty(samples.masks.shape[1], OPTION)
        ppo_loss(*arrays, *samples[1:], self.config.ppo.clip, weights, options, sums, *gradients)
        return {"outputs": outputs, "grad_outputs": list(map(self._tensor, gradients))}, sums

    def _heads(self, observations: np.ndarray) -> tuple[Tensor, Tensor]:
        return self.policy.heads(self._tensor(observations))

    def _precision(self) -> torch.autocast:
        return torch.autocast(self.device.type, torch.bfloat16, enabled=self.uses_bfloat16)

    def _record(self, statistics: list[float]) -> None:
        _check_finite(np.array(statistics), *map(_array, self.policy.parameters()))
        for name, value in zip(STATISTICS, statistics, strict=True):
            self.logger.record(f"train/{name}", value)
        rollout, own = self.rollout, self.rollout.is_learner[: self.rollout.steps]
        values, returns = rollout.values[own], rollout.returns[: rollout.steps][own]
        self.logger.record("train/explained_variance", explained_variance(values, returns))

    def _tensor(self, array: np.ndarray) -> Tensor:
        return torch.from_numpy(array).to(self.device)


def _array(tensor: Tensor) -> np.ndarray:
    return tensor.numpy(force=True)


def _check_finite(*arrays: np.ndarray) -> None:
    if not all(np.isfinite(array).all() for array in arrays):
        raise RallyError("training diverged to NaN; the last checkpoint is kept. Try a lower learning rate")


def _along(ramp: tuple[float, float], fraction: float) -> float:
    return ramp[0] + (ramp[1] - ramp[0]) * fraction
