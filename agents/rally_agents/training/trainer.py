"""A training run from start to end."""

import contextlib
import os
import signal
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from stable_baselines3.common.logger import Logger, configure
from threadpoolctl import threadpool_limits

from rally_agents.bots.loading import load_player
from rally_agents.bots.naming import Spec
from rally_agents.bots.networks.botfile import AnyNetwork
from rally_agents.bots.networks.mlp import Network
from rally_agents.bots.networks.neural import NeuralBot
from rally_agents.bots.roster import default_opponent
from rally_agents.config import (
    DEFAULT_MINUTES,
    RUN_CONFIG,
    Config,
    NetworkConfig,
    PPOConfig,
    ReportConfig,
    as_config,
    read_run_config,
    run_files,
)
from rally_agents.training.algorithm.ppo import SelfPlayPPO
from rally_agents.training.game_checks import check_trainable, has_progress
from rally_agents.training.hardware.devices import available_device, choose_device
from rally_agents.training.hardware.ranks import Ranks
from rally_agents.training.hardware.threads import default_threads
from rally_agents.training.limits import check_limits
from rally_agents.training.monitor import Callback, Monitor, progress_bar
from rally_agents.training.networks.symmetry import check_symmetric
from rally_agents.training.run import Run
from rally_agents.training.selfplay.league import league_variants
from rally_agents.training.stopping import deliver, signals_held_back
from rally_env import RallyError, Variant
from rally_env.core.registry import find_engine
from rally_env.support.outputs import check_unread, sparing_inputs


@sparing_inputs()
def train(
    config: Config | Mapping[str, Any] | str | Path,
    out: str | Path,
    callback: Callback | None = None,
    *,
    overwrite: bool = False,
    quiet: bool = False,
) -> SelfPlayPPO:
    """Train by self-play into a new folder, which `load_bot` then takes.

    Ctrl-C or SIGTERM saves the run after the update that is under way, and then has its usual effect: by
    default Ctrl-C raises KeyboardInterrupt, and SIGTERM ends the process.

    Args:
        config: A `Config`, a dict with the same keys, or the path of a TOML file.
        out: The run's folder.
        callback: Gets each `Evaluation`, after its checkpoint is saved. It stops the run by returning False.
        overwrite: Replace a run that is in `out`.
        quiet: Show no progress bar.

    Returns:
        A `MaskablePPO`, whose `curve` lists the evaluations.

    Raises:
        RallyError: The config or the folder will not do, which is found before training; or the run diverged.
    """
    config, run, ranks = as_config(config), Run(Path(out)), Ranks()
    with ranks.joined(), contextlib.ExitStack() as held:
        ranks.from_leader(lambda: run.check_unused(overwrite))
        model = build_model(config, ranks)

        def claim() -> None:
            check_unread(*(file for file in run_files(run.folder) if file.name != RUN_CONFIG))
            held.enter_context(run.locked())
            run.check_unused(overwrite)
            run.clear()

        ranks.from_leader(claim)
        signals = _learn(model, run, Path.cwd(), quiet, callback)
    deliver(signals, _note_of_early_stop(model, out))
    return model


def resume(
    out: str | Path,
    *,
    minutes: float | None = None,
    steps: int | None = None,
    device: str | None = None,
    threads: int | None = None,
    callback: Callback | None = None,
    quiet: bool = False,
) -> SelfPlayPPO:
    """Go on with a run under its own config, on new deals. Signals stop it as they do `train`.

    Args:
        out: The run's folder.
        minutes: A new total budget.
        steps: Or one in decisions.
        device: By default the run's, if this machine has it.
        threads: By default the run's.
        callback: As for `train`.
        quiet: Show no progress bar.

    Returns:
        The model, as from `train`.

    Raises:
        RallyError: There is no whole run there, it is in use, or it has spent its budget.
    """
    run, ranks = Run(Path(out)), Ranks()
    with ranks.joined(), contextlib.ExitStack() as held:
        ranks.from_leader(lambda: run.read() and held.enter_context(run.locked()))
        config, saved = ranks.from_leader(run.read)
        device = device or available_device(config.device)
        config = config.overridden(minutes=minutes, steps=steps, device=device, threads=threads)
        with contextlib.chdir(home := _home(config, ranks.from_leader(lambda: run.began_in))):
            model = build_model(config, ranks, restoring=bool(saved))
        if saved:
            run.restore(model, saved)
        if model.fraction_done >= 1:
            raise RallyError(f"{out} has spent its budget: give a larger total with --minutes or --steps")
        signals = _learn(model, run, home, quiet, callback)
    deliver(signals, _note_of_early_stop(model, out))
    return model


def _rivals(config: Config) -> tuple[str, ...]:
    return *config.league.opponents, *config.report.panel


