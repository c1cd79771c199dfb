"""MaskablePPO for games in which one policy holds several seats."""

import functools
import time
from collections.abc import Callable
from typing import Any, Self

import numpy as np
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.utils import explained_variance
from torch import Tensor

from rally_agents.config import Config
from rally_agents.training.algorithm.kernels import OPTION, STATISTICS, ppo_loss, sample
from rally_agents.training.algorithm.rollout import Rollout, Samples
from rally_agents.training.algorithm.soap import Soap
from rally_agents.training.hardware.devices import uses_bfloat16
from rally_agents.training.hardware.ranks import Ranks
from rally_agents.training.hardware.threads import WorkerThreads
from rally_agents.training.networks.module_policy import ModulePolicy
from rally_agents.training.networks.policy import Policy
from rally_agents.training.networks.symmetry import Symmetry
from rally_agents.training.panel import Evaluation, Panel
from rally_agents.training.selfplay.league import League, Shard
from rally_env import RallyError
from rally_env.core.chance import derive
from rally_env.support.checks import checked_count


class SelfPlayPPO(MaskablePPO):
    """Stock PPO would run all seats as one trajectory, and credit the loser's moves with the win."""

    policy: Policy

    def __init__(self, config: Config, ranks: Ranks) -> None:
        self.threads = WorkerThreads(config.threads or 1)
        self.league, self.config, self.ranks, ppo = (
            League(config, self.threads.size),
            config,
            ranks,
            config.ppo,
        )
        self.panel = Panel(config.report, self.league.variants)
        self.rollout = Rollout(ppo.rollout, self.league)
        self.seconds, self.updates = 0.0, 0
        """Spent so far, before and after any resuming."""
        self.curve: list[Evaluation] = []
        """The run's evaluations so far."""
        self.stop_requested = self.stopping = False
        """A request, made of any rank, becomes `stopping` on all after the update under way."""
        table = {"table": self.league.variant} if config.network.module else {}
        super().__init__(
            ModulePolicy if config.network.module else Policy,
            self.league,
            learning_rate=lambda remaining: _along(ppo.learning_rate, 1 - remaining),
            n_steps=1,  # of SB3's own buffer, which `rollout` replaces
            policy_kwargs={"config": config.network, **table},
            seed=config.seed,
            device=config.device,
        )
        self.uses_bfloat16 = uses_bfloat16(config.precision, self.device)
        self.trained = [parameter for parameter in self.policy.parameters() if parameter.requires_grad]
        self.policy.optimizer = (
            torch.optim.Adam(self.trained, 0, eps=1e-5, foreach=True)
            if ppo.optimizer == "adam"
            else Soap(self.trained, 0, self.threads, self.uses_bfloat16)
        )
        self.symmetry: Symmetry | None = None
        if config.symmetric and (mirror := self.league.variant.engine.mirror):
            self.symmetry = Symmetry(self.policy.layers(), mirror(self.league.variant))
            self.symmetry.begin()
        self.set_logger(Logger(None, []))
        self.deal()

    @property
    def fraction_done(self) -> float:
        """How much of the budget, of steps or else of minutes, is spent."""
        steps, minutes = self.config.steps, self.config.minutes or np.inf
        return min(1.0, self.num_timesteps / steps if steps else self.seconds / 60 / minutes)

    def deal(self) -> None:
        """New games, which no other rank, no earlier part of the run and no arena seed has."""
        seed = int(derive(self.config.seed, self.num_timesteps, self.ranks.rank))
        self.league.deal(seed)
        self._chance = np.random.default_rng(seed)

    def learn_to_budget(self, after_update: Callable[[], None]) -> None:
        """Play and update by turns."""
        self._warm_up()
        started = time.perf_counter() - self.seconds
        while self.fraction_done < 1 and not self.stopping:
            self.collect_rollouts()
            self.train()
            elapsed = (time.perf_counter() - started) * self.ranks.leads
            self.seconds, decisions, requests = self.ranks.total(
                elapsed, self.rollout.decisions, self.stop_requested
            )
            self.num_timesteps, self.stopping = self.num_timesteps + int(decisions), requests > 0
            self._count_update()
            after_update()

    def learn(  # type: ignore[override]
        self,
        total_timesteps: int,
        callback: Any = None,
        log_interval: int | None = 1,
        tb_log_name: str = "PPO",
        reset_num_timesteps: bool = True,
        use_masking: bool = True,
        progress_bar: bool = False,
    ) -> Self:
        """As in SB3: train for this many more decisions, in whole rollouts. No file is written."""
        if not use_masking:
            raise RallyError("use_masking: self-play always masks illegal actions")
        self.ranks, done = Ranks.alone(), 0 if reset_num_timesteps else self.num_timesteps
        self.config = self.config.overridden(steps=done + checked_count("total_timesteps", total_timesteps))
        self.num_timesteps, self._total_timesteps, going = done, done + total_timesteps, True
        callback = self._init_callback(callback, progress_bar=progress_bar)
        callback.on_training_start(locals(), globals())
        while going and self.fraction_done < 1:
            callback.on_rollout_start()
            self.collect_rollouts()
            for decisions in self.rollout.is_learner[: self.rollout.steps].sum(axis=1).tolist():
                self.num_timesteps += decisions * going
                going = going and callback.on_step()
            if going:
                callback.on_rollout_end()
                self.train()
                self._count_update()
                if log_interval and self.updates % log_interval == 0:
                    self.logger.dump(self.num_timesteps)
        callback.on_training_end()
        return self

    def collect_rollouts(self, *_: Any, **__: Any) -> bool:
        self._current_progress_remaining = 1 - self.fraction_done
        self.policy.set_training_mode(False)
        last_values = self.threads.map(self._play_shard, self.league.shards)
        self.rollout.finish(np.concatenate(last_values), self.config.ppo.gamma, self.config.ppo.gae_lambda)
        self.league.report_to_pool()
        return True

    def train(self) -> None:
        ppo = self.config.ppo
        self.policy.set_training_mode(True)
        self._update_learning_rate(self.policy.optimizer)
        chosen = self.rollout.worth_learning(ppo.keep)
        (samples,) = self.ranks.total(len(chosen))  # every rank must take as many steps
        parts, history = max(1, int(samples / self.ranks.size / ppo.minibatch)), []
        for _ in range(ppo.epochs):
            for minibatch in np.array_split(self._chance.permutation(chosen), parts):
                history.append(self._learn_from(np.sort(minibatch)))
        # Hosts may round differently, and each rank has its own running statistics.
        self.ranks.average(each for each in self.policy.state_dict().values() if each.is_floating_point())
        self._record(np.mean(history, axis=0).tolist())

    def _count_update(self) -> None:
        self.updates += 1
        if self.config.league.past and self.updates % self.config.league.every == 0:
            self.league.pool.admit(self.policy.frozen())

    def _excluded_save_params(self) -> list[str]:
        return [
            *super()._excluded_save_params(),
            "threads",
            "league",
            "ranks",
            "panel",
            "rollout",
            "trained",
            "symmetry",
        ]

    def _warm_up(self) -> None:
        """Compile, before the run's minutes begin."""
        shard = self.league.shards[0]
        self.policy.set_training_mode(False)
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
                shard.play(
                    rollout.actions[now],
                    progress_reward,
                    self.fraction_done,
                    rollout.rewards[now],
                    rollout.ended[now],
                )
            last_sights = (shard.observe(np.full(shard.games, seat)) for seat in range(shard.players))
            return np.column_stack([_array(self._heads(seen)[1]) for seen in last_sights])

    def _decide(self, observations: np.ndarray, masks: np.ndarray, chance: Any) -> tuple[np.ndarray, ...]:
        """Sampled actions, their log-probabilities, and the values."""
        logits, values = map(_array, self._heads(observations))
        actions, log_probs = np.empty(len(masks), np.int64), np.empty(len(masks), np.float32)
        sample(logits, masks, chance.random(len(masks)), np.empty(masks.shape[1], OPTION), actions, log_probs)
        _check_finite(values, log_probs)
        return actions, log_probs, values

    def _learn_from(self, minibatch: np.ndarray) -> np.ndarray:
        """One step of the optimiser. Returns the means of the STATISTICS."""
        ppo, parameters, size = self.config.ppo, self.trained, max(1, len(minibatch))
        weights = np.array([1, ppo.value_weight, -_along(ppo.entropy, self.fraction_done), 0]) / size

        def differentiate(indices: np.ndarray) -> tuple[np.ndarray, Any]:
            loss, sums = self._loss(self.rollout.samples(indices), weights)
            return sums, torch.autograd.grad(inputs=parameters, materialize_grads=True, **loss)

        sums, gradients = zip(
            *self.threads.map(differentiate, np.array_split(minibatch, self.threads.size)), strict=True
        )
        for parameter, shares in zip(parameters, zip(*gradients, strict=True), strict=True):
            parameter.grad = functools.reduce(Tensor.add, shares).contiguous()
        self.ranks.average(parameter.grad for parameter in parameters)
        if self.symmetry:
            self.symmetry.tie_gradients()
        torch.nn.utils.clip_grad_norm_(parameters, ppo.max_grad_norm, foreach=True)
        self.policy.optimizer.step()
        if self.symmetry:
            self.symmetry.tie_weights()
        return np.sum(sums, axis=0) / size

    def _loss(self, samples: Samples, weights: np.ndarray) -> tuple[dict[str, Any], np.ndarray]:
        """The network's outputs with the loss's gradients there, and the sums of the STATISTICS."""
        with self._precision():
            outputs = self._heads(samples.observations)
        (logits, values), sums = map(_array, outputs), np.zeros(len(STATISTICS))
        gradients, options = (np.zeros_like(logits), np.zeros_like(values)), np.empty(logits.shape[1], OPTION)
        ppo_loss(logits, values, *samples[1:], self.config.ppo.clip, weights, options, sums, *gradients)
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
