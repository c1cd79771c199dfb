"""A training run from start to end."""

import contextlib
import signal
import threading
from collections.abc import Iterator
from pathlib import Path

import torch
from stable_baselines3.common.logger import Logger, configure

import rally_env
from rally_agents.config import DEFAULT_MINUTES, Config
from rally_agents.training.monitor import Monitor, progress_bar
from rally_agents.training.ppo import SelfPlayPPO
from rally_agents.training.run import Run
from rally_agents.training.table import SelfPlay
from rally_env import Batch, RallyError
from rally_env.chance import derive


def train(config: Config, out: str | Path, *, quiet: bool = False) -> SelfPlayPPO:
    """Train by self-play into a new folder, which `load_bot` then takes."""
    run = Run(Path(out))
    run.check_unused()
    return _learn(build_model(config), run, quiet)


def resume(
    out: str | Path, *, minutes: float | None = None, steps: int | None = None, quiet: bool = False
) -> SelfPlayPPO:
    """Go on with a run under its own config, on new deals. A budget given here is the new total."""
    run = Run(Path(out))
    model = build_model(run.read_config().overridden(minutes=minutes, steps=steps))
    run.restore(model)
    if model.fraction_done >= 1:
        raise RallyError(f"{out} has spent its budget: give a larger total with --minutes or --steps")
    fresh_seed = int(derive(model.config.seed, model.num_timesteps))
    model.table.deal(fresh_seed)
    torch.manual_seed(fresh_seed)
    return _learn(model, run, quiet)


def build_model(config: Config) -> SelfPlayPPO:
    """An untrained model, whose config leaves nothing to defaults."""
    if config.game is None:
        raise RallyError("game: is required")
    variant = rally_env.variant(config.game, **config.rules)
    config = config.overridden(
        game=variant.engine.name,
        rules=variant.rules,
        minutes=None if config.steps else config.minutes or DEFAULT_MINUTES,
        threads=config.threads or torch.get_num_threads(),
    )
    _check_device(config.device)
    torch.set_num_threads(config.threads or 1)
    # Not `config.seed` itself: the arena's seeds must name deals that no run has trained on.
    deals = int(derive(config.seed, 0))
    model = SelfPlayPPO(
        SelfPlay(Batch(variant.engine.name, config.ppo.games, deals, **variant.rules)), config
    )
    model.set_logger(Logger(None, []))
    return model


def _learn(model: SelfPlayPPO, run: Run, quiet: bool) -> SelfPlayPPO:
    run.describe(model.config)
    model.set_logger(configure(str(run.tensorboard), ["tensorboard"]))
    with progress_bar(quiet) as bar, contextlib.closing(model.logger):
        monitor = Monitor(run, bar)
        with _stopping_on_signals(monitor):
            model.learn_to_budget(monitor)
    return model


def _check_device(device: str) -> None:
    if device != "auto":
        try:
            torch.zeros(1, device=device).cpu()
        except (RuntimeError, AssertionError, ImportError) as error:
            raise RallyError(f"device: cannot use {device!r}: {str(error).splitlines()[0]}") from None


@contextlib.contextmanager
def _stopping_on_signals(monitor: Monitor) -> Iterator[None]:
    """Ctrl-C and SIGTERM let the update finish and be saved."""

    def request_stop(*_: object) -> None:
        monitor.stop_requested = True

    signals = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
    usual = {number: signal.signal(number, request_stop) for number in signals}
    try:
        yield
    finally:
        for number, handler in usual.items():
            signal.signal(number, handler)
