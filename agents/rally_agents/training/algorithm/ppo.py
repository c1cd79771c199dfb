"""PPO by self-play: the loop, collecting, learning and the loss.

One policy holds several seats, and each seat's decisions make a trajectory of their own. Stock PPO would run
all seats as one, and credit the loser's moves with the win.
"""

import time
from collections import defaultdict
from collections.abc import Callable
from statistics import fmean

import numpy as np
import torch
from stable_baselines3.common.utils import explained_variance, set_random_seed, update_learning_rate
from torch import Tensor

from rally_agents.bots.networks.botfile import AnyNetwork, BotFile
from rally_agents.config import Config, interpolate
from rally_agents.training.algorithm.distribution import divergence, log_probs_and_entropy, sample
from rally_agents.training.algorithm.magnet import Magnet
from rally_agents.training.algorithm.rollout import Rollout
from rally_agents.training.algorithm.soap import Soap
from rally_agents.training.hardware.devices import choose_device, keep_freed_memory, uses_bfloat16
from rally_agents.training.hardware.ranks import Ranks
from rally_agents.training.imitation.dataset import Dataset
from rally_agents.training.networks.module_policy import ModulePolicy
from rally_agents.training.networks.policy import Policy, zero_gradients
from rally_agents.training.networks.rehearsal import rehearse
from rally_agents.training.networks.sparse_linear import compile_products
from rally_agents.training.selfplay.league import League
from rally_agents.training.sequences import count_rows, packed
from rally_env import RallyError
from rally_env.core.chance import derive


