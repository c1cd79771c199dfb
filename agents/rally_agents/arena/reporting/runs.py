"""Reading the checkpoints and the learning curve in a run's folder."""

import contextlib
import csv
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from rally_agents.arena.scoring.statistics import wilson
from rally_agents.bots.naming import Spec, name_of
from rally_agents.bots.networks.botfile import SUFFIXES
from rally_agents.bots.roster import is_built_in_name
from rally_agents.config import RUN_CONFIG, RUN_VERSIONS, Config, folder_of_start, read_run_config
from rally_agents.zoo import load_game, stored_engine
from rally_env import RallyError, Variant
from rally_env.core.registry import AnyGame
from rally_env.support.files import has_keys, read_text
from rally_env.support.outputs import note_inputs

Curve = list[tuple[float, float, float, float]]
"""Each point is a count of decisions, an estimate, and the two ends of the estimate's interval."""


class RunRecord(NamedTuple):
    """What a run's folder tells of it without torch."""

    folder: Path
    config: Config
    curve: list[tuple[float, float, float]]
    """The decisions, the seconds and the win rate of each evaluation."""

    @classmethod
    def read(cls, folder: Path) -> Self:
        note_inputs(*(file for file in folder.iterdir() if file.name in ("curve.csv", "progress.csv")))
        return cls(folder, read_run_config(folder), _evaluations(folder))

    @property
    def rules(self) -> dict[str, Any]:
        """Those that it was evaluated under: in a league, the first table's."""
        tables = self.config.league.tables
        return self.config.rules | (tables[0].rules if tables else {})

    def variant(self, /, **changes: Any) -> Variant:
        """Its game under its `rules`, with these changes."""
        engine = stored_engine(str(self.config.game), folder_of_start(self.folder))
        return load_game(engine, **self.rules | changes)

    @property
    def steps(self) -> int:
        """The decisions of training at its last evaluation."""
        return int(self.curve[-1][0]) if self.curve else 0

    @property
    def budget(self) -> str:
        steps, minutes = self.config.steps, self.config.minutes
        return f"{steps:,} decisions" if steps else f"{minutes or 0:g} minutes"

    @property
    def is_finished(self) -> bool:
        return self.has_spent(self.config)

    def has_spent(self, config: Config) -> bool:
        """Whether it has spent this config's budget. A run is always evaluated when it does."""
        if config.steps or not self.curve:
            return self.steps >= (config.steps or 1)
        return self.curve[-1][1] >= round(60 * (config.minutes or 0), 1)  # as the file rounds them


def is_run(folder: Path) -> bool:
    return has_keys(folder / RUN_VERSIONS, "format_version", "rally-env") and (folder / RUN_CONFIG).is_file()


def _evaluations(folder: Path) -> list[tuple[float, float, float]]:
    file = folder / "curve.csv"
    rows = csv.DictReader(read_text(file).splitlines() if file.exists() else ())
    with contextlib.suppress(ValueError, KeyError, TypeError, csv.Error):
        points = [(float(row["steps"]), float(row["seconds"]), float(row["win_rate"])) for row in rows]
        if all(0 <= rate <= 1 and 0 <= steps < 1e18 for steps, _, rate in points):
            return points
    raise RallyError(f"{file} has been changed: put it back, or move it away")


def checkpoints_of(name: str, most: int, game: AnyGame) -> list[str]:
    """Name up to `most` of a run's checkpoints, evenly spread up to the last. Other names are kept."""
    if is_built_in_name((spec := Spec.read(name)).bot, game):
        return [name]
    folder = Path(os.path.expanduser(spec.bot), "checkpoints")  # noqa: PTH111 (this one never raises)
    files = sorted(filter(_steps_of, folder.iterdir())) if os.path.isdir(folder) else []  # noqa: PTH112
    label = f"{spec.label}=" * bool(spec.label)
    return [label + spec._replace(bot=str(file)).for_storing() for file in spread(files, most)] or [name]


def spread(items: Sequence[Any], most: int) -> list[Any]:
    """Return up to `most` of the items, evenly spaced, and always the last."""
    places = np.linspace(len(items) - 1, 0, min(most, len(items))).round().astype(int)
    return [items[place] for place in np.unique(places)]


def place_in_run(name: str) -> tuple[str | None, int | None]:
    """Return the name of a checkpoint's run and its count of decisions, or two Nones for any other bot."""
    spec = Spec.read(name)
    if not (steps := _steps_of(file := Path(spec.bot))):
        return None, None
    return spec.label or str(spec._replace(bot=str(file.parent.parent))), steps


def learning_curve(name: str) -> tuple[str, Curve] | None:
    """Return the bot that a run was measured against in training, and its scores. Other bots have none."""
    with contextlib.suppress(RallyError, OSError, RuntimeError):
        bot = Spec.read(name).bot
        if not is_built_in_name(bot) and (run := RunRecord.read(Path(bot).expanduser())).curve:
            report = run.config.report
            points = [(steps, rate, *wilson(rate, report.games)) for steps, _, rate in run.curve]
            return name_of(report.panel[0]), points
    return None


def _steps_of(file: Path) -> int:
    is_checkpoint = file.parent.name == "checkpoints" and file.suffix in SUFFIXES and file.stem.isdecimal()
    return int(file.stem) if is_checkpoint else 0
