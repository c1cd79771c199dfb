"""`rally train --seeds`: a run for each seed, side by side in one folder."""

import contextlib
from pathlib import Path
from typing import TYPE_CHECKING

from rally_agents.config import Config, read_run_config
from rally_env import RallyError

if TYPE_CHECKING:
    from rally_agents.training.algorithm.ppo import SelfPlayPPO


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

    if Ranks().size > 1:
        raise RallyError("--seeds does not work under torchrun: start a job for each --seed")
    if is_run(group):
        raise RallyError(
            f"{group} holds a single run, and --seeds needs a folder of runs: pass another --out"
        )
    folders = {seed: group / f"seed-{seed}" for seed in seeds}
    for folder in folders.values():
        Run(folder).check_unused(overwrite or resume)
    return folders


def begun_runs(group: Path) -> list[Path]:
    """Return the runs that `--seeds` has begun in a folder. There must be one."""
    from rally_agents.arena.reporting.runs import is_run

    if not (runs := sorted(filter(is_run, group.glob("seed-*")))):
        raise RallyError(f"there is no run to resume in {group}")
    return runs


def train_like(sibling: Path, folder: Path, **changes: object) -> "SelfPlayPPO":
    """Begin a run under another's config, whose paths are relative to where that one began."""
    from rally_agents.training import train
    from rally_agents.training.run import Run

    config, home, folder = (
        read_run_config(sibling).overridden(None, **changes),
        Run(sibling).began_in,
        folder.absolute(),
    )
    with contextlib.chdir(home if home and home.is_dir() else Path.cwd()):
        return train(config, folder)
