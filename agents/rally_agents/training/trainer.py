"""A training run from start to end."""

import contextlib
import os
import re
import signal
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits

from rally_agents.arena.reporting.runs import RunRecord, is_run
from rally_agents.bots.credentials import redacted
from rally_agents.bots.naming import Spec
from rally_agents.bots.roster import register_bot, registered_bots
from rally_agents.config import Config, as_config, folder_of_start
from rally_agents.training.algorithm.ppo import Trainer
from rally_agents.training.hardware.devices import available_device
from rally_agents.training.hardware.launching import LARGEST_TEAM, can_start_ranks, local_ranks
from rally_agents.training.hardware.ranks import RankLost, Ranks
from rally_agents.training.model import SelfPlayPPO
from rally_agents.training.monitor import Callback, Monitor
from rally_agents.training.planning import Plan, plan_resumption, plan_run
from rally_agents.training.run import Run
from rally_agents.training.stages import as_written, check_stages, stage_folder, stages_of, with_runs
from rally_agents.training.stopping import deliver, signals_held_back
from rally_env import InvalidGame, RallyError
from rally_env.core.registry import find_engine
from rally_env.support.outputs import sparing_inputs
from rally_env.support.text import printable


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
        config: A `Config`, a dict with the same keys, or the path of a TOML file. Any recipes that it names
            are trained first.
        out: The run's folder.
        callback: Gets each `Evaluation`, after its checkpoint is saved. It stops the run by returning False.
        overwrite: Replace a run that is in `out`.
        quiet: Show no progress bar.

    Returns:
        A `MaskablePPO`, whose `curve` lists the evaluations. What it saves is a stock one.

    Raises:
        RallyError: The config or the folder will not do, which is found before training; the run diverged;
            or one of its opponents failed.
    """
    config, run = as_config(config), Run(Path(out))
    if config.recipes:
        _announce(config, run, overwrite)
        return resume(out, bots=config.bots, callback=callback, quiet=quiet)
    with Ranks.of_torchrun().joined() as job, contextlib.ExitStack() as held:
        job.from_leader(partial(run.check_unused, overwrite))
        model = held.enter_context(_set_up(plan_run(config), run, job))
        job.from_leader(lambda: held.enter_context(run.claimed(overwrite)))
        signals = _learn(model, run, config, Path.cwd(), quiet, callback)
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
    bots: Iterable[str] = (),
    game: Callable[..., Any] | None = None,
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
        bots: The whole names of the run's bots that hold a password or key, since a run stores none.
        game: The run's PettingZoo game, if that was a callable with no name to import it by.
        callback: As for `train`.
        quiet: Show no progress bar.

    Returns:
        The model, as from `train`.

    Raises:
        RallyError: There is no whole run there, it is in use, or it has spent its budget.
    """
    run, whole_names = Run(Path(out)), {redacted(name): name for name in bots}
    with Ranks.of_torchrun().joined() as job, contextlib.ExitStack() as held:
        job.from_leader(lambda: run.read() and held.enter_context(run.locked()))
        config, checkpoint = job.from_leader(run.read)
        config = config.with_bots(lambda name: whole_names.get(name, name)).overridden(
            game=game,
            minutes=minutes,
            steps=steps,
            threads=threads,
            ranks=ranks,
            device=device or available_device(config.device),
        )
        folder = run.folder.absolute()
        with contextlib.chdir(home := _home(config, job.from_leader(partial(folder_of_start, run.folder)))):
            if not checkpoint and (stopped := _train_stages(config, folder, quiet)):
                return stopped
            ready = with_runs(config, folder)
            plan = plan_resumption(ready, checkpoint) if checkpoint else plan_run(ready)
            model = held.enter_context(_set_up(plan, run, job))
        if model.fraction_done >= 1:
            raise RallyError(
                f"{run.folder} has spent its budget: give a larger total with --minutes or --steps"
            )
        signals = _learn(model, run, config, home, quiet, callback)
    deliver(signals, _note_of_early_stop(model, out))
    return model


def build_model(config: Config) -> SelfPlayPPO:
    """Make the model that a new run would begin with, for this process alone. No file is written."""
    plan = plan_run(config)
    return SelfPlayPPO(plan.config, Ranks(), plan.start)


