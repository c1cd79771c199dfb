"""The trainer, and a trained network's move."""

from collections.abc import Iterator
from typing import Any

import gymnasium
import numpy as np
import pettingzoo
import torch
from sb3_contrib import MaskablePPO

import rally_env
from benchmarks.timing import Row, Stopwatch, Work
from rally_agents.bots.neural import NeuralBot
from rally_agents.config import Config
from rally_agents.training.ppo import SelfPlayPPO
from rally_agents.training.trainer import build_model


class ConnectFour(gymnasium.Env[Any, Any]):
    """Both seats of one connect_four_v3 as a single agent, the usual way to hand it to SB3."""

    def __init__(self) -> None:
        self.aec = pettingzoo.make("aec", "classic/connect_four-v3")
        agent = self.aec.possible_agents[0]
        self.observation_space = self.aec.observation_space(agent)["observation"]
        self.action_space = self.aec.action_space(agent)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        self.aec.reset(seed)
        return self._last()[0], {}

    def step(self, action: Any) -> tuple[Any, ...]:
        self.aec.step(action)
        return self._last()

    def action_masks(self) -> np.ndarray:
        return self._mask

    def _last(self) -> tuple[Any, ...]:
        seen, *rest = self.aec.last()
        self._mask = seen["action_mask"]
        return seen["observation"], *rest


def stock_work() -> Work:
    model = MaskablePPO("MlpPolicy", ConnectFour(), device="cpu")

    def work() -> int:
        model.learn(model.n_steps, reset_num_timesteps=False)
        return model.n_steps

    return work


def trainer_work(model: SelfPlayPPO) -> Work:
    def work() -> int:
        model.collect_rollouts()
        model.train()
        return model.rollout.decisions

    return work


def bare_work(model: SelfPlayPPO) -> Work:
    """A pass for each decision, a pass and its gradient for each one kept, and the optimiser's steps."""
    ppo, policy, league = model.config.ppo, build_model(model.config).policy, model.league
    acting = torch.from_numpy(league.reset())
    learning, steps = (
        acting.repeat(ppo.minibatch // ppo.games, 1),
        round(ppo.minibatch / ppo.keep / ppo.games),
    )

    def work() -> int:
        with torch.inference_mode():
            for _ in range(steps):
                policy.heads(acting)
        policy.optimizer.zero_grad()
        logits, values = policy.heads(learning)
        (logits.mean() + values.mean()).backward()
        policy.optimizer.step()
        return steps * ppo.games

    return work


def trainer(watch: Stopwatch) -> Iterator[Row]:
    model = build_model(Config(game="machbox", device="cpu"))
    what, ours, slow = "rally train machbox", trainer_work(model), Stopwatch(watch.rounds, 4 * watch.seconds)
    yield slow.compare(what, ours, "MaskablePPO's defaults on connect_four_v3", stock_work(), 80)
    yield slow.compare(what, ours, "its bare torch passes", bare_work(model), 0.55)


def move(watch: Stopwatch) -> Iterator[Row]:
    """The same network on both sides."""
    model, game = build_model(Config(game="machbox", device="cpu")), rally_env.new_game("machbox")
    bot, seeds = NeuralBot(model.policy.to_numpy(), game.variant), np.zeros(1, np.uint64)
    observation, mask = game.observation(), game.action_mask()

    def ours() -> int:
        return len(bot.act(observation[None], mask[None], seeds))

    def theirs() -> int:
        return model.predict(observation, action_masks=mask, deterministic=True)[0].size

    yield watch.compare("A neural bot's move", ours, "SB3's predict", theirs, 10)
