"""MaskablePPO for games in which one policy holds several seats."""

import time
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, Self

import numpy as np
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.utils import explained_variance
from torch import Tensor

from rally_agents.bots.networks.relative import AnyNetwork
from rally_agents.config import Config, interpolate
from rally_agents.training.algorithm.kernels import IMITATION_LOSS, OPTION, STATISTICS, sample
from rally_agents.training.algorithm.losses import Loss, loss_on_dataset, loss_on_rollout
from rally_agents.training.algorithm.rollout import Rollout, Rows
from rally_agents.training.hardware.precision import uses_bfloat16
from rally_agents.training.hardware.ranks import Ranks
from rally_agents.training.hardware.threads import WorkerThreads
from rally_agents.training.imitation.dataset import Dataset
from rally_agents.training.imitation.magnet import Magnet
from rally_agents.training.networks.module_policy import ModulePolicy
from rally_agents.training.networks.policy import Policy
from rally_agents.training.networks.rehearsal import rehearse
from rally_agents.training.networks.relative_policy import policy_for
from rally_agents.training.networks.symmetry import Symmetry
from rally_agents.training.optimization.gradients import gradients_of, set_gradients
from rally_agents.training.optimization.soap import Soap
from rally_agents.training.panel import Evaluation, Panel
from rally_agents.training.selfplay.league import League, Shard
from rally_agents.training.sequences import count_rows
from rally_env import RallyError
from rally_env.core.chance import derive
from rally_env.support.checks import checked_count


