"""Logs, ladders and reports of version 1 show all that they held, and go on wherever that is sound."""

import json
import shutil
from pathlib import Path

import pytest

from rally_agents.arena import Ladder, as_csv, as_html, replay_from_log, run_arena
from rally_agents.arena.matches import sealing
from rally_env import RallyError
from tests.helpers import DATA
from tests.own_games.conftest import _restored_registry, example  # noqa: F401 (fixtures)

FORMATS = DATA / "formats"


@pytest.fixture
def copied(users_folder):
    return lambda name: shutil.copytree(FORMATS / name, ".", dirs_exist_ok=True)


def stored(file):
    return json.loads(Path(file).read_text())


def column(report, key):
    return [bot[key] for bot in report["bots"]]


def test_a_ladder_shows_its_ratings_and_knows_each_unchanged_bot(copied):
    copied("matches_1")
    then, now = stored("ladder_report.json"), Ladder("ladder.json").report()
    assert column(now, "rating") == pytest.approx(column(then, "rating"), abs=1e-6)
    assert (now["pairwise"], column(now, "name")) == (then["pairwise"], column(then, "name"))
    unchanged = ["greedy", "relative.safetensors", "two:first", "cmd:python3 program.py"]
    assert Ladder("ladder.json").add(unchanged, rivals=1) == 0
    assert Ladder("ladder.json").add(["random"], rivals=1) == 2
    assert stored("ladder.json")["version"] == 2


def test_a_log_goes_on_with_the_same_bots(copied):
    copied("matches_1")
    before = Path("files_log.jsonl").read_text()
    bots = ["machbox_v1_ppo_relative", "relative.safetensors", "two:first", "cmd:python3 program.py"]
    report = run_arena("machbox_v1", bots, 2, log="files_log.jsonl", resume=True, max_rounds=1)
    assert (report["games"], report["seed"], report["sealed"]) == (12, 0, False)
    assert Path("files_log.jsonl").read_text().startswith(before)
    assert replay_from_log("files_log.jsonl", 12).game().is_over


def test_a_log_whose_ppo_has_other_weights_by_now_shows_its_games_and_is_refused_by_name(copied):
    copied("bots_0_2")
    bots = [*column(stored("ladder.json"), "source"), "Bot=two:last"]
    assert all(replay_from_log("log.jsonl", line).game().is_over for line in (1, 45, 90))
    with pytest.raises(RallyError, match="ppo has changed since"):
        run_arena("machbox_v1", bots, 2, log="log.jsonl", resume=True, max_rounds=1)
    assert Path("log.jsonl").read_bytes() == (FORMATS / "bots_0_2/log.jsonl").read_bytes()


def test_on_a_ladder_such_a_ppo_keeps_its_games_and_todays_is_a_newcomer(copied):
    copied("bots_0_2")
    report = Ladder("ladder.json").report()
    assert (report["games"], report["seed"], column(report, "changed")[:3]) == (16, 2**63 + 1, [0, 0, 1])
    file = stored("ladder.json")
    file["bots"], file["pairings"] = file["bots"][:3], file["pairings"][:2]  # some others would call a server
    Path("ladder.json").write_text(json.dumps(file))
    with pytest.warns(UserWarning, match="Old games stay with ppo|plays no newcomer: ppo has changed"):
        assert Ladder("ladder.json").add(["ppo"]) == 4
    assert column(Ladder("ladder.json").report(), "games") == [6, 4, 2, 4]


def test_a_sealed_log_keeps_its_seed_of_64_bits(copied, monkeypatch):
    copied("bots_0_2")
    monkeypatch.setattr(sealing, "_users_key", lambda: b"0" * 64)
    report = run_arena("rabbit_v0", ["greedy", "random"], 2, log="sealed.jsonl", resume=True, sealed=True)
    assert report["seed"] == 16547372931022253429


def test_a_log_without_openings_goes_on_without_and_its_one_deal_counts_once(copied, example):  # noqa: F811
    copied("matches_1")
    example("connect_four")
    report = run_arena(
        "connect_four", ["two:first", "two:last"], 40, log="connect_four_log.jsonl", resume=True
    )
    assert (report["games"], report["openings"], report["repeats"]) == (40, 1, 38)


def test_a_ladder_that_counted_wins_where_chips_count_says_so_and_does_not_go_on(copied, example):  # noqa: F811
    copied("matches_1")
    example("leduc_poker")
    ladder = Ladder("leduc_ladder.json")
    assert (ladder.report()["games"], "may mislead" in as_html(ladder.report())) == (4, True)
    with pytest.raises(RallyError, match="ratings are by place, but leduc_v0 is judged by reward"):
        ladder.add(["two:last"])


def test_a_password_in_a_stored_ladder_is_neither_shown_nor_kept(copied):
    copied("matches_1")
    text = Path("ladder.json").read_text().replace("cmd:python3 program.py", "http://me:hunter2@127.0.0.1:9")
    Path("ladder.json").write_text(text)
    assert "hunter2" not in json.dumps(Ladder("ladder.json").report())
    Ladder("ladder.json").add(["greedy"])
    assert "hunter2" not in Path("ladder.json").read_text()


@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.parametrize("file", ["report.json", "ladder_report.json"])
def test_a_stored_report_is_drawn(version, file):
    report = stored(FORMATS / f"matches_{version}" / file)
    assert all(name in as_html(report) and name in as_csv(report) for name in column(report, "name"))


def test_a_log_and_a_ladder_of_version_2_go_on(copied):
    copied("matches_2")
    assert (
        run_arena("rabbit_v0", ["two:first", "greedy"], 4, log="log.jsonl", resume=True, max_rounds=1)[
            "games"
        ]
        == 4
    )
    assert Ladder("ladder.json").add(["two:first", "random"]) == 4
