"""The trainer, and a trained network's move."""

import socket
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import gymnasium
import numpy as np
import pettingzoo
import torch
from sb3_contrib import MaskablePPO

import rally_env
from benchmarks.timing import Processes, Row, Stopwatch, Work
from rally_agents.bots.networks.neural import NeuralBot
from rally_agents.config import Config
from rally_agents.training.hardware.ranks import Ranks
from rally_agents.training.trainer import build_model, train

TRAIN, UPDATES, STRENGTH = "rally train machbox", 5, 0.9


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


def trainer_work(threads: int | None = None, **settings: Any) -> Work:
    """A fixed number of updates, since ranks must take them together."""
    if (ranks := Ranks()).size > 1:
        torch.distributed.init_process_group("gloo")
    model = build_model(Config(game="machbox", device="cpu", threads=threads, **settings), ranks)

    def work() -> int:
        for _ in range(UPDATES):
            model.collect_rollouts()
            model.train()
        return UPDATES * model.rollout.decisions

    return work


def trainer(watch: Stopwatch) -> Iterator[Row]:
    yield watch.compare(TRAIN, trainer_work(), "MaskablePPO's defaults on connect_four_v3", stock_work())


def extras(watch: Stopwatch) -> Iterator[Row]:
    """What memory and a teacher cost, on one thread."""
    watch, usual = replace(watch, seconds=0), trainer_work(1)
    for name, settings in {
        "a GRU": {"network": {"memory": "gru"}},
        "ppo as the teacher": {"imitation": {"teacher": "ppo"}},
    }.items():
        yield watch.compare(f"{TRAIN}, {name}", trainer_work(1, **settings), "the default", usual)


def scaling(watch: Stopwatch) -> Iterator[Row]:
    watch, one_thread = replace(watch, seconds=0), partial(trainer_work, threads=1)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        job = {"WORLD_SIZE": "2", "MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(listener.getsockname()[1])}
    job |= {"GLOO_SOCKET_IFNAME": socket.if_indextoname(1)}  # the loopback
    with Processes(one_thread) as apart, Processes(one_thread, [job | {"RANK": n} for n in "01"]) as ranks:
        yield watch.compare(f"{TRAIN}, 2 threads", trainer_work(threads=2), "2 processes", apart)
        yield watch.compare(f"{TRAIN}, 2 ranks", ranks, "2 processes", apart)


def busy(watch: Stopwatch) -> Iterator[Row]:
    usual, one_thread = trainer_work(), trainer_work(threads=1)
    with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as hog:
        try:
            yield watch.compare(f"{TRAIN}, beside a busy process", usual, "1 thread there", one_thread)
        finally:
            hog.kill()


def time_to_strength() -> Iterator[str]:
    """A run's schedules span its budget, so each budget is a run of its own."""
    for seconds in (10, 15, 20, 30, 45, 60, 90, 120, 180):
        with tempfile.TemporaryDirectory() as folder:
            model = train(Config(game="machbox", minutes=seconds / 60), folder, quiet=True)
            bot = model.panel.closing_match(folder)["bots"][0]
        result = f"{bot['win_rate']:.1%} ({bot['low']:.1%} to {bot['high']:.1%})"
        yield f"{seconds} s of {TRAIN}: beats greedy in {result} of {bot['games']:,} games"
        if bot["win_rate"] >= STRENGTH:
            return


def move(watch: Stopwatch) -> Iterator[Row]:
    """The same network on both sides."""
    model, game = build_model(Config(game="machbox", device="cpu")), rally_env.new_game("machbox")
    bot, seeds = NeuralBot(model.policy.frozen(), game.variant), np.zeros(1, np.uint64)
    observation, mask = game.observation(), game.action_mask()

    def ours() -> int:
        return len(bot.act(observation[None], mask[None], seeds))

    def theirs() -> int:
        return model.predict(observation, action_masks=mask, deterministic=True)[0].size

    yield watch.compare("A neural bot's move", ours, "SB3's predict", theirs)