class SelfPlayPPO(MaskablePPO):
    """PPO that follows each seat's own decisions.

    Stock PPO would run all seats as one trajectory, and credit the loser's moves with the win.
    """

    policy: Policy

    def __init__(self, config: Config, ranks: Ranks) -> None:
        self.threads = WorkerThreads(config.threads or 1)
        self.league = League(config, self.threads.size)
        self.config, self.ranks, ppo = config, ranks, config.ppo
        self.panel = Panel(config.report, self.league.variants)
        path = config.imitation.dataset
        self.dataset = None if path is None else Dataset(path, self.league.interface)
        self.seconds, self.updates = 0.0, 0
        """The totals of the whole run, including its parts before it was resumed."""
        self.curve: list[Evaluation] = []
        """The run's evaluations so far."""
        self.stop_requested = self.stopping = False
        """When one rank has `stop_requested`, all have `stopping` after the update that is under way."""
        policy, keywords = policy_for(self.league.interface, bool(config.network.module))
        super().__init__(
            policy,
            self.league,
            learning_rate=lambda remaining: interpolate(ppo.learning_rate, 1 - remaining),
            n_steps=1,  # of SB3's own buffer, which `rollout` replaces
            policy_kwargs={"config": config.network, **keywords},
            seed=config.seed,
            device=config.device,
        )
        self.policy.uses_bfloat16 = uses_bfloat16(config.precision, self.device)
        self.rollout = Rollout(ppo.rollout, self.league, self.policy.state_size)
        self.trained = self.policy.trained_parameters()
        if isinstance(self.policy, ModulePolicy):
            # Batch normalisation cannot learn from one row. With memory, a long sequence ends alone anyway.
            self.policy.fewest_rows = 1 if self.policy.state_size else min(2, ppo.minibatch)
            rehearse(self.policy, self._new_optimizer)
        self.policy.optimizer = self._new_optimizer()
        self.symmetry: Symmetry | None = None
        if config.symmetric and (mirror := self.league.variant.engine.mirror):
            self.symmetry = Symmetry(self.policy.layers(), mirror(self.league.variant))
            self.symmetry.begin()
        span = config.imitation.magnet
        self.magnet = None if span is None else Magnet(self.policy, span)
        self.set_logger(Logger(None, []))
        self.deal()

    @property
    def uses_bfloat16(self) -> bool:
        return self.policy.uses_bfloat16

    @property
    def fraction_done(self) -> float:
        """How much of the budget, of steps or else of minutes, is spent."""
        steps, minutes = self.config.steps, self.config.minutes or np.inf
        return min(1.0, self.num_timesteps / steps if steps else self.seconds / 60 / minutes)

    def frozen(self) -> AnyNetwork:
        """The network that the run's bot plays with."""
        return (self.magnet.policy if self.magnet else self.policy).frozen()

    def deal(self) -> None:
        """Deal new games, which differ from those of other ranks, of the run so far and of the arena."""
        seed = int(derive(self.config.seed, self.num_timesteps, self.ranks.rank))
        self.league.deal(seed)
        self._chance = np.random.default_rng(seed)

    def learn_to_budget(self, after_update: Callable[[], None]) -> None:
        """Play rollouts and learn from them, until the budget is spent or the run is asked to stop."""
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
        map_shards = self.threads.map if self.policy.plays_in_threads else map
        last_values = list(map_shards(self._play_shard, self.league.shards))
        self.rollout.finish(np.concatenate(last_values), self.config.ppo.gamma, self.config.ppo.gae_lambda)
        self.league.report_to_pool()
        return True

    def train(self) -> None:
        ppo = self.config.ppo
        self.policy.set_training_mode(True)
        self._update_learning_rate(self.policy.optimizer)
        chosen = self.rollout.select_samples(ppo.keep)
        (samples,) = self.ranks.total(count_rows(chosen))  # every rank must take as many steps
        parts, history = max(1, int(samples / self.ranks.size / ppo.minibatch)), []
        for _ in range(ppo.epochs):
            for places in np.array_split(self._chance.permutation(len(chosen)), parts):
                history.append(self._learn_from(chosen[np.sort(places)]))
        # Hosts may round differently, and each rank has its own running statistics.
        tensors = *self.trained, *self.policy.buffers()
        self.ranks.average(each.detach() for each in tensors if each.is_floating_point())
        self._record(np.mean(history, axis=0).tolist())

    def _new_optimizer(self) -> torch.optim.Optimizer:
        if self.config.ppo.optimizer == "adam":
            return torch.optim.Adam(self.trained, 0, eps=1e-5, foreach=True)
        return Soap(self.trained, 0, self.threads, self.uses_bfloat16)

    def _count_update(self) -> None:
        self.updates += 1
        if self.magnet:
            self.magnet.follow(self.fraction_done - (1 - self._current_progress_remaining))
        self.league.redraw(self.updates)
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
            "dataset",
            "magnet",
            "trained",
            "symmetry",
        ]

    def _warm_up(self) -> None:
        """Compile the kernels now, so that this does not count against the run's minutes.

        The games are newly dealt, so the first rollout clears the state that this leaves.
        """
        self.policy.set_training_mode(False)
        self.rollout.look(0, self.league.shards[0])
        self._decide((0, slice(1)), np.random.default_rng(0))
        weights, first = np.ones(len(STATISTICS)), np.zeros((1, 1) if self.rollout.states else 1, np.int64)
        self._loss(first, weights)
        if self.dataset:
            loss_on_dataset(self.policy, self.dataset, first, 1)

    def _play_shard(self, shard: Shard) -> np.ndarray:
        """Fill in the shard's part of the rollout. Returns each seat's last value, as games × players."""
        ppo, rollout = self.config.ppo, self.rollout
        progress_reward = ppo.progress_reward * max(0, 1 - self.fraction_done / ppo.progress_until)
        is_taught = self.config.imitation.weight_at(self.fraction_done) > 0
        with torch.no_grad(), self.policy.precision():
            for step in range(rollout.steps):
                rollout.look(step, shard)
                now, is_learner = (step, shard.rows), rollout.is_learner[step, shard.rows]
                own = now if is_learner.all() else (step, shard.rows.start + np.flatnonzero(is_learner))
                if is_learner.any():
                    self._decide(own, shard.chance)
                if rollout.targets is not None and is_taught:
                    shard.ask_teacher(rollout.targets[now])
                shard.play(
                    rollout.actions[now],
                    progress_reward,
                    self.fraction_done,
                    rollout.rewards[now],
                    rollout.ended[now],
                )
            rollout.forget_ended_games(shard)
            return np.column_stack([self._last_values(shard, seat) for seat in range(shard.players)])

    def _decide(self, rows: Rows, chance: np.random.Generator) -> None:
        """Sample these rows' actions into the rollout, which also keeps the next states if there are any."""
        rollout, masks = self.rollout, self.rollout.masks[rows]
        states = rollout.states.at_rows[rows] if rollout.states else None
        logits, values, *next_states = self._forward(rollout.observations[rows], states)
        actions, log_probs = np.empty(len(masks), np.int64), np.empty(len(masks), np.float32)
        sample(logits, masks, chance.random(len(masks)), np.empty(masks.shape[1], OPTION), actions, log_probs)
        _check_finite(values, log_probs)
        rollout.actions[rows], rollout.log_probs[rows], rollout.values[rows] = actions, log_probs, values
        if next_states:
            rollout.remember(rows, *next_states)

    def _last_values(self, shard: Shard, seat: int) -> np.ndarray:
        states = self.rollout.states.current[shard.rows, seat] if self.rollout.states else None
        return self._forward(shard.observe(np.full(shard.games, seat)), states)[1]

    def _forward(self, observations: np.ndarray, states: np.ndarray | None) -> list[np.ndarray]:
        """The logits, the values and, with memory, the next states."""
        policy, seen = self.policy, self.policy.tensor(observations)
        outputs = policy.heads(seen) if states is None else policy.step(seen, policy.tensor(states))
        return list(map(_array, outputs))

    def _learn_from(self, minibatch: np.ndarray) -> np.ndarray:
        """One step of the optimiser. Returns the means of the STATISTICS."""
        if 0 < len(minibatch) < self.policy.fewest_rows:
            minibatch = minibatch.repeat(self.policy.fewest_rows, axis=0)
        size, parameters = max(1, count_rows(minibatch)), self.trained
        weights = self._weights_of_losses() / size
        losses = [partial(self._loss, share, weights) for share in self._shares_of(minibatch)]
        if self.dataset and weights[IMITATION_LOSS]:
            count = max(size, self.policy.fewest_rows)
            drawn = self.dataset.draw(self._chance, count, in_episodes=self.policy.state_size > 0)
            on_dataset = partial(loss_on_dataset, self.policy, self.dataset, weight=weights[IMITATION_LOSS])
            losses += [partial(on_dataset, share) for share in self._shares_of(drawn)]
        sums = self._backpropagate(losses)
        self.ranks.average(parameter.grad for parameter in parameters)
        if self.symmetry:
            self.symmetry.tie_gradients()
        torch.nn.utils.clip_grad_norm_(parameters, self.config.ppo.max_grad_norm, foreach=True)
        self.policy.optimizer.step()
        if self.symmetry:
            self.symmetry.tie_weights()
        return sums / size

    def _weights_of_losses(self) -> np.ndarray:
        """One for each of the STATISTICS. The value head learns from the games even in imitation alone."""
        ppo, imitation, done = self.config.ppo, self.config.imitation, self.fraction_done
        policy, entropy = (0, 0.0) if imitation.alone else (1, interpolate(ppo.entropy, done))
        return np.array([policy, ppo.value_weight, -entropy, 0, imitation.weight_at(done)])

    def _shares_of(self, minibatch: np.ndarray) -> list[np.ndarray]:
        """Divide a minibatch among the threads, so that none gets fewer rows than the policy needs."""
        most = self.threads.size if self.policy.learns_in_shares else 1
        count = min(most, len(minibatch) // self.policy.fewest_rows)
        return np.array_split(minibatch, count) if count else []

    def _backpropagate(self, losses: Sequence[Callable[[], Loss]]) -> np.ndarray:
        """Compute some losses, and set the gradients of their sum. Returns the sums of the STATISTICS."""

        def backward(loss: Loss) -> tuple[Sequence[Tensor], np.ndarray]:
            output_gradients = list(map(self.policy.tensor, loss.gradients))
            return gradients_of(loss.outputs, output_gradients, self.trained), loss.sums

        if self.policy.learns_in_threads:
            results = self.threads.map(lambda forward: backward(forward()), losses)
        elif self.policy.learns_in_shares:
            results = self.threads.map(backward, (forward() for forward in losses))
        else:
            results = [backward(forward()) for forward in losses]
        set_gradients(self.trained, [gradients for gradients, _ in results])
        return sum((sums for _, sums in results), np.zeros(len(STATISTICS)))

    def _loss(self, share: np.ndarray, weights: np.ndarray) -> Loss:
        return loss_on_rollout(self.policy, self.rollout, share, self.config.ppo.clip, weights, self.magnet)

    def _record(self, statistics: list[float]) -> None:
        _check_finite(np.array(statistics), *map(_array, self.trained))
        for name, value in zip(STATISTICS, statistics, strict=True):
            if name != STATISTICS[IMITATION_LOSS] or self.config.imitation.is_on:
                self.logger.record(f"train/{name}", value)
        rollout, own = self.rollout, self.rollout.is_learner[: self.rollout.steps]
        values, returns = rollout.values[own], rollout.returns[: rollout.steps][own]
        if len(values):
            self.logger.record("train/explained_variance", explained_variance(values, returns))


def _array(tensor: Tensor) -> np.ndarray:
    return tensor.numpy(force=True)


def _check_finite(*arrays: np.ndarray) -> None:
    if not all(np.isfinite(array).all() for array in arrays):
        raise RallyError("training diverged to NaN; the last checkpoint is kept. Try a lower learning rate")
