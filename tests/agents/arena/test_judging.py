"""Scoring bots by a judge's opinion of their moves."""

import csv
import json
from pathlib import Path

import numpy as np
import pytest

from rally_agents import BotError
from rally_agents.arena import replay_from_log, review, run_arena
from rally_agents.arena.scoring.judging import JudgedTally

SHORT = {"distance": 20, "max_rounds": 2}


@pytest.mark.slow
def test_the_figures_are_the_means_of_a_review(tmp_path):
    report = run_arena("rabbit", ["random", "easy"], 6, judge="ppo", log=tmp_path / "log", **SHORT)
    replays = [replay_from_log(tmp_path / "log", line) for line in range(1, 7)]
    rows = [(each.players[row["seat"]], row) for each in replays for row in review(each, "ppo")]
    for bot in report["bots"]:
        own, judged = [row for name, row in rows if name == bot["name"]], bot["judged"]
        assert judged["decisions"] == len(own)
        assert judged["cost"] == pytest.approx(np.mean([row["cost"] for row in own]))
        assert judged["blunders"] == pytest.approx(np.mean([row["cost"] >= 0.05 for row in own]))
        assert judged["agreement"] == pytest.approx(np.mean([row["action"] == row["best"] for row in own]))
        assert judged["cost_low"] < judged["cost"] < judged["cost_high"]


@pytest.mark.slow
def test_a_finished_match_is_judged_from_its_log_with_no_request(endpoint, rally):
    match = "arena", "rabbit", "llm:m", "greedy", "--games=2", "--rule=max_rounds=1"
    rally(*match, "--judge=ppo", "--json=at_once.json")
    assert "judge" not in rally(*match, "--log=log")[1]
    endpoint.requests.clear()
    shown = rally(*match, "--log=log", "--resume", "--judge=ppo", "--json=later.json", "--csv=c", "--html=h")[
        1
    ]
    one, other = (json.loads(Path(file).read_text())["bots"][0] for file in ("at_once.json", "later.json"))
    assert (one["judged"], endpoint.requests) == (other["judged"], [])
    assert all("as ppo judges them" in text for text in (shown, Path("h").read_text(encoding="utf-8")))
    assert (
        float(next(csv.DictReader(Path("c").read_text().splitlines()))["judged_cost"])
        == one["judged"]["cost"]
    )


def test_a_forfeit_is_a_blunder_and_a_bot_that_never_moved_has_no_figures(endpoint, rally):
    endpoint.answer = lambda request: "I resign."
    rally("arena", "rabbit", "llm:m", "greedy", "--games=2", "--judge=ppo", "--json=report.json")
    judged = json.loads(Path("report.json").read_text())["bots"][0]["judged"]
    assert (judged["decisions"], judged["blunders"], judged["cost"] > 0.2) == (2, 1, True)
    assert JudgedTally(1).figures(0)["cost"] is None


def test_a_judge_without_win_chances_is_refused_before_any_game(endpoint):
    with pytest.raises(BotError, match="greedy gives no win chances"):
        run_arena("rabbit", ["llm:m", "greedy"], 2, judge="greedy")
    assert endpoint.requests == []


def test_the_intervals_cover_the_truth_though_a_games_decisions_are_alike():
    chance, covered = np.random.default_rng(0), []
    for _ in range(400):
        decisions, level = chance.integers(10, 60, 20), chance.uniform(0, 0.2, 20)
        blunders = chance.binomial(decisions, level)
        games = np.stack([decisions, 0.1 * blunders, blunders, decisions], axis=1)
        (tally := JudgedTally(1)).add(np.zeros(20, int), [games])
        row = tally.figures(0)
        covered.append(
            [row["cost_low"] < 0.01 < row["cost_high"], row["blunders_low"] < 0.1 < row["blunders_high"]]
        )
        assert row["agreement_low"] < row["agreement"] == 1
    assert np.mean(covered, axis=0) == pytest.approx(0.95, abs=0.03)
