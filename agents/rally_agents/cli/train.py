"""`rally train`."""

import contextlib
import signal
import sys
from collections.abc import Iterator
from operator import attrgetter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from rally_agents.bots.credentials import redacted
from rally_agents.bots.naming import name_of, with_commits
from rally_agents.cli.options import (
    ConfigFile,
    GameName,
    Players,
    Rules,
    Settings,
    common_game,
    count_option,
    gather_config,
    variant_in,
)
from rally_agents.cli.seeds import begun_runs, prepare_group, read_seeds, seed_folders, train_like
from rally_agents.config import FREE_TO_CHANGE, RUN_CONFIG, RUN_TRAINER, Config, read_run_config
from rally_env import RallyError
from rally_env.core.registry import find_engine
from rally_env.support.ids import split_id
from rally_env.support.text import printable

if TYPE_CHECKING:
    from rally_agents.training.model import SelfPlayPPO

RUNS = Path("runs")

Minutes = Annotated[float | None, typer.Option(help="How long, compiling aside; 3 by default.")]
Steps = Annotated[int | None, count_option("Or how many decisions, such as 5e6.")]
Seed = Annotated[int | None, typer.Option(help="0 by default.")]
Out = Annotated[Path | None, typer.Option(help="The run's folder; by default a new one in runs/.")]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace the run in --out.")]
StartFrom = Annotated[str | None, typer.Option(metavar="BOT", help="Begin with this network's weights.")]
Device = Annotated[str | None, typer.Option(help="auto, the default; cpu; cuda …")]
Threads = Annotated[
    int | None, typer.Option(help="Cores that share the games, a process each; by default up to 4.")
]
Ranks = Annotated[
    int | None,
    typer.Option(help="Times to multiply the games and the cores; by default once for every 4 cores."),
]


def train(
    game: GameName,
    config: ConfigFile = None,
    players: Players = None,
    rule: Rules = None,
    minutes: Minutes = None,
    steps: Steps = None,
    seed: Seed = None,
    seeds: Annotated[
        str | None, typer.Option(metavar="N,N…", help="Or a run for each of these, in --out/seed-N.")
    ] = None,
    out: Out = None,
    resume: Annotated[
        bool, typer.Option("--resume", help="Go on with the run in --out, or the latest.")
    ] = False,
    overwrite: Overwrite = False,
    start_from: StartFrom = None,
    device: Device = None,
    threads: Threads = None,
    settings: Settings = None,
    ranks: Ranks = None,
) -> None:
    """Train a bot by self-play, save it, and play it against greedy."""
    recipe = gather_config(game, config, players, rule, settings).overridden(
        minutes=minutes,
        steps=steps,
        seed=seed,
        start_from=start_from,
        device=device,
        threads=threads,
        ranks=ranks,
    )
    if resume and overwrite:
        raise RallyError("give --resume or --overwrite, not both")
    name = variant_in(recipe).engine.short_name
    if seeds is not None:
        if seed is not None or any(each.partition("=")[0].strip() == "seed" for each in settings or ()):
            raise RallyError("give --seed or --seeds, not both")
        if recipe.recipes:
            raise RallyError(
                f"--seeds would repeat {recipe.recipes[0].name}: train it first, and name its run"
            )
        if resume and not out:
            raise RallyError("--seeds with --resume needs the folder of the runs: name it with --out")
        group = out or numbered_folder(name)
        _train_seeds(recipe, read_seeds(seeds), group, resume, overwrite, device, settings or [])
        return
    out = out or (latest_run(str(recipe.game)) if resume else numbered_folder(name))

    from rally_agents import training  # only now: torch is slow to import

    with saying_how_to_resume(out):
        if resume:
            _check_same_run(recipe, out, [*(settings or ()), *[f"seed={seed}"] * (seed is not None)])
            model = training.resume(out, bots=recipe.bots, **_changes(recipe, device))
        else:
            model = training.train(_on_all_cores(recipe), out, overwrite=overwrite)
    close_run(model, out)


