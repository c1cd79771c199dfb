"""Comparing groups of runs over their seeds."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import tomli_w
from scipy import stats

from rally_agents.arena import compare, save_figure
from rally_agents.arena.comparing import seeds
from rally_agents.bots.networks.shipped import shipped_files
from rally_env import RallyError
from tests import guests

STRONG, WEAK = "machbox_v1_ppo", "machbox_v1_easy"


def make_run(folder, seed, weights=STRONG, curve=((100, 1, 0.2), (300, 3, 0.6)), **config):
    """A run's folder, with a shipped network or a bot file as its bot."""
    (folder := Path(folder)).mkdir(parents=True)
    budget = {} if "minutes" in config else {"steps": 300}
    config = {"game": "machbox_v1", "seed": seed, "rules": {"max_rounds": 60}, **budget, **config}
    (folder / "config.toml").write_text(tomli_w.dumps(config))
    (folder / "versions.json").write_text('{"format_version": 1, "rally-env": "0.2"}')
    rows = "".join(f"{steps},{seconds},{rate},{rate}\n" for steps, seconds, rate in curve)
    (folder / "curve.csv").write_text(f"steps,seconds,win_rate,panel\n{rows}")
    shutil.copy(shipped_files().get(weights, weights), folder / "bot.safetensors")


