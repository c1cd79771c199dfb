"""Playing groups of runs against a panel and each other. docs/comparing.md describes the report."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np

from rally_agents.arena.comparing import seeds
from rally_agents.arena.comparing.groups import (
    Group,
    Groups,
    aligned_curves,
    common_variant,
    have_like_curves,
    read_groups,
    vetted,
)
from rally_agents.arena.matches.openings import openings_for
from rally_agents.arena.matches.sealing import usual_seed
from rally_agents.arena.migrations import COMPARISON
from rally_agents.arena.scoring.measure import measure_of
from rally_agents.arena.scoring.tally import Report
from rally_agents.arena.tournament import DEFAULT_GAMES, run_arena
from rally_agents.bots.base import Outage
from rally_agents.bots.loading import load_player
from rally_agents.bots.naming import name_of
from rally_agents.bots.player import Player
from rally_agents.bots.roster import default_opponent
from rally_env import RallyError, Variant
from rally_env.core.chance import checked_seed, derive
from rally_env.support.checks import checked_count
from rally_env.support.outputs import sparing_inputs


@sparing_inputs()
def compare(
    groups: Groups,
    panel: Sequence[Any] = (),
    games: int = DEFAULT_GAMES,
    seed: int | None = None,
    *,
    workers: int = 1,
    on_progress: Callable[[int, int], None] | None = None,
    **rules: Any,
) -> Report:
    """Play each run against a panel and against each run of the other groups, with intervals over seeds.

    A run that repeats a seed, or is unfinished beside finished ones, is left out with a warning.

    Args:
        groups: Each is a folder of runs, a pattern such as `runs/wide-*`, or several of those with commas
            between them; `LABEL=` in front names it. Or a mapping from names to such folders.
        panel: Objects, or whatever `load_bot` takes; by default the game's `greedy`.
        games: In each match.
        seed: Names the deals. Each match has its own. Without one it is 0, but the matches of a
            command or a URL are sealed.
        workers: Processes to play in.
        on_progress: Gets the matches played and planned.
        **rules: Changes to the rules that the runs were trained for.

    Returns:
        The report, ready for JSON.

    Raises:
        RallyError: A group has no run, the runs' rules differ, a bot cannot play, or one forfeits a game.
    """
    found, doubts = vetted(read_groups(groups))
    runs = [run for group in found for run in group.runs]
    variant, games = common_variant(runs, rules), checked_count("games", games)
    if isinstance(panel, str):
        raise RallyError("panel: should be a list of bots")
    rivals = {name_of(bot): load_player(bot, variant) for bot in panel or [default_opponent(variant)]}
    if len(rivals) < len(panel):
        raise RallyError("panel: two of its bots have the same name")
    bots = {run.folder: load_player(run.folder, variant) for run in runs}
    for caution in doubts:
        warnings.warn(caution, stacklevel=3)
    pairs, has_curves = list(combinations(found, 2)), have_like_curves(runs)
    planned = len(runs) * len(rivals) + sum(len(first.runs) * len(second.runs) for first, second in pairs)
    games = -(-games // variant.players) * variant.players
    matches = _Matches(
        variant, games, None if seed is None else checked_seed(seed), workers, planned, on_progress
    )
    summaries = {group.name: _summary(group, bots, rivals, matches, has_curves) for group in found}
    return {
        "format_version": COMPARISON.version,
        "game": variant.engine.id,
        "rules": variant.rules,
        "seed": matches.seed or 0,
        "measure": measure_of(variant).name,
        "openings": len(openings_for(variant, 0)),
        "games": games,
        "panel": list(rivals),
        "curves_against": name_of(runs[0].config.report.panel[0]) if has_curves else None,
        "groups": list(summaries.values()),
        "pairs": [_pair(first, second, bots, summaries, matches) for first, second in pairs],
        "warnings": doubts,
    }


@dataclass
class _Matches:
    """Plays matches one after another, each on deals of its own, so that their luck is independent."""

    variant: Variant
    games: int
    seed: int | None
    workers: int
    planned: int
    on_progress: Callable[[int, int], None] | None
    played: int = 0

    def alone_against(self, bot: Player, rival: Player, title: str) -> float:
        """The bot's score, with the rival in all other seats."""
        scores = self._scores([bot, *[rival] * (self.variant.players - 1)], title)
        self._count_match()
        return scores[0]

    def evenly(self, first: Player, second: Player, title: str) -> float:
        """The first bot's share, with half of the seats. An odd seat goes to each in turn."""
        seats = self.variant.players
        lineup = [first, second] * seats
        scores = self._scores(lineup[:seats], title)
        shares = [self._share(scores[::2], scores[1::2])]
        if seats % 2:
            scores = self._scores(lineup[1 : seats + 1], title)
            shares.append(self._share(scores[1::2], scores[::2]))
        self._count_match()
        return float(np.mean(shares))

    def _share(self, ours: list[float], theirs: list[float]) -> float:
        return (
            sum(ours) if measure_of(self.variant).name == "place" else (1 + fmean(ours) - fmean(theirs)) / 2
        )

    def _scores(self, lineup: list[Player], title: str) -> list[float]:
        own_seed = int(derive(self.seed or 0, self.played))
        seed = usual_seed(own_seed, lineup) if self.seed is None else own_seed
        report = run_arena(self.variant, lineup, self.games, seed, workers=self.workers)
        if report["interrupted"]:
            raise Outage(report["failure"]) if report["failure"] else KeyboardInterrupt
        if foul := next(filter(None, (bot["first_foul"] for bot in report["bots"])), None):
            raise RallyError(f"{title}: a game was forfeited, so the score would mislead: {foul}")
        return [bot["score"] for bot in report["bots"]]

    def _count_match(self) -> None:
        self.played += 1
        if self.on_progress:
            self.on_progress(self.played, self.planned)