def _on_all_cores(recipe: Config) -> Config:
    """Start enough ranks for a large CPU, unless the recipe or `torchrun` says how to use it."""
    from rally_agents.training.hardware.devices import usable_cores
    from rally_agents.training.hardware.launching import LARGEST_TEAM, can_start_ranks

    if recipe.threads or recipe.ranks or not can_start_ranks():
        return recipe
    return recipe.overridden(ranks=max(1, usable_cores(recipe.device) // LARGEST_TEAM))


def _changes(recipe: Config, device: str | None) -> dict[str, Any]:
    """The new values that the command gives a run that it resumes."""
    return {"device": device, **recipe.model_dump(include=FREE_TO_CHANGE, exclude_defaults=True)}


def _train_seeds(
    recipe: Config,
    seeds: list[int],
    group: Path,
    resume: bool,
    overwrite: bool,
    device: str | None,
    settings: list[str],
) -> None:
    """Train one seed after another. A resumed group skips its finished runs, and begins its missing ones."""
    from rally_agents import training
    from rally_agents.arena.reporting.runs import RunRecord

    folders, changes = seed_folders(group, seeds, resume, overwrite), _changes(recipe, device)
    begun = begun_runs(group) if resume else []
    if not resume:
        prepare_group(group, list(folders.values()), recipe)
    for folder in begun:
        _check_same_run(recipe.overridden(seed=read_run_config(folder).seed), folder, settings)
    for place, (seed, folder) in enumerate(folders.items(), start=1):
        print(f"Seed {seed}, run {place} of {len(seeds)}:", flush=True)
        if folder in begun and (run := RunRecord.read(folder)).has_spent(run.config.overridden(**changes)):
            print(f"{printable(folder)} is finished already.")
            continue
        with saying_how_to_resume(folder, f"{printable(group)} --seeds {','.join(map(str, seeds))}"):
            if folder in begun:
                model = training.resume(folder, bots=recipe.bots, **changes)
            elif resume:
                model = train_like(begun[0], folder, recipe.bots, seed=seed, **changes)
            else:
                model = training.train(_on_all_cores(recipe.overridden(seed=seed)), folder)
        close_run(model, folder)
    print(f"For the mean over the seeds: rally compare {printable(group)}")


@contextlib.contextmanager
def saying_how_to_resume(out: Path, after_out: str | None = None) -> Iterator[None]:
    """If Ctrl-C or SIGTERM stops the run in the block, say how to go on, and exit with status 130 or 143.

    `after_out` is what follows `--out` in that command, if it is not the run's own folder.
    """
    usual = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        yield
    except (KeyboardInterrupt, SystemExit) as stop:
        for saved in getattr(stop, "__notes__", ()):  # the trainer adds one if it saved an unfinished run
            print(printable(saved))
            game, where = read_run_config(out).game, after_out or printable(out)
            print(f"Stopped early. To go on: rally train {game} --out {where} --resume", flush=True)
        raise
    finally:
        signal.signal(signal.SIGTERM, usual)


def numbered_folder(name: str) -> Path:
    """Return a new folder in runs/, numbered after all that have this name."""
    numbers = (folder.name.removeprefix(f"{name}-") for folder in RUNS.glob(f"{name}-*"))
    return RUNS / f"{name}-{max(map(int, filter(str.isdecimal, numbers)), default=0) + 1}"


def latest_run(game: str) -> Path:
    """Return the run of this game in runs/ that was trained last. Those of `rally exploit` do not count."""

    def is_candidate(folder: Path) -> bool:
        with contextlib.suppress(RallyError):
            return "-exploit-" not in folder.name and bool(
                common_game(game, str(read_run_config(folder).game))
            )
        return folder.name.rpartition("-")[0] == split_id(game)[0]  # resuming it will say what is wrong

    def recency(folder: Path) -> tuple[int, int, str]:
        files = filter(Path.exists, (folder / RUN_CONFIG, folder / RUN_TRAINER))
        return max(file.stat().st_mtime_ns for file in files), len(folder.name), folder.name

    runs = list(filter(is_candidate, (config.parent for config in RUNS.glob(f"*/{RUN_CONFIG}"))))
    if not runs:
        raise RallyError(f"there is no run to resume: {RUNS} has none of {game}; name one with --out")
    print(f"Resuming {printable(latest := max(runs, key=recency))}.")
    return latest


def close_run(model: "SelfPlayPPO", out: Path) -> bool:
    """On the first rank, load the saved bot back and play it against the first of its panel. Else False."""
    from rally_agents.arena.reporting.tables import score_in_words  # only now: scipy is slow to import

    if model.ranks.leads:
        print(f"Saved {printable(out)} after {model.num_timesteps:,} decisions.")
        match, rival = model.panel.closing_match(out), name_of(model.config.report.panel[0])
        print(score_in_words(match, rival))
    return model.ranks.leads


def _check_same_run(asked: Config, out: Path, settings: list[str]) -> None:
    """Refuse flags that contradict the config of the run to be resumed. They may repeat it."""
    if not (out / RUN_CONFIG).exists():
        return  # rank 0 says so; the others may be on hosts without the folder
    own, asked = read_run_config(out).with_bots(redacted), with_commits(asked).with_bots(redacted)
    others = {"game", "rules", *FREE_TO_CHANGE}
    wishes = asked.model_dump(exclude_defaults=True, exclude=others)
    changed = ["game"] * (common_game(str(asked.game), str(own.game)) is None)
    for key, wish in wishes.items():
        paths = [f"{key}.{inner}" for inner in wish] if isinstance(wish, dict) else [key]
        changed += [path for path in paths if attrgetter(path)(asked) != attrgetter(path)(own)]
    if not changed:  # `wishes` lacks a setting that equals its default
        kept, wanted = (
            each.model_dump(exclude=others) for each in (own, own.with_settings(settings).with_bots(redacted))
        )
        changed = [key for key in kept if kept[key] != wanted[key]]
    if not changed:
        engine = find_engine(own.game)
        have = engine.variant(own.rules).rules
        want = engine.variant({key: have[key] for key in have.keys() & {"players"}} | asked.rules).rules
        changed = [f"rules.{key}" for key in asked.rules if want.get(key) != have.get(key)]
    if changed:
        raise RallyError(
            f"--resume keeps the run's own config, but {out} has another {' and '.join(changed)}"
        )
