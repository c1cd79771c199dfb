"""`rally train --seeds`: a run for each seed, side by side in one folder."""

import contextlib
from pathlib import Path
from typing import TYPE_CHECKING

from rally_agents.bots.credentials import redacted
from rally_agents.config import FREE_TO_CHANGE, Config, folder_of_start, read_run_config
from rally_env import RallyError

if TYPE_CHECKING:
    from rally_agents.training.model import SelfPlayPPO


def read_seeds(text: str) -> list[int]:
    """Parse a list such as `0,1,2`."""
    words = [word.strip() for word in text.split(",")]
    if not all(word.isdecimal() and len(word) <= 10 for word in words):
        raise RallyError(
            f"--seeds takes whole numbers with commas between them, as in 0,1,2, not {text!r:.60}"
        )
    seeds = [Config.read({"seed": int(word)}).seed for word in words]
    if len(set(seeds)) < len(seeds):
        raise RallyError(f"--seeds: each may be given only once, not as in {text!r:.60}")
    return seeds


def seed_folders(group: Path, seeds: list[int], resume: bool, overwrite: bool) -> dict[int, Path]:
    """Return each seed's folder. All are checked now, so that the last is not refused hours later."""
    from rally_agents.arena.reporting.runs import is_run
    from rally_agents.training.hardware.ranks import Ranks
    from rally_agents.training.run import Run

    if Ranks.of_torchrun().size > 1:
        raise RallyError("--seeds does not work under torchrun: start a job for each --seed")
    if is_run(group):
        raise RallyError(
            f"{group} holds a single run, and --seeds needs a folder of runs: pass another --out"
        )
    folders = {seed: group / f"seed-{seed}" for seed in seeds}
    for folder in folders.values():
        Run(folder).check_unused(overwrite or resume)
    return folders


def prepare_group(group: Path, folders: list[Path], recipe: Config) -> None:
    """See to it that no run of another recipe is left in the group by the time that the first seed begins.

    The runs in `folders` are all removed now, once the recipe is known to be sound. Any other must match it.
    """
    from rally_agents.training.run import Run
    from rally_agents.training.trainer import build_model

    if not (runs := _runs_in(group)):
        return
    _check_alike([run for run in runs if run not in folders], build_model(recipe).config, "this one")
    replaced = [Run(run) for run in runs if run in folders]
    with contextlib.ExitStack() as held:
        for run in replaced:
            run.check_unread()
            held.enter_context(run.locked())
        for run in replaced:
            run.clear()


def begun_runs(group: Path) -> list[Path]:
    """Return the runs that `--seeds` has begun in a folder. There must be one, and they must be alike."""
    if not (runs := _runs_in(group)):
        raise RallyError(f"there is no run to resume in {group}")
    _check_alike(runs[1:], read_run_config(runs[0]), str(runs[0]))
    return runs


def train_like(sibling: Path, folder: Path, bots: list[str], **changes: object) -> "SelfPlayPPO":
    """Begin a run under another's config, whose paths are relative to where that one began."""
    from rally_agents.training import train

    whole_names = {redacted(name): name for name in bots}
    config = read_run_config(sibling).with_bots(lambda name: whole_names.get(name, name))
    home, folder = folder_of_start(sibling), folder.absolute()
    with contextlib.chdir(home if home and home.is_dir() else Path.cwd()):
        return train(config.overridden(None, **changes), folder)


def _runs_in(group: Path) -> list[Path]:
    from rally_agents.arena.reporting.runs import is_run

    return sorted(filter(is_run, group.glob("seed-*")))


def _check_alike(runs: list[Path], config: Config, whose: str) -> None:
    def recipe_of(each: Config) -> dict[str, object]:
        return each.with_bots(redacted).model_dump(mode="json", exclude={"seed", *FREE_TO_CHANGE})

    for run in runs:
        ours, theirs = recipe_of(config), recipe_of(read_run_config(run))
        if changed := [key for key in ours if ours[key] != theirs[key]]:
            raise RallyError(
                f"{run} has another {' and '.join(changed)} than {whose}, and a group is of one recipe: "
                "move it away, or name its seed too and --overwrite"
            )
