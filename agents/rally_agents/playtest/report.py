"""From the results of a study's parts to its report. docs/walks/playtest.md explains each key."""

from collections import Counter
from typing import Any

import numpy as np

from rally_agents.arena.scoring.measure import measure_of
from rally_agents.arena.scoring.tally import Report
from rally_agents.playtest.estimates import Ratio, clear_ones, p_value
from rally_agents.playtest.findings import findings_of
from rally_agents.playtest.measures import REWARD, measure_at
from rally_agents.playtest.study import Part, Study, Subject
from rally_agents.playtest.sums import GROUPS
from rally_env.support.stored import StoredFormat

REPORT = StoredFormat("report of a playtest", "format_version", "rally-playtest")
Results = dict[Part, dict[str, Any]]


def report_of(study: Study, results: Results, bot: str | None) -> Report:
    subjects, engine = study.subjects, study.subjects[0].variant.engine
    pays_points = any(measure_of(subject.variant).name == "reward" for subject in subjects)
    own = [{part: each for part, each in results.items() if part.subject == n} for n in range(len(subjects))]
    ratios = [_ratios(each, pays_points) for each in own]
    report = {
        "format": REPORT.tag,
        "format_version": REPORT.version,
        "game": engine.id,
        "title": engine.long_name,
        "measure": "reward" if pays_points else "place",
        "bot": bot,
        "seed": study.seed,
        "games": study.games,
        "variants": list(map(_variant, subjects, own, ratios)),
        "differences": _differences(subjects, ratios),
    }
    return {"format": REPORT.tag, "findings": findings_of(report)} | report


def _ratios(results: Results, pays_points: bool) -> dict[str, Ratio]:
    """Leaves out a measure that had no occasion, and the worth of an action that was never a choice."""
    sums: dict[str, np.ndarray] = {}
    for part, each in results.items():
        for key, amounts in each["sums"].items():
            blank = np.zeros((1 + max(part.run for part in results), 2, GROUPS))
            sums.setdefault(key, blank)[part.run] += amounts

    def is_shown(key: str) -> bool:
        name, _, kind = key.partition("/")
        occasions = sums[f"taken/{kind}" if name.endswith("worth") else key][:, 1]
        return bool(occasions.any()) and (pays_points or measure_at(key).unit != REWARD)

    return {key: Ratio(sums[key]) for key in filter(is_shown, sums)}


def _variant(subject: Subject, results: Results, ratios: dict[str, Ratio]) -> dict[str, Any]:
    turns, parts = Counter[int](), list(results.values())
    for each in parts:
        turns.update(dict(each["turns"]))
    rounds = np.quantile(list(turns.elements()), [0.1, 0.5, 0.9]) / subject.variant.players
    return {
        "name": subject.name,
        "changes": subject.changes,
        "rules": subject.variant.rules,
        "players": subject.variant.players,
        "has_chance": subject.has_chance,
        "different_games": max(each["different_games"] for each in parts),
        "trained": [each["trained"] for each in parts if each["trained"]],
        "rounds_quantiles": dict(zip(("0.1", "0.5", "0.9"), rounds.tolist(), strict=True)),
        "measures": {key: ratio.interval(key) for key, ratio in ratios.items()},
        "replays": parts[0]["replays"],
    }


def _differences(subjects: list[Subject], ratios: list[dict[str, Ratio]]) -> list[dict[str, Any]]:
    """Each variant is compared with the first."""
    first, p_values = ratios[0], {}
    for index, own in list(enumerate(ratios))[1:]:
        seats = {subjects[each].variant.players for each in (0, index)}
        for key in (key for key in own if key in first and _is_compared(key, seats)):
            p_values[index, key] = p_value(
                own[key], first[key], [each[key] for each in ratios if key in each]
            )
    clear = clear_ones(p_values)
    return [
        {"variant": index, "measure": key, "change": ratios[index][key].mean - first[key].mean, "p_value": p}
        for (index, key), p in p_values.items()
        if (index, key) in clear
    ]


def _is_compared(key: str, seats: set[int]) -> bool:
    measure = measure_at(key)
    is_mirror = key == "wins/1" and seats == {2}
    return bool(measure.clause) and not is_mirror and not (measure.depends_on_seats and len(seats) > 1)
