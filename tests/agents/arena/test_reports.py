import csv
import json
import re
import shutil
import signal
import subprocess
import sys
import time
from collections import Counter
from html.parser import HTMLParser

import pytest

from rally_agents.arena import as_csv, as_html, replay_from_log, run_arena
from rally_agents.arena.reporting import tables
from tests import guests
from tests.helpers import DATA, ROOT, running


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.attributes, self.text = [], set(), ""
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attributes.update(name for name, _ in attributes)

    def handle_data(self, data):
        self.text += data


def test_names_stay_text():
    names = ["<script>alert(1)</script>", '=1+1,"x"']
    report = run_arena("rabbit", dict(zip(names, ["greedy", guests.Raises()], strict=True)), 4)
    page = Page(as_html(report))
    assert not {"script", "b"} & set(page.tags)
    assert all(name in page.text for name in names)
    assert [row["name"] for row in csv.DictReader(as_csv(report).splitlines())] == [names[0], "'" + names[1]]


def test_the_command_writes_every_report(rally, short_run, tmp_path):
    files = (
        "--json",
        "out/r.json",
        "--csv",
        "r.csv",
        "--html",
        "r.html",
        "--record",
        "games",
        "--record-limit",
        2,
    )
    status, out, _ = rally("arena", "Machbox", short_run[0], "GREEDY", "random", "--games", "1e2", *files)
    report, page = json.loads((tmp_path / "out/r.json").read_text()), Page((tmp_path / "r.html").read_text())
    assert (status, report["games"], report["anchor"]) == (0, 300, "GREEDY")
    assert f"{report['bots'][1]['win_rate']:.1%}" in out
    assert len((tmp_path / "r.csv").read_text().splitlines()) == 4
    assert "Win rate in training" in page.text
    assert not {"src", "href"} & page.attributes
    assert len(list((tmp_path / "games").iterdir())) == 2


@pytest.mark.parametrize(("checkpoints", "shapes"), [(1, [3, 1, 0, 0]), (2, [2, 0, 1, 1])])
def test_a_runs_curve_is_a_line_in_a_band_or_else_a_dot_on_a_bar(tmp_path, checkpoints, shapes):
    run = shutil.copytree(DATA / "formats/run_2", tmp_path / "run")
    rows = ["steps,seconds,win_rate", "512,1,0.25", "1024,2,0.5"]
    (run / "curve.csv").write_text("\n".join(rows[: checkpoints + 1]))
    page = Page(as_html(run_arena("machbox", [run, "greedy"], 2, lanes=3, length=10)))
    assert [page.tags.count(tag) for tag in ("circle", "path", "polyline", "polygon")] == shapes


def test_the_page_is_ranked_by_rating_and_has_whole_names():
    long = "a bot with a name that goes on and on, " * 4
    report = run_arena("machbox", {long: "random", "ppo": "ppo", "greedy": "greedy"}, 40)
    text = Page(as_html(report)).text
    assert text.index("1 ppo") < text.index("2 greedy") < text.index(f"3 {long}")
    assert (
        text.count(long) == 5
    )  # the standings, the chart, the heat map, the p-values and the manner of play
    assert f"1 ppo{report['pairwise'][1][2]['rate']:.1%}{report['pairwise'][1][0]['rate']:.1%}" in text


@pytest.mark.parametrize(
    ("words", "headline"),
    [
        (["tests.guests:Raises", "greedy"], "tests.guests:Raises forfeited all of its 40 games (error 40)."),
        (["random", "greedy"], "greedy beat random. The p-value that the two are even: <0.001."),
        (["greedy", "greedy"], "These games do not tell the two apart."),
        (["random", "greedy", "--until-decided"], "Decided: greedy is stronger."),
    ],
)
def test_forfeits_and_a_verdict_come_before_the_tables(rally, tmp_path, words, headline):
    out = rally("arena", "rabbit", *words, "--games", 40, "--html", "r.html")[1]
    assert out.startswith(headline)
    assert Page((tmp_path / "r.html").read_text().partition("</h1>")[2]).text.lstrip().startswith(headline)