def _summary(
    group: Group, bots: dict[Path, Player], rivals: dict[str, Player], matches: _Matches, has_curves: bool
) -> dict[str, Any]:
    runs: list[dict[str, Any]] = []
    for run in group.runs:
        rates = {
            name: matches.alone_against(bots[run.folder], rival, f"{run.folder} against {name}")
            for name, rival in rivals.items()
        }
        facts = {"folder": str(run.folder), "seed": run.config.seed, "budget": run.budget, "steps": run.steps}
        mean = float(np.mean(list(rates.values())))
        runs.append(facts | {"finished": run.is_finished, "against": rates, "panel": mean})
    return {
        "name": group.name,
        "runs": runs,
        "against": {
            name: seeds.mean_rate([run["against"][name] for run in runs], matches.games) for name in rivals
        },
        "panel": seeds.mean_rate([run["panel"] for run in runs], matches.games * len(rivals)),
        "curve": _band(group) if has_curves else [],
    }


def _band(group: Group) -> list[dict[str, Any]]:
    games, curves = max(run.config.report.games for run in group.runs), aligned_curves(group)
    return [
        {"steps": int(steps), **seeds.mean_rate(rates, games)} for steps, rates in zip(*curves, strict=True)
    ]


def _pair(
    first: Group, second: Group, bots: dict[Path, Player], summaries: dict[str, Any], matches: _Matches
) -> dict[str, Any]:
    def play(ours: Path, theirs: Path) -> float:
        return matches.evenly(bots[ours], bots[theirs], f"{ours} against {theirs}")

    rates = np.array([[play(ours.folder, theirs.folder) for theirs in second.runs] for ours in first.runs])
    ours, theirs = (summaries[group.name] for group in (first, second))
    scores = [[run["panel"] for run in summary["runs"]] for summary in (ours, theirs)]
    return {
        "first": first.name,
        "second": second.name,
        "win_rates": rates.tolist(),
        "win_rate": seeds.head_to_head(rates, matches.games),
        "probability_of_improvement": seeds.probability_of_improvement(rates),
        "panel_difference": seeds.difference(scores[0], scores[1], matches.games * len(ours["against"])),
    }