def _announce(config: Config, run: Run, overwrite: bool) -> None:
    """Check a run that has stages, and write its config, so that it can be resumed while they are trained."""
    _refuse_torchrun()
    run.check_unused(overwrite)
    check_stages(config, build_model)
    with run.claimed(overwrite):
        run.describe(config, Path.cwd(), is_planned=False)


def _train_stages(config: Config, folder: Path, quiet: bool) -> SelfPlayPPO | None:
    """Train each of a run's stages that is not finished. If one is stopped early, return its model."""
    stages = stages_of(config)
    for place, (recipe, stage) in enumerate(stages.items(), start=1):
        _refuse_torchrun()
        has_begun = is_run(out := stage_folder(folder, recipe))
        if has_begun and RunRecord.read(out).is_finished:
            continue
        if not quiet:
            print(f"First {printable(recipe.name)}, stage {place} of {len(stages) + 1}:", flush=True)
        if has_begun:
            model = resume(out, bots=stage.bots, quiet=quiet)
        else:
            model = train(with_runs(stage, folder), out, overwrite=True, quiet=quiet)
        if model.fraction_done < 1:
            return model
    return None


def _refuse_torchrun() -> None:
    if Ranks.of_torchrun().size > 1:
        raise RallyError("under torchrun a config cannot name a recipe: train that first, and name its run")


@contextlib.contextmanager
def _set_up(plan: Plan, run: Run, job: Ranks) -> Iterator[SelfPlayPPO]:
    """Make this process's model. Unless torchrun has done so, start the other ranks for the block."""
    config = plan.config
    team_size = min(config.threads or 1, LARGEST_TEAM, config.ppo.games) if can_start_ranks() else 1
    others = local_ranks(config.ranks or 1, team_size, _follower(plan, run))
    with contextlib.nullcontext(job) if job.is_torchruns else others as ranks:
        model = SelfPlayPPO(config, ranks, plan.start)
        if plan.checkpoint:
            run.restore(model, plan.checkpoint)
        yield model


def _follower(plan: Plan, run: Run) -> Callable[[Ranks], None]:
    """The work of a rank in a new process, which lacks what this program has registered or defined."""
    engine = find_engine(plan.config.game)
    bots, program = registered_bots(engine), vars(sys.modules["__main__"])
    named = re.findall(r"__main__:(\w+)", plan.config.model_dump_json())
    defined = {name: program[name] for name in named if name in program}

    def follow(ranks: Ranks) -> None:
        vars(sys.modules["__main__"]).update(defined)
        for name, make in bots.items():
            register_bot(engine, name, make)
        trainer = Trainer(plan.config, ranks, plan.start)
        if plan.checkpoint:
            run.restore(trainer, plan.checkpoint)
        _spend_budget(trainer)

    return follow


def _learn(
    model: SelfPlayPPO, run: Run, written: Config, began_in: Path, quiet: bool, callback: Callback | None
) -> list[signal.Signals]:
    """Train. The first rank also writes the run. Returns the signals that were held back meanwhile."""
    if not model.ranks.leads:
        return _spend_budget(model)
    run.describe(as_written(model.config, written), began_in)
    with contextlib.closing(Monitor(model, run, quiet, callback)) as monitor:
        try:
            return _spend_budget(model, monitor.after_update)
        except (InvalidGame, RankLost):  # the weights are as the last step of the optimiser left them
            if model.updates:
                run.save(model, model.bot_file())
            raise


def _spend_budget(trainer: Trainer, after_update: Callable[[], None] = lambda: None) -> list[signal.Signals]:
    # NumPy's idle threads would spin on the cores that the ranks need.
    with threadpool_limits({"libscipy_openblas": 1}), signals_held_back(trainer) as signals:
        trainer.spend_budget(after_update)
    return signals


def _home(config: Config, began_in: Path | None) -> Path:
    """The folder from which to load the config's bots: that of the run's start, unless they have moved."""
    if began_in is None or not began_in.is_dir():
        return Path.cwd()
    bots = (spec.options.get("guide", spec.bot) for spec in map(Spec.read, config.bots))
    paths = filter(None, [*bots, config.imitation.dataset, str(config.game).rpartition(":")[0]])
    have_moved = any(os.path.lexists(path) and not os.path.lexists(began_in / path) for path in paths)
    return Path.cwd() if have_moved else began_in


def _note_of_early_stop(model: SelfPlayPPO, out: str | Path) -> str | None:
    if model.ranks.leads and model.fraction_done < 1:
        return f"Saved {out} after {model.num_timesteps:,} decisions."
    return None
