"""The trainer, and a trained network's move."""

import socket
import statistics
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from typing import Any

import numpy as np

from benchmarks.timing import Processes, Row, Stopwatch, Work, rate, workers
from rally_agents.bots.networks.neural import NeuralBot
from rally_agents.config import Config
from rally_agents.training.hardware.ranks import Ranks
from rally_agents.training.model import SelfPlayPPO
from rally_agents.training.planning import plan_run
from rally_agents.training.trainer import build_model, train

TRAIN, UPDATES, STRENGTH = "rally train machbox", 5, 0.9
_CONNECTIONS = ExitStack()
"""Keeps a rank connected until its process ends."""


def trainer_work(**settings: Any) -> Work:
    """A fixed number of updates, since ranks must take them together. Each uses one core."""
    ranks = _CONNECTIONS.enter_context(Ranks.of_torchrun().joined())
    model = SelfPlayPPO(plan_run(Config(game="machbox", device="cpu", threads=1, **settings)).config, ranks)

    def work() -> int:
        for _ in range(UPDATES):
            model.collect(0)
            model.update(0)
        return UPDATES * model.rollout.decisions

    return work


def trainer() -> Iterator[str]:
    work = trainer_work()
    _, *rates = (rate(work, 0) for _ in range(6))  # the first warms up
    yield f"{TRAIN}: {statistics.median(rates):,.0f} decisions a second on one core"


def extras(watch: Stopwatch) -> Iterator[Row]:
    """What memory and a teacher cost, on one thread."""
    watch, usual = replace(watch, seconds=0), trainer_work()
    for name, settings in {
        "a GRU": {"network": {"memory": "gru"}},
        "ppo as the teacher": {"imitation": {"teacher": "ppo"}},
    }.items():
        yield watch.compare(f"{TRAIN}, {name}", trainer_work(**settings), "the default", usual)


def scaling(watch: Stopwatch) -> Iterator[Row]:
    watch = replace(watch, seconds=0)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        job = {"WORLD_SIZE": "2", "MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(listener.getsockname()[1])}
    with ExitStack() as stack:
        apart = Processes(workers(stack), trainer_work)
        ranks = Processes(workers(stack, [job | {"RANK": n} for n in "01"]), trainer_work)
        yield watch.compare(f"{TRAIN}, 2 ranks", ranks, "2 processes", apart)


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
    model = build_model(Config(game="machbox", device="cpu", threads=1))
    batch, seeds = model.league.interface.batch(1), np.zeros(1, np.uint64)
    bot, observation, mask = (
        NeuralBot(model.frozen(), model.league.interface),
        batch.observations[0].copy(),
        batch.masks[0].copy(),
    )

    def ours() -> int:
        return len(bot.act(observation[None], mask[None], seeds))

    def theirs() -> int:
        return model.predict(observation, action_masks=mask, deterministic=True)[0].size

    yield watch.compare("A neural bot's move", ours, "SB3's predict", theirs)
