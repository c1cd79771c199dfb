"""`rally playtest`: its files, its refusals, and going on."""

import json
import re
import shlex
from pathlib import Path

import pytest

from rally_agents.playtest import run_playtest
from rally_agents.playtest.folder import Folder
from rally_agents.playtest.page import as_html
from rally_env import RallyError, Replay
from tests.helpers import DATA

SMALL = shlex.split("playtest machbox --bot greedy --games 60 --workers 1 --rule length=20 --out study")


def report_in(folder="study"):
    return json.loads(Path(folder, "report.json").read_text())


def test_it_writes_a_report_a_page_and_replays(rally):
    status, printed, said = rally(
        *SMALL, "--vary", "pack={},{nitro_3=0,nitro_2=0}", "--vary", "pack.police=0"
    )
    report, page = report_in(), Path("study/index.html").read_text(encoding="utf-8")
    usual, slow = report["variants"]
    assert (status, slow["rules"]["pack"]) == (0, {"police": 0, "nitro_3": 0, "nitro_2": 0})
    assert "0 of 2 parts are done" in said
    assert re.search(r"A game lasts [\d.]+ rounds, up from", printed)
    assert "worth/play:nitro_3" in usual["measures"].keys() - slow["measures"].keys()
    assert page.index("up from") < page.index("<table")
    assert not re.search(r"(src|href)=|url\(", page)
    assert all(Replay.load(file).game().is_over for file in Path("study/replays").iterdir())


def test_a_study_goes_on_after_an_editor_has_indented_its_file(tmp_path):
    study, file = {"variants": [{"hand_size": 5}]}, tmp_path / "study.json"
    Folder(tmp_path).claim(study, overwrite=False, must_resume=False)
    file.write_text(json.dumps(json.loads(written := file.read_text()), indent=2))
    Folder(tmp_path).claim(study, overwrite=False, must_resume=True)
    assert file.read_text() == written


@pytest.mark.slow
def test_variants_share_their_deals(rally):
    rally(*SMALL, "--vary", "hand_size=5,5")
    one, other = report_in()["variants"]
    assert (other["name"], other["measures"]) == ("hand_size=5 (2)", one["measures"])


@pytest.mark.slow
def test_a_stopped_study_goes_on_to_the_same_report(tmp_path):
    def run(folder, **options):
        return run_playtest(
            "machbox", tmp_path / folder, {"length": [10, 12]}, bot="random", games=8, workers=1, **options
        )

    def stop(done, parts, seconds):
        if done:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run("stopped", on_progress=stop)
    told = []
    assert run("stopped", resume=True, on_progress=lambda done, *_: told.append(done)) == run("whole")
    assert told == [1, 2]
    with pytest.raises(RallyError, match="differs in its seed: pass --overwrite"):
        run("whole", seed=1)
    assert run("whole", seed=1, overwrite=True)["seed"] == 1


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--vary hand_size", "--vary takes NAME=A,B"),
        ("--vary hand_size=5,", "--vary takes NAME=A,B"),
        ("--vary lanes=4 --vary lanes=5", "lanes is given twice"),
        ("--vary hand_size=5,9", "hand_size=9: hand_size: should be less than or equal to 7"),
        ("--vary hands=5,6", "unknown key 'hands'"),
        ("--action play:nitro", "--action: no action of machbox_v1 is called 'play:nitro'"),
        ("--runs 1", "at least 2 are needed"),
        ("--bot greedy --minutes 1", "not both"),
        ("--resume", "no study to resume"),
        (
            "--minutes 60 --vary hand_size=3,4,5,6,7 --workers 2",
            "5 variants would take about 10 hours on 2 workers",
        ),
    ],
)
def test_what_will_not_do_is_refused_beforehand(rally, flags, cause):
    status, _, said = rally("playtest", "machbox", "--rule", "length=10", "--out", "study", *flags.split())
    assert (status, cause in said, list(Path().glob("study/*"))) == (2, True, [])


def test_another_programs_page_is_not_replaced(rally):
    Path("study").mkdir()
    Path("study/index.html").write_text("mine")
    assert "is in the way" in rally(*SMALL, "--overwrite")[2]
    assert Path("study/index.html").read_text() == "mine"


def test_a_stored_report_is_still_drawn_and_its_text_stays_text():
    text = (DATA / "formats/playtest_report_1.json").read_text(encoding="utf-8")
    page = as_html(json.loads(text.replace("hand_size=7", "<b>").replace("/play:nitro_3", "/<i>")))
    assert "&lt;b&gt;" in page
    assert not re.search("<[bi]>", page)


@pytest.mark.slow
def test_a_bot_that_reads_positions_and_one_that_fails(rally, users_folder):
    Path("own.py").write_text(
        "import rally_env\n"
        "class Watchful:\n"
        "    def choose(self, position, history):\n"
        "        assert history or not position['turn']\n"
        "        return rally_env.read_view(position).legal_actions()[0]\n"
        "class Broken:\n"
        "    def choose(self, position):\n"
        "        return 1 / 0\n"
    )
    flags = shlex.split("playtest machbox --games 6 --rule length=10 --action forward --workers 1 --bot")
    assert rally(*flags, "own.py:Watchful", "--out", "study")[0] == 0
    assert report_in()["variants"][0]["measures"]["worth/forward"]["mean"] > 0.3
    assert "a bot failed: ZeroDivisionError" in rally(*flags, "own.py:Broken", "--out", "other")[2]


@pytest.mark.slow
def test_a_cluster_gives_the_same_report(tmp_path):
    from distributed import LocalCluster

    options = {"vary": {"length": [10, 15]}, "bot": "ppo", "games": 12, "max_rounds": 20}
    with LocalCluster(
        n_workers=1, processes=False, host="127.0.0.1", protocol="tcp", dashboard_address=None
    ) as cluster:
        remote = run_playtest("machbox", tmp_path / "remote", cluster=cluster.scheduler_address, **options)
    assert remote == run_playtest("machbox", tmp_path / "here", workers=1, **options)


@pytest.mark.slow
def test_the_page_fits_a_phone_and_its_replays_move(page, tmp_path):
    vary = {"hand_size": [5, 7], "nitro": ["multiply", "add"]}
    run_playtest("machbox", tmp_path, vary, bot="greedy", games=30, workers=1)
    page.set_viewport_size({"width": 375, "height": 700})
    page.set_content((tmp_path / "index.html").read_text(encoding="utf-8"))
    page.get_by_text("A typical game").first.click()
    replay = page.locator(".replay").first
    replay.locator("input").press("End")
    assert "wins" in replay.locator("li:visible").inner_text()
    assert page.evaluate("document.documentElement.scrollWidth") <= 375
