"""Studies of games whose answers are known. Bots are trained for each, unless a test says otherwise."""

import pytest

import tests.agents.playtest.known_games  # noqa: F401 (it registers them)
from rally_agents.playtest import run_playtest

pytestmark = pytest.mark.slow


@pytest.fixture
def study(tmp_path_factory):
    def run(game, vary=None, steps=20_000, **options):
        options = {
            "config": None if "bot" in options else {"steps": steps},
            "runs": 3,
            "games": 900,
        } | options
        return run_playtest(game, tmp_path_factory.mktemp("study"), vary, workers=1, **options)

    return run


def text_of(report, variant=0):
    return " ".join(report["findings"][variant]["sentences"])


def holds(figure, value):
    return figure["low"] <= value <= figure["high"]


def test_a_game_that_the_first_seat_must_win_and_one_that_it_must_lose(study):
    report = study("known_nim", {"stones": [7, 6]}, 70_000)
    won, lost = (variant["measures"] for variant in report["variants"])
    assert won["wins/0"]["low"] > 0.9
    assert lost["wins/0"]["high"] < 0.1
    assert won["against/random"]["low"] > 0.75
    assert won["lead_changes"]["mean"] < 0.1 > won["comebacks"]["mean"]
    assert text_of(report).startswith("Seat 0 has an edge")
    assert text_of(report, 1).startswith("Seat 0 wins 0.")


def test_a_game_of_pure_luck(study):
    report = study("known_tosses", games=3000)
    measures = report["variants"][0]["measures"]
    assert all(holds(measures[key], 0.5) for key in ("wins/0", "against/random", "against/earlier"))
    assert holds(measures["ties"], 4332 / 6**6)  # two throws of three dice are equal
    assert measures["rounds"] == {"mean": 3, "low": 3, "high": 3}
    assert measures["winner_chance/0.0"]["mean"] == pytest.approx(0.5, abs=0.03)
    assert measures["lead_changes"]["low"] > 0.2
    assert "No seat has a clear edge" in text_of(report)
    assert "No skill shows" in text_of(report)
    assert "cost most" not in text_of(report)


def test_a_game_with_no_choice_needs_no_training(study):
    report = study("known_tosses", has_choices=False)
    (variant,) = report["variants"]
    assert (variant["trained"], variant["measures"]["choices"]["mean"]) == ([], 0)
    assert variant["measures"]["against/random"]["mean"] == 0.5


def test_an_action_that_does_nothing_and_one_that_wins(study):
    report = study("known_tosses", leaps=True)
    measures = report["variants"][0]["measures"]
    assert holds(measures["worth/wave"], 0)
    assert measures["worth/wave"]["high"] < 0.03
    assert measures["worth/leap"]["low"] > 0.1
    assert measures["taken/leap"]["mean"] > 0.95
    assert "in points of win rate: leap " in text_of(report)


def test_a_game_that_pays_points(study):
    report = study("known_tosses", {"tosses": [3, 4]}, bot="random", pays_totals=True, games=2000)
    assert report["measure"] == "reward"
    for variant, mean in zip(report["variants"], (10.5, 14), strict=True):
        assert holds(variant["measures"]["reward/0"], mean)
        assert holds(variant["measures"]["reward_worth/wave"], 0)
    assert {"rounds", "reward/0"} <= {each["measure"] for each in report["differences"]}


def test_it_finds_nothing_between_equal_variants(study):
    """The bots are trained so briefly that they differ widely."""
    reports = [
        study("known_tosses", {"colour": [0, 1]}, 2000, leaps=True, games=300, seed=n) for n in range(10)
    ]
    assert all(one["measures"] != other["measures"] for one, other in (each["variants"] for each in reports))
    assert sum(not report["differences"] for report in reports) >= 9
