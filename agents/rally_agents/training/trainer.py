"""A training run from start to end."""

import contextlib
import os
import signal
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from stable_baselines3.common.logger import Logger, configure
from threadpoolctl import threadpool_limits

from rally_agents.bots.naming import Spec
from rally_agents.bots.roster import register_bot, registered_bots
from rally_agents.config import (
    RUN_CONFIG,
    Config,
    as_config,
    read_run_config,
    run_files,
)
from rally_agents.training.algorithm.ppo import SelfPlayPPO
from rally_agents.training.building import build_model
from rally_agents.training.hardware.devices import available_device
from rally_agents.training.hardware.launching import local_ranks
from rally_agents.training.hardware.ranks import Ranks
from rally_agents.training.monitor import Callback, Monitor, progress_bar
from rally_agents.training.run import Run
from rally_agents.training.stopping import deliver, signals_held_back
from rally_env import RallyError
from rally_env.core.registry import DEFAULT_GAME, find_engine
from rally_env.support.outputs import check_unread, sparing_inputs

Outcome = tuple[SelfPlayPPO, list[signal.Signals]]
"""The trained model, and the signals that were held back meanwhile."""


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
    config, run = as_config(config), Run(Path(out))
    work = partial(_start, config, run, overwrite)
    with local_ranks(config.ranks or 1, _as_follower(work, config)) as ranks:
        model, signals = work(ranks, quiet, callback)
    deliver(signals, _note_of_early_stop(model, out))
    return model


def resume(
    out: str | Path,
    *,
    minutes: float | None = None,
    steps: int | None = None,
    device: str | None = None,
    threads: int | None = None,
    ranks: int | None = None,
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
        ranks: Likewise.
        callback: As for `train`.
        quiet: Show no progress bar.

    Returns:
        The model, as from `train`.

    Raises:
        RallyError: There is no whole run there, it is in use, or it has spent its budget.
    """
    run, changes = Run(Path(out)), {"minutes": minutes, "steps": steps, "threads": threads, "ranks": ranks}
    own = read_run_config(run.folder) if (run.folder / RUN_CONFIG).is_file() else Config()
    work = partial(_go_on, run, changes, device)
    with local_ranks(own.overridden(ranks=ranks).ranks or 1, _as_follower(work, own)) as joined:
        model, signals = work(joined, quiet, callback)
    deliver(signals, _note_of_early_stop(model, out))
    return model


def _start(
    config: Config, run: Run, overwrite: bool, ranks: Ranks, quiet: bool, callback: Callback | None
) -> Outcome:
    with contextlib.ExitStack() as held:
        ranks.from_leader(lambda: run.check_unused(overwrite))
        model = build_model(config, ranks)

        def claim() -> None:
            check_unread(*(file for file in run_files(run.folder) if file.name != RUN_CONFIG))
            held.enter_context(run.locked())
            run.check_unused(overwrite)
            run.clear()

        ranks.from_leader(claim)
        return model, _learn(model, run, Path.cwd(), quiet, callback)


def _go_on(
    run: Run,
    changes: dict[str, Any],
    device: str | None,
    ranks: Ranks,
    quiet: bool,
    callback: Callback | None,
) -> Outcome:
    with contextlib.ExitStack() as held:
        ranks.from_leader(lambda: run.read() and held.enter_context(run.locked()))
        config, saved = ranks.from_leader(run.read)
        config = config.overridden(**changes, device=device or available_device(config.device))
        with contextlib.chdir(home := _home(config, ranks.from_leader(lambda: run.began_in))):
            model = build_model(config, ranks, restoring=bool(saved))
        if saved:
            run.restore(model, saved)
        if model.fraction_done >= 1:
            raise RallyError(
                f"{run.folder} has spent its budget: give a larger total with --minutes or --steps"
            )
        return model, _learn(model, run, home, quiet, callback)


def _as_follower(work: Callable[..., Outcome], config: Config) -> Callable[[Ranks], None]:
    """The work of a rank in a new process, which lacks the game and the bots that this one has registered."""
    engine = find_engine(config.game or DEFAULT_GAME)  # `work` refuses a config without a game
    bots = registered_bots(engine)

    def follow(ranks: Ranks) -> None:
        for name, make in bots.items():
            register_bot(engine, name, make)
        work(ranks, True, None)

    return follow


def _named_paths(config: Config) -> Iterator[str]:
    """The names in a config that may be paths, other than that of `start_from`, which is read only once."""
    bots = *config.league.opponents, *config.report.panel, config.imitation.teacher
    yield from (spec.options.get("guide", spec.bot) for spec in map(Spec.read, filter(None, bots)))
    yield from filter(None, [config.imitation.dataset])


def _home(config: Config, began_in: Path | None) -> Path:
    """The folder from which to load the config's bots: that of the run's start, unless they have moved."""
    if began_in is None or not began_in.is_dir():
        return Path.cwd()
    paths = _named_paths(config)
    have_moved = any(os.path.lexists(path) and not os.path.lexists(began_in / path) for path in paths)
    return Path.cwd() if have_moved else began_in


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