class Trainer:
    """One rank's part of a run. Wherever a method takes `done`, that is the share of the budget spent.

    Args:
        config: From `plan_run`, which fills in its defaults.
        ranks: The processes that train together.
        start: A network whose weights the policy begins with.
    """

    def __init__(self, config: Config, ranks: Ranks, start: AnyNetwork | None = None) -> None:
        self.config, self.ranks, imitation = config, ranks, config.imitation
        self.device = choose_device(config.device, config.threads or 1, ranks)
        keep_freed_memory()
        self.league = league = League(config, ranks.share_of(config.ppo.games))
        self.dataset = None if imitation.dataset is None else Dataset(imitation.dataset, league.interface)

        tallies = 1 + len(league.interface.batch(1).counts()) if config.ppo.auxiliary_weight else 0
        forecasts = 1 + 2 * tallies if config.ppo.auxiliary_weight or config.ppo.outcome_weight else 0

        set_random_seed(config.seed, using_cuda=self.device.type == "cuda")
        kind = ModulePolicy if config.network.module else Policy
        self.policy: Policy = kind.new(config.network, league.interface, forecasts).to(self.device)
        self.policy.uses_bfloat16 = uses_bfloat16(config.precision, self.device)
        self.trained = self.policy.trained_parameters()
        if isinstance(self.policy, ModulePolicy):
            rehearse(self.policy, config.ppo.minibatch, self._new_optimizer)
        if start:
            self.policy.take_weights(start)
        self.policy.optimizer = self._new_optimizer()
        self.magnet = None if imitation.magnet is None else Magnet(self.policy, imitation.magnet)
        self.rollout = Rollout(config.ppo.rollout, league, self.policy.state_size, forecasts)

        self.num_timesteps, self.updates, self.seconds = 0, 0, 0.0
        """The totals of the whole run, including its parts before it was resumed."""
        self.statistics: dict[str, float] = {}
        """The latest update's point on each curve."""
        self.stop_requested = self.stopping = False
        """When one rank has `stop_requested`, all have `stopping` after the update that is under way."""
        self.deal()

    @property
    def fraction_done(self) -> float:
        """How much of the budget, of steps or else of minutes, is spent."""
        steps, minutes = self.config.steps, self.config.minutes or np.inf
        return min(1.0, self.num_timesteps / steps if steps else self.seconds / 60 / minutes)

    def frozen(self) -> AnyNetwork:
        """Return the network that the run's bot plays with."""
        return (self.magnet.policy if self.magnet else self.policy).frozen()

    def bot_file(self) -> BotFile:
        """Return the run's bot as it stands. It gives no win chance until that has been measured."""
        value_is_reward = all(
            part.games.ppo.value_is_reward(self.fraction_done) for part in self.league.parts
        )
        return BotFile(
            self.frozen(), self.league.interface, value_is_reward, self.config.temperature or 0.0, []
        )

    def deal(self) -> None:
        """Deal new games, which differ from those of other ranks, of the run so far and of the arena."""
        seed = int(derive(self.config.seed, self.num_timesteps, self.ranks.rank))
        self.league.deal(seed)
        self._shuffling, self._sampling = map(np.random.default_rng, (seed, int(derive(seed, 0))))

    def spend_budget(self, after_update: Callable[[], None]) -> None:
        """Play rollouts and learn from them, until the budget is spent or the run is asked to stop."""
        self._warm_up()
        started = time.perf_counter() - self.seconds
        while (done := self.fraction_done) < 1 and not self.stopping:
            self.collect(done)
            self.update(done)
            elapsed = (time.perf_counter() - started) * self.ranks.leads  # all go by the first rank's clock
            self.seconds, decisions, requests = self.ranks.total(
                elapsed, self.rollout.decisions, self.stop_requested
            )
            self.num_timesteps, self.stopping = self.num_timesteps + int(decisions), requests > 0
            self.finish_update(spent=self.fraction_done - done)
            after_update()

    @torch.no_grad()
    def collect(self, done: float) -> None:
        """Play `ppo.rollout` steps in every game, and work out each decision's advantage."""
        policy, league, rollout, ppo = self.policy, self.league, self.rollout, self.config.ppo
        policy.set_training_mode(False)
        with policy.precision():
            for step in range(rollout.steps):
                rollout.observe(step)
                self._decide(step)
                if rollout.targets is not None and self.config.imitation.weight_at(done):
                    league.ask_teacher(rollout.targets[step])
                for rows, played in league.play(rollout.actions[step], done):
                    rollout.record(step, rows, played)
            last = np.zeros((league.games, league.players, 1 + policy.forecasts), np.float32)
            for seat, (games, observations, states) in enumerate(rollout.last_seen()):
                if len(games):
                    _, values, _, forecasts = policy.heads(observations, states)
                    outputs = (
                        values[:, None] if forecasts is None else torch.column_stack([values, forecasts])
                    )
                    last[games, seat] = outputs.numpy(force=True)
        rollout.estimate_advantages(last, ppo)

    def update(self, done: float) -> None:
        """Learn from the rollout, with one step of the optimiser for each minibatch."""
        ppo, rollout, optimizer = self.config.ppo, self.rollout, self.policy.optimizer
        self.policy.set_training_mode(True)
        update_learning_rate(optimizer, learning_rate := interpolate(ppo.learning_rate, done))
        chosen, terms = rollout.select(ppo.keep, self._shuffling), defaultdict[str, list[float]](list)
        (rows,) = self.ranks.total(count_rows(chosen))  # every rank must take as many steps
        minibatches = max(1, int(rows / self.ranks.teams / ppo.minibatch))
        for _ in range(ppo.epochs):
            for places in np.array_split(self._shuffling.permutation(len(chosen)), minibatches):
                for name, term in self.backpropagate(chosen[np.sort(places)], done).items():
                    terms[name].append(term.item())
                self.ranks.average(parameter.grad for parameter in self.trained)
                torch.nn.utils.clip_grad_norm_(self.trained, ppo.max_grad_norm)
                optimizer.step()
        # Hosts may round differently, and each rank has its own running statistics.
        tensors = *self.trained, *self.policy.buffers()
        self.ranks.average(each.detach() for each in tensors if each.is_floating_point())

        self.statistics = {f"train/{name}": fmean(each) for name, each in terms.items()}
        _check_finite(np.array([*self.statistics.values()]), *(p.numpy(force=True) for p in self.trained))
        self.statistics["train/learning_rate"] = learning_rate
        if (own := rollout.is_learner[: rollout.steps]).any():
            returns = rollout.returns[: rollout.steps][own]
            self.statistics["train/explained_variance"] = explained_variance(rollout.values[own], returns)

    def backpropagate(self, minibatch: np.ndarray, done: float) -> dict[str, Tensor]:
        """Set the gradients of the loss on some of what `Rollout.select` chose. Returns the loss's terms."""
        policy, ppo, imitation = self.policy, self.config.ppo, self.config.imitation
        zero_gradients(self.trained)
        if not len(minibatch):
            return {}
        batch = self.rollout.minibatch(minibatch, policy.fewest_rows)
        with policy.precision():
            logits, values, _, forecasts = policy.heads(batch.observations, batch.states, batch.widths)
        advantages, returns = policy.tensor(batch.advantages), policy.tensor(batch.returns)

        log_probs, entropies = log_probs_and_entropy(logits, batch.masks, batch.actions)
        log_ratio = log_probs - policy.tensor(batch.log_probs)
        ratio = log_ratio.exp()
        clipped = ratio.clamp(1 - ppo.clip, 1 + ppo.clip)
        policy_loss = -torch.min(ratio * advantages, clipped * advantages).mean()
        value_loss = (values - returns).square().mean()
        entropy = entropies.mean()

        # In imitation alone, the value head still learns from the games.
        loss = (policy_loss - interpolate(ppo.entropy, done) * entropy) * (not imitation.alone)
        loss = loss + ppo.value_weight * value_loss
        terms = {"policy_loss": policy_loss, "value_loss": value_loss, "entropy": entropy}
        if forecasts is not None and batch.forecasts is not None:
            errors, in_sample = (forecasts - policy.tensor(batch.forecasts)).square(), batch.in_sample
            terms["outcome_loss"] = errors[policy.tensor(in_sample), 0].sum() / max(1, in_sample.sum())
            loss = loss + ppo.outcome_weight * terms["outcome_loss"]
            if ppo.auxiliary_weight:
                terms["auxiliary_loss"] = errors[:, 1:].mean()
                loss = loss + ppo.auxiliary_weight * terms["auxiliary_loss"]
        if (weight := imitation.weight_at(done)) and not self.dataset:
            targets = self.magnet.targets(batch) if self.magnet else batch.targets
            terms["imitation_loss"] = divergence(logits, batch.masks, targets)
            loss = loss + weight * terms["imitation_loss"]
        loss.backward()

        if weight and self.dataset:  # in a pass of its own, since `forward` may change a module's buffers
            terms["imitation_loss"] = self._loss_on_dataset(self.dataset, len(batch.actions))
            (weight * terms["imitation_loss"]).backward()
        return terms | {"approx_kl": (ratio - 1 - log_ratio).detach().mean()}

    def finish_update(self, spent: float) -> None:
        """Move the magnet and the league on, after an update that has spent this share of the budget."""
        self.updates += 1
        if self.magnet:
            self.magnet.follow(spent)
        self.league.redraw(self.updates)
        plan, pool = self.config.league, self.league.pool
        if (
            early_to_come := (plan.early or 0) - len(pool.past)
        ) > 0:  # each is twice as old as the one before
            is_due = self.fraction_done >= self.config.ppo.progress_until / 2**early_to_come
        else:
            is_due = plan.past > 0 and self.updates % plan.every == 0
        if is_due:
            pool.admit(self.policy.frozen())

    def _decide(self, step: int) -> None:
        """Sample an action into the rollout for each game in which the learner is to move."""
        rollout, is_learner = self.rollout, self.rollout.is_learner[step]
        if not is_learner.any():
            return
        games = slice(None) if is_learner.all() else np.flatnonzero(is_learner)  # a slice copies nothing
        rows, memory = (step, games), rollout.memory
        states_before = memory.at_rows[rows] if memory else None
        logits, values, states, forecasts = self.policy.heads(rollout.observations[rows], states_before)
        rollout.actions[rows], rollout.log_probs[rows] = sample(logits, rollout.masks[rows], self._sampling)
        rollout.values[rows] = values.numpy(force=True)
        _check_finite(rollout.values[rows], rollout.log_probs[rows])
        if rollout.forecasts and forecasts is not None:
            rollout.forecasts.made[rows] = forecasts.numpy(force=True)
        if memory and states is not None:
            memory.keep(games, rollout.seats[rows], states.numpy(force=True))

    def _loss_on_dataset(self, dataset: Dataset, rows: int) -> Tensor:
        """The divergence from about so many of the dataset's decisions: with memory, in whole episodes."""
        size = self.policy.state_size
        places, widths = packed(dataset.draw(self._shuffling, rows, in_episodes=size > 0))
        observations, masks, targets = dataset.examples(places)
        states = np.zeros((widths[0], size), np.float32) if size else None
        with self.policy.precision():
            logits = self.policy.heads(observations, states, widths).logits
        return divergence(logits, masks, targets)

    def _new_optimizer(self) -> torch.optim.Optimizer:
        ppo = self.config.ppo
        if ppo.optimizer == "adam":
            return torch.optim.AdamW(self.trained, 0, eps=1e-5, weight_decay=ppo.weight_decay)
        return Soap(self.trained, 0, ppo.weight_decay, self.policy.uses_bfloat16)

    def _warm_up(self) -> None:
        """Compile the kernels now, so that this does not count against the run's minutes."""
        self.rollout.observe(0)
        if not isinstance(self.policy, ModulePolicy):
            with self.policy.precision():
                compile_products(self.device)
        logits, masks = torch.zeros(1, 1, requires_grad=True), np.ones((1, 1), np.int8)
        actions, _ = sample(logits, masks, np.random.default_rng(0))
        log_probs_and_entropy(logits, masks, actions)[0].backward()
        if self.config.imitation.is_on:
            divergence(logits, masks, masks.astype(np.float32))


def _check_finite(*arrays: np.ndarray) -> None:
    if not all(np.isfinite(array).all() for array in arrays):
        raise RallyError("training diverged to NaN; the last checkpoint is kept. Try a lower learning rate")
