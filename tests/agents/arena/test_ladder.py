import json
import shutil
from pathlib import Path

import pytest

from rally_agents import load_bot
from rally_agents.arena import Ladder, as_csv, as_html, run_arena
from rally_env import RallyError
from tests.helpers import DATA

BOT, OTHER = DATA / "formats/run_1/bot.safetensors", DATA / "formats/raw_bot_1.safetensors"


@pytest.fixture
def file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Path("ladder.json")


def column(report, key):
    return [bot[key] for bot in report["bots"]]


def test_a_newcomer_plays_only_its_own_games_and_the_ratings_are_the_arenas(file):
    assert Ladder(file, "rabbit", 40).add(["random", "greedy", "easy"]) == 120
    earlier = json.loads(file.read_text())["pairings"]
    assert Ladder(file).add(["medium"]) == 120
    assert json.loads(file.read_text())["pairings"][:3] == earlier
    assert Ladder(file).add(["medium", "random"]) == 0
    report, arena = Ladder(file).report(), run_arena("rabbit", ["random", "greedy", "easy", "medium"], 40)
    assert column(report, "rating") == pytest.approx(column(arena, "rating"), abs=1e-3)
    assert report["games"] == arena["games"]


@pytest.mark.slow
def test_on_a_long_ladder_a_newcomer_meets_those_nearest_to_it(file):
    ladder = Ladder(file, "rabbit", 100)
    ladder.add(["random", "greedy", "ppo,temperature=30", "medium", "ppo,temperature=20"])
    assert ladder.add(["ppo"], rivals=3) == 300
    assert [cell is not None for cell in ladder.report()["pairwise"][-1]] == [
        False,
        True,
        False,
        True,
        True,
        False,
    ]


def test_a_changed_file_under_an_old_name_is_noticed(file):
    shutil.copy(BOT, "mine.safetensors")
    Ladder(file, games=10).add(["mine.safetensors", "greedy"])
    shutil.copy(OTHER, "mine.safetensors")
    assert column(Ladder(file).report(), "changed") == [True, False]
    with pytest.warns(UserWarning, match="plays no newcomer: mine.safetensors has changed"):
        assert Ladder(file).add(["random"]) == 10
    with pytest.warns(UserWarning, match="has changed") as warnings:
        assert Ladder(file).add(["mine.safetensors"]) == 20
    old, *_, new = column(report := Ladder(file).report(), "name")
    assert (old[:18], new) == ("mine.safetensors (", "mine.safetensors")
    assert old in str(warnings[0].message)
    assert column(report, "games") == [10, 30, 20, 20]


def test_a_bot_is_known_under_a_new_name_and_from_another_folder(file, monkeypatch):
    shutil.copy(BOT, "a.safetensors")
    Ladder(file, games=10).add(["a.safetensors", "greedy"])
    Path("elsewhere").mkdir()
    Path("a.safetensors").rename("b.safetensors")
    with pytest.warns(UserWarning, match="already, as a.safetensors"):
        assert Ladder(file).add(["b.safetensors"]) == 0
    monkeypatch.chdir("elsewhere")
    assert Ladder(".." / file).add(["random"]) == 20


def test_a_run_brings_its_checkpoints_and_they_are_drawn_against_steps(file, rally):
    Path("run/checkpoints").mkdir(parents=True)
    for steps, bot in ((1_000_000, BOT), (2_000_000, BOT), (3_000_000, OTHER)):
        shutil.copy(bot, f"run/checkpoints/{steps:012}.safetensors")
    status, shown, _ = rally(
        "ladder", file, "add", "<i>=run", "--checkpoints=2", "--games=10", "--html=a.html"
    )
    report = Ladder(file).report()
    assert (status, column(report, "steps"), column(report, "run")) == (0, [10**6, 3 * 10**6], ["<i>"] * 2)
    assert "<i> at 3,000,000" in shown
    assert (page := Path("a.html").read_text(encoding="utf-8")) == as_html(report)
    assert ("Rating in training" in page, "<polygon" in page, "<i>" in page) == (True, True, False)
    assert len(as_csv(report).splitlines()) == 3


