"""Finding the runs of each group, and what would make a comparison of them misleading."""

import glob
import os
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from rally_agents.arena.reporting.runs import RunRecord, is_run
from rally_env import RallyError, Variant
from rally_env.support.outputs import spelling_of

AnyPath = str | os.PathLike[str]
Groups = Sequence[AnyPath] | Mapping[str, AnyPath | Sequence[AnyPath]]
UNEQUAL = 1.1
"""Runs that were given equal time count as unequal if one made this many times the decisions of another."""
_NOT_OF_THE_RECIPE = {"seed", "steps", "minutes", "device", "threads"}


class Group(NamedTuple):
    """Runs of one recipe."""

    name: str
    runs: list[RunRecord]


def read_groups(groups: Groups) -> list[Group]:
    """Read each group's runs. A run may appear only once, or it would count as several seeds."""
    if isinstance(groups, str | os.PathLike) or not groups:
        raise RallyError("groups: should be a list of at least one group of runs")
    named = list(groups.items() if isinstance(groups, Mapping) else map(_labelled, groups))
    found = [Group(str(name), list(map(RunRecord.read, _folders(paths)))) for name, paths in named]
    if name := _repeated([group.name for group in found]):
        raise RallyError(f"two groups are called {name}")
    if folder := _repeated([spelling_of(run.folder) for group in found for run in group.runs]):
        raise RallyError(f"the run {folder} is given twice")
    return found


def _labelled(group: AnyPath) -> tuple[str, AnyPath | list[str]]:
    """Parse `LABEL=PATH,PATH…`, in which the label is optional. A path that exists keeps any `=` and `,`."""
    if not isinstance(group, str) or _matches(group):
        return os.fspath(group), group
    label, equals, rest = (part.strip() for part in group.partition("="))
    if not (equals and label) or _matches(group.partition(",")[0]):
        label, rest = group, group
    return label, rest if _matches(rest) else [path.strip() for path in rest.split(",")]


def _matches(pattern: AnyPath) -> list[Path]:
    path = os.path.expanduser(pattern)  # noqa: PTH111 (this one never raises)
    return [Path(each) for each in ([path] if os.path.lexists(path) else sorted(glob.glob(path)))]  # noqa: PTH207


def _folders(paths: AnyPath | Sequence[AnyPath]) -> list[Path]:
    """Each path is a run, a folder of runs, or a pattern that matches such folders."""
    folders = []
    for path in [paths] if isinstance(paths, str | os.PathLike) else paths:
        matches = (match for match in _matches(path) if match.is_dir())
        inside = (
            each for match in matches for each in ([match] if is_run(match) else sorted(match.iterdir()))
        )
        if not (runs := list(filter(is_run, inside))):
            raise RallyError(f"there is no run in {os.fspath(path)!r}")
        folders += runs
    if not folders:
        raise RallyError("a group should have at least one run")
    return folders


def _repeated(items: list[Any]) -> Any:
    return next((item for item, count in Counter(items).items() if count > 1), None)


def common_variant(runs: list[RunRecord], rules: Mapping[str, Any]) -> Variant:
    """The rules to play under: those that the runs were trained for, with the caller's changes."""
    first, *others = (run.variant(**rules) for run in runs)
    for run, other in zip(runs[1:], others, strict=True):
        if other.engine.id != first.engine.id:
            raise RallyError(f"{runs[0].folder} plays {first.engine.id}, but {run.folder} {other.engine.id}")
        if changed := _differences([first.rules, other.rules]):
            raise RallyError(
                f"{runs[0].folder} and {run.folder} were trained with another {' and '.join(changed)}: "
                "say which to play under, with --rule"
            )
    return first


def have_like_curves(runs: list[RunRecord]) -> bool:
    """Whether the runs measured their learning curves against the same bot, under the same rules."""
    settings = (run.variant().rules | {"": run.config.report.panel[0]} for run in runs)
    return not _differences(list(settings))


def vetted(groups: list[Group]) -> tuple[list[Group], list[str]]:
    """Leave out the runs that would distort their group. Return the rest, and a sentence for each doubt."""
    kept, doubts = [], []
    for name, runs in groups:
        counted: list[RunRecord] = []
        for run in runs:
            is_short = not run.is_finished and any(other.is_finished for other in runs)
            is_twin = _recipe(run) in [
                _recipe(other) for other in counted if other.config.seed == run.config.seed
            ]
            if not run.is_finished:
                state = f"it is at {run.steps:,} decisions, and was given {run.budget}"
                doubts.append(f"{run.folder} is unfinished: {state}" + ". It is left out" * is_short)
            if is_twin and not is_short:
                doubts.append(
                    f"{name} has several runs of seed {run.config.seed}, so {run.folder} is left out"
                )
            if not (is_short or is_twin):
                counted.append(run)
        kept.append(Group(name, counted))
    return kept, [*doubts, *_cautions(kept)]


def _recipe(run: RunRecord) -> dict[str, Any]:
    return run.config.model_dump(exclude=_NOT_OF_THE_RECIPE)


def _cautions(groups: list[Group]) -> Iterator[str]:
    runs = [run for group in groups for run in group.runs]
    if inequality := _inequality(groups):
        yield f"the budgets are unequal{inequality}"
    if not have_like_curves(runs):
        yield "the learning curves are left out, since they were measured against different bots or rules"
    for group in groups:
        if len(group.runs) == 1:
            yield f"{group.name} has only one run, so it has no intervals"
        if changed := _differences(list(map(_recipe, group.runs))):
            yield f"{group.name} is not one recipe: its runs differ in {' and '.join(changed)}"


def _inequality(groups: list[Group]) -> str | None:
    runs = [run for group in groups for run in group.runs]
    if len({run.budget for run in runs}) > 1:
        budgets = ((name, dict.fromkeys(run.budget for run in own)) for name, own in groups)
        return ": " + "; ".join(f"{name} has {' or '.join(own)}" for name, own in budgets)
    steps = [run.steps for run in runs if run.is_finished and run.config.minutes]
    if steps and max(steps) > UNEQUAL * min(steps):
        return f" in decisions, though equal in minutes: the runs made from {min(steps):,} to {max(steps):,}"
    return None


def _differences(settings: list[dict[str, Any]]) -> list[str]:
    """The keys whose values are not the same in all of these."""
    keys = dict.fromkeys(key for each in settings for key in each)
    return [key for key in keys if any(each.get(key) != settings[0].get(key) for each in settings)]


def aligned_curves(group: Group) -> tuple[np.ndarray, np.ndarray]:
    """Counts of decisions, and each run's win rate at them, as counts × runs.

    Runs are evaluated at different counts, so they are interpolated, within the range that all of them cover.
    """
    if not all(run.curve for run in group.runs):
        return np.zeros(0), np.zeros((0, len(group.runs)))
    curves = [np.transpose(sorted(run.curve))[[0, 2]] for run in group.runs]
    steps = np.unique(np.concatenate([own for own, _ in curves]))
    steps = steps[(steps >= max(own[0] for own, _ in curves)) & (steps <= min(own[-1] for own, _ in curves))]
    return steps, np.column_stack([np.interp(steps, *curve) for curve in curves])