def _home(config: Config, began_in: Path | None) -> Path:
    """The folder from which to load the config's bots: that of the run's start, unless they have moved."""
    if began_in is None or not began_in.is_dir():
        return Path.cwd()
    paths = (spec.options.get("guide", spec.bot) for spec in map(Spec.read, _rivals(config)))
    have_moved = any(os.path.lexists(path) and not os.path.lexists(began_in / path) for path in paths)
    return Path.cwd() if have_moved else began_in


def build_model(config: Config, ranks: Ranks | None = None, restoring: bool = False) -> SelfPlayPPO:
    """Check a config, fill in the defaults that depend on the game or the machine, and make a new model."""
    if config.game is None:
        raise RallyError("game: is required")
    variant = find_engine(config.game).variant(config.rules).observing(config.observation)
    variants = league_variants(config)
    for each in variants:
        check_trainable(each)
    start, observation = (None, None) if restoring else _starting_network(config)
    config = config.overridden(
        game=variant.engine.id,
        observation=observation or variant.observation,
        rules=None if config.league.tables else variant.rules,  # some defaults depend on other rules
        minutes=None if config.steps else config.minutes or DEFAULT_MINUTES,
        threads=config.threads or default_threads(),
        report=_with_panel(config.report, variant),
        network=start and _architecture(start, config),
        ppo=None if restoring else _with_standstill_cost(config.ppo, variants),
    )
    check_limits(config, league_variants(config))
    if config.symmetric:
        check_symmetric(config, league_variants(config)[0])
    choose_device(config.device)
    model = SelfPlayPPO(config, ranks or Ranks())
    if start:
        model.policy.take_weights(start)
        if model.symmetry and not model.symmetry.holds():
            raise RallyError(f"symmetric: {config.start_from} was not trained so, and would be spoilt by it")
    return model


def _with_standstill_cost(ppo: PPOConfig, variants: list[Variant]) -> PPOConfig:
    """Drop the default cost if the game does not measure progress, since every round would be charged."""
    is_default = ppo.standstill_cost == PPOConfig().standstill_cost
    is_pointless = is_default and not any(map(has_progress, variants))
    return ppo.model_copy(update={"standstill_cost": 0.0}) if is_pointless else ppo


def _with_panel(report: ReportConfig, variant: Variant) -> ReportConfig:
    """Replace the default panel with the game's own default opponent, since not every game has `greedy`."""
    is_default = report.panel == ReportConfig().panel
    return report.model_copy(update={"panel": (default_opponent(variant),)}) if is_default else report


def _starting_network(config: Config) -> tuple[AnyNetwork | None, str | None]:
    """The network that `start_from` names, and its kind of observation."""
    if config.start_from is None:
        return None, None
    variant = league_variants(config)[0]
    bot = load_player(config.start_from, variant).bot
    if not isinstance(bot, NeuralBot):
        raise RallyError(f"start_from: {config.start_from} is not a network")
    if config.observation not in (None, bot.observation):
        raise RallyError(f"observation: {config.start_from} has {bot.observation}, not {config.observation}")
    return bot.network_for(variant), bot.observation


def _architecture(start: AnyNetwork, config: Config) -> NetworkConfig:
    """The network settings that fit the starting network.

    A bot file names no module, since loading one must never run code. The config in a run's folder does.
    """
    if config.network.module:
        return config.network
    if not isinstance(start, Network):
        if (folder := Path(str(config.start_from))).joinpath(
            RUN_CONFIG
        ).exists() and config.network == NetworkConfig():
            return read_run_config(folder).network
        raise RallyError(
            f"network.module: is required, to say which module {config.start_from} was made from"
        )
    found = NetworkConfig.read(
        {"hidden": [len(layer.bias) for layer in start.hidden], "activation": start.activation}
    )
    if config.network not in (found, NetworkConfig()):
        raise RallyError(
            f"network: {config.start_from} has {_in_words(found)}, not {_in_words(config.network)}"
        )
    return found


def _in_words(network: NetworkConfig) -> str:
    return f"hidden={network.hidden} activation={network.activation!r}"


def _learn(
    model: SelfPlayPPO, run: Run, began_in: Path, quiet: bool, callback: Callback | None
) -> list[signal.Signals]:
    """Train until the run is done or is stopped. Returns the signals that were held back meanwhile."""
    leads = model.ranks.leads
    if leads:
        run.describe(model.config, began_in)
        model.set_logger(configure(str(run.tensorboard), ["tensorboard"]))
    # NumPy's idle threads would spin on the cores that torch's need.
    with (
        threadpool_limits({"libscipy_openblas": 1}),
        signals_held_back(model) as signals,
        contextlib.closing(model.logger),
        progress_bar(quiet or not leads) as bar,
    ):
        model.learn_to_budget(Monitor(model, run, bar, callback).after_update if leads else lambda: None)
    model.set_logger(Logger(None, []))
    return signals


def _note_of_early_stop(model: SelfPlayPPO, out: str | Path) -> str | None:
    if model.ranks.leads and model.fraction_done < 1:
        return f"Saved {out} after {model.num_timesteps:,} decisions."
    return None