def test_an_add_that_is_stopped_goes_on_to_the_same_ladder(file):
    def stop(played, planned):
        if played == 6:
            raise KeyboardInterrupt

    bots = ["greedy", "tests.guests:Seeded", "tests.guests:Raises"]
    Ladder("whole.json", "rabbit", 4).add(bots)
    with pytest.raises(KeyboardInterrupt):
        Ladder(file, "rabbit", 4).add(bots, on_progress=stop)
    assert Ladder(file).add(bots) == 6
    assert file.read_text() == Path("whole.json").read_text()
    assert column(Ladder(file).report(), "forfeits") == [0, 0, 8]


def test_a_pair_takes_the_seats_of_a_larger_table_by_turns(file):
    Ladder(file, "machbox", 40, players=4).add(["greedy", "random"])
    assert Ladder(file).report()["pairwise"][0][1]["rate"] > 0.9


@pytest.mark.parametrize("source", ["cmd:no-such-program", "search,against=cmd:no-such-program"])
def test_showing_a_ladder_runs_no_command_that_it_names(file, source):
    Ladder(file, "machbox", 2).add(["greedy", "random"])
    file.write_text(file.read_text().replace('"source":"random"', f'"source":"{source}"'))
    assert column(Ladder(file).report(), "changed") == [False, False]


def test_the_zero_is_at_the_greedy_bot_and_not_at_its_label(file):
    bots = ["greedy=random", "base=greedy"]
    Ladder(file, "rabbit", 4).add(bots)
    objects = {"greedy": load_bot("random"), "base": load_bot("greedy", "rabbit")}
    for report in (Ladder(file).report(), run_arena("rabbit", bots, 4), run_arena("rabbit", objects, 4)):
        assert (report["anchor"], column(report, "rating")[1]) == ("base", 0)
    assert run_arena("rabbit", ["greedy=random", "easy"], 4)["anchor"] is None


def test_the_zero_is_not_at_a_bot_that_nobody_met(file):
    Ladder(file, games=4).add([shutil.copy(BOT, "gone.safetensors")])
    Path("gone.safetensors").unlink()
    with pytest.warns(UserWarning, match="plays no newcomer"):
        Ladder(file).add(["easy", "random"])
    report = Ladder(file).report()
    assert (report["anchor"], column(report, "rating")[1]) == ("easy", 0)
    assert "No games link gone.safetensors to easy" in as_html(report)


def test_a_large_seed_survives_a_reader_that_has_only_doubles(file):
    Ladder(file, "rabbit", 2, seed := 2**63 + 1).add(["greedy"])
    file.write_text(json.dumps(json.loads(file.read_text(), parse_int=lambda text: int(float(text)))))
    assert Ladder(file).report()["seed"] == seed


def test_two_writers_do_not_overwrite_each_other(file):
    Ladder(file, "rabbit", 2).add(["greedy"])
    late = Ladder(file)
    Ladder(file).add(["random"])
    with pytest.raises(RallyError, match="another program"):
        late.add(["easy"])
    assert column(Ladder(file).report(), "name") == ["greedy", "random"]


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("ladder.json add easy --game machbox", "game=rabbit_v0"),
        ("ladder.json add easy --games 6", "games=2"),
        ("ladder.json add easy --rule risk=true", "risk=False"),
        ("ladder.json add easy nobody", "there is no bot"),
        ("ladder.json easy", "add BOT"),
        ("ladder.json --json ladder.json", "write elsewhere"),
        ("notes.json add easy", "not a ladder"),
        ("missing.json", "there is no ladder"),
    ],
)
def test_misuse_is_refused_and_changes_nothing(file, rally, words, cause):
    Ladder(file, "rabbit", 2).add(["greedy"])
    Path("notes.json").write_text("[]")
    kept = {each: each.read_bytes() for each in Path().iterdir()}
    status, _, error = rally("ladder", *words.split())
    assert (status, cause in error) == (2, True)
    assert {each: each.read_bytes() for each in Path().iterdir()} == kept