def test_a_ladder_tells_of_forfeits_first_and_explains_its_gaps(rally, tmp_path):
    bots = "greedy", "random", "tests.guests:Raises"
    options = "--game", "rabbit", "--games", 2, "--rivals", 1, "--html", "l.html"
    out, headline = rally("ladder", "l.json", "add", *bots, *options)[1], f"{bots[2]} forfeited all of its 2"
    text = Page((tmp_path / "l.html").read_text(encoding="utf-8")).text
    assert out.startswith(headline)
    assert text.index(headline) < text.index("l.json")
    assert "(– where no game compares the two)" in text
    assert "steps" not in out


def test_a_wide_table_is_shown_in_parts_that_fit_the_terminal(rally, monkeypatch):
    monkeypatch.setenv("TTY_COMPATIBLE", "1")
    monkeypatch.setenv("COLUMNS", "80")
    out = rally("arena", "rabbit", "greedy", *["random"] * 7, "--games", 2, "--rule", "max_rounds=1")[1]
    assert (out.count("Continued from column 4"), out.count("…")) == (2, 0)


def test_each_part_of_a_wide_heat_map_has_its_own_rivals():
    report = run_arena("rabbit", {f"bot {n}": "random" for n in range(16)}, 2, max_rounds=1)
    second = as_html(report).partition("Continued from column 9")[2].partition("<h2>")[0]
    rivals = {bot["name"] for bot in tables.ranked(report)["bots"][8:]}
    assert set(re.findall(r"Against (bot \d+)", second)) == rivals


def test_the_manner_of_play_is_that_of_the_games(name, tmp_path):
    report = run_arena(name, ["greedy", "random"], 6, log=tmp_path / "log")
    sums = Counter()
    for replay in (replay_from_log(tmp_path / "log", line) for line in range(1, 7)):
        sums.update(
            {key: each[replay.players.index("random")] for key, each in replay.game().counts().items()}
        )
    if name == "machbox":
        expected = {
            key: sums[key] / 6 for key in ("hits_given", "hits_taken", "turns_missed", "cards_played")
        }
        expected["cards_held"] = sums["cards_held"] / sums["turns_ended"]
    else:
        expected = {key: sums[key] / 6 for key in ("bridges_tried", "bridges_fallen")}
        expected["mean_aim"] = sums["aim_total"] / sums["aims"]
    assert report["bots"][1]["style"] == pytest.approx(expected)
    assert set(expected) < set(next(csv.reader(as_csv(report).splitlines())))


def test_a_report_that_could_not_be_written_is_refused_before_any_game(rally, tmp_path):
    status, out, error = rally("arena", "machbox", "greedy", "greedy", "--json", tmp_path)
    assert (status, out, error.count("\n")) == (2, "", 1)


@pytest.mark.slow
def test_ctrl_c_writes_the_games_so_far(tmp_path):
    arguments = [
        "rabbit",
        "greedy",
        "random",
        "--games",
        "1e9",
        "--workers",
        2,
        "--record",
        tmp_path / "games",
    ]
    command = [sys.executable, ROOT / "scripts/evaluate.py", *arguments, "--json", tmp_path / "r.json"]
    with running(command, stdout=subprocess.PIPE, text=True) as arena:
        while arena.poll() is None and not any(tmp_path.glob("games/[!.]*")):
            time.sleep(0.1)
        arena.send_signal(signal.SIGINT)
        assert "Interrupted" in arena.communicate(timeout=60)[0]
    assert arena.returncode == 130
    assert 0 < json.loads((tmp_path / "r.json").read_text())["games"] < 1e9


@pytest.mark.slow
def test_exploit_finds_a_weak_bots_weakness_and_calls_it_a_lower_bound(rally, tmp_path):
    (tmp_path / "c.toml").write_text("[ppo]\ngames = 128\nminibatch = 512\n[report]\nfinal_games = 200")
    status, out, _ = rally("exploit", "rabbit", "random", "--steps", "1.5e5", "--config", "c.toml")
    assert status == 0
    assert float(out.partition("Win rate against random: ")[2].partition("%")[0]) > 90
    assert "lower bound" in out