@pytest.fixture
def groups(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    make_run("strong/seed-0", 0)
    make_run("strong/seed-1", 1, curve=((50, 1, 0.1), (200, 2, 0.4), (400, 3, 0.8)))
    for seed in range(2):
        make_run(f"weak/seed-{seed}", seed, WEAK)


def ends(estimate):
    return estimate["low"], estimate["high"]


def test_the_intervals_are_students_and_welchs():
    first, second = [0.5, 0.56, 0.61, 0.52], [0.4, 0.3, 0.45]
    assert ends(seeds.mean_rate(first, 1000)) == pytest.approx(
        stats.ttest_1samp(first, 0).confidence_interval()
    )
    welch = stats.ttest_ind(first, second, equal_var=False).confidence_interval()
    assert ends(seeds.difference(first, second, 1000)) == pytest.approx(welch)


def test_runs_that_agree_exactly_keep_some_doubt_and_one_run_has_no_interval():
    assert 0.9 < seeds.mean_rate([1, 1, 1], 100)["low"] < 1
    assert seeds.probability_of_improvement(np.full((3, 3), 0.9))["low"] < 0.5
    assert seeds.probability_of_improvement(np.array([[0.4, 0.5], [0.6, 0.7]]))["mean"] == 0.625
    for estimate in (seeds.mean_rate([0.5], 100), seeds.head_to_head(np.array([[0.4, 0.6]]), 100)):
        assert estimate == {"mean": 0.5, "low": None, "high": None}


@pytest.mark.parametrize("runs", [(3, 3), (2, 6), (8, 8)])
def test_the_head_to_head_intervals_cover_the_truth_when_seeds_differ_far_more_than_games(runs):
    chance, lead, spread, covered = np.random.default_rng(0), 0.03, 0.04, []
    truths = 0.5 + lead, stats.norm.cdf(lead / spread / 2**0.5)
    for _ in range(600):
        first, second = (chance.normal(0, spread, count) for count in runs)
        rates = chance.binomial(5000, 0.5 + lead + first[:, None] - second) / 5000
        estimates = seeds.head_to_head(rates, 5000), seeds.probability_of_improvement(rates)
        covered.append(
            [each["low"] <= truth <= each["high"] for each, truth in zip(estimates, truths, strict=True)]
        )
    assert np.mean(covered, axis=0).min() > 0.89


def test_the_command_tells_the_stronger_group_in_the_terminal_as_json_and_in_a_figure(rally, groups):
    more = "--games=40", "--panel=greedy", "--panel=random", "--json=r.json", "--figure=f.svg"
    status, shown, error = rally("compare", r"_[red]$\x$=strong", "weak/seed-*", *more)
    report = json.loads(Path("r.json").read_text())
    (strong, weak), (pair,) = report["groups"], report["pairs"]
    assert (status, error, report["warnings"]) == (0, "", [])
    assert strong["against"]["greedy"]["mean"] == np.mean(
        [run["against"]["greedy"] for run in strong["runs"]]
    )
    assert pair["panel_difference"]["mean"] == pytest.approx(strong["panel"]["mean"] - weak["panel"]["mean"])
    assert pair["win_rate"]["mean"] == np.mean(pair["win_rates"]) > 0.6
    assert pair["probability_of_improvement"]["mean"] == 1
    assert [(point["steps"], round(point["mean"], 6)) for point in strong["curve"]] == [
        (100, 0.2),
        (200, 0.4),
        (300, 0.6),
    ]
    assert r"_[red]$\x$ against weak/seed-*" in shown
    assert f"{pair['win_rate']['mean']:.1%} ({pair['win_rate']['low']:.1%} to" in shown
    assert r"_[red]$\x$ (n = 2)" in Path("f.svg").read_text()


@pytest.mark.slow_after_first
@pytest.mark.filterwarnings("ignore:.*only one run")
@pytest.mark.parametrize("players", [3, 4])
def test_equal_bots_are_even_at_any_table(groups, players, tmp_path):
    report = compare({"a": "weak/seed-0", "b": ["weak/seed-1"]}, games=24, players=players, max_rounds=5)
    assert report["pairs"][0]["win_rate"] == {"mean": pytest.approx(0.5), "low": None, "high": None}
    if players == 3:
        save_figure(report, tmp_path / "f.pdf")
        assert b"/Type3" not in (tmp_path / "f.pdf").read_bytes()


@pytest.mark.parametrize(
    ("run", "caution"),
    [
        ({"curve": [(100, 1, 0.5)]}, "weak/odd is unfinished: it is at 100 decisions, and was given 300"),
        ({"curve": []}, "weak/odd is unfinished"),
        ({"steps": 200}, "the budgets are unequal: weak has 200 decisions or 300 decisions"),
        ({"seed": 1}, "weak has several runs of seed 1"),
        ({"ppo": {"gamma": 0.9}}, "weak is not one recipe: its runs differ in ppo"),
        ({"report": {"panel": ["easy"]}}, "the learning curves are left out"),
    ],
)
def test_it_warns_of_what_would_mislead(groups, run, caution):
    make_run("weak/odd", **{"seed": 2} | run)
    with pytest.warns(UserWarning) as caught:  # noqa: PT030
        report = compare(["weak"], games=2, max_rounds=1)
    assert [str(each.message) for each in caught] == report["warnings"]
    assert report["warnings"][0].startswith(caution)


@pytest.mark.parametrize("run", [{"seed": 1}, {"seed": 2, "curve": [(100, 1, 0.5)]}])
def test_a_repeated_seed_or_an_unfinished_run_does_not_count(groups, run):
    clean = compare(["weak"], games=2, max_rounds=1)
    make_run("weak/zzz", weights=WEAK, **run)
    with pytest.warns(UserWarning, match="zzz.* left out"):
        assert compare(["weak"], games=2, max_rounds=1)["groups"] == clean["groups"]


def test_it_warns_when_equal_minutes_gave_unequal_decisions(tmp_path):
    for seed, steps in enumerate((1000, 2000)):
        make_run(tmp_path / str(seed), seed, curve=[(steps, 3.0, 0.5)], minutes=0.05)
    with pytest.warns(UserWarning, match="unequal in decisions.*1,000 to 2,000"):
        assert len(compare([tmp_path], games=2, max_rounds=1)["warnings"]) == 1


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["strong", "absent"], "there is no run in 'absent'"),
        (["strong", "again=strong/seed-1,weak"], "is given twice"),
        (["a=strong", "a=weak"], "two groups are called a"),
        (["strong", "other"], "trained with another recovery"),
        (["strong", "--figure=f.jpg"], "should end in .pdf, .svg or .png"),
        (["strong", "--json=strong/seed-0/curve.csv"], "holds a part of a run"),
        (["strong", "--panel=nobody"], "no bot or file 'nobody'"),
        (["strong", "--rule=games=3"], "games is not a rule"),
    ],
)
def test_a_mistake_is_refused_before_any_game(rally, groups, arguments, cause):
    make_run("other", 0, rules={"max_rounds": 60, "recovery": True})
    status, shown, error = rally("compare", *arguments, "--games=1e9")
    assert (status, shown, cause in error) == (2, "", True)


def test_a_forfeit_is_not_counted_as_a_win(groups):
    with pytest.raises(RallyError, match="seed-0 against Cheats: a game was forfeited"):
        compare(["weak"], [guests.Cheats()], games=2)
