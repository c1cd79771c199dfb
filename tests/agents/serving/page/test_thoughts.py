"""What those who train bots are shown."""

import json
import re
from pathlib import Path

import pytest
from playwright.sync_api import expect

from rally_agents.arena import run_arena
from tests.agents.serving.page.helpers import PHONE, press

pytestmark = pytest.mark.slow


def test_a_watched_game_shows_thoughts_a_curve_and_the_costliest_moves_and_is_saved(sit):
    page = sit("machbox", ["hard", "greedy"], PHONE)
    expect(page.locator(".likeliest")).to_contain_text(
        re.compile(r"hard\) thinks, with a \d+% chance to win")
    )
    page.get_by_role("button", name="Step through").wait_for(timeout=120_000)
    assert "Game over" in page.inner_text("#status")
    page.click(".curve")
    expect(page.locator("#status")).to_contain_text("Move ")
    move, moves = map(int, re.findall(r"\d+", page.inner_text("#status")))
    assert move == pytest.approx(moves / 2, abs=1)
    expect(page.locator(".costliest")).not_to_contain_text("Looking", timeout=120_000)
    (worst := page.locator(".costliest button").first).click()
    number = int(re.search(r"Move (\d+)", worst.inner_text())[1])
    expect(page.locator("#status")).to_have_text(f"Move {number - 1} of {moves}")
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
    with page.expect_download() as saved:
        page.get_by_text("Save the replay").click()
    assert len(json.loads(Path(saved.value.path()).read_text())["moves"]) == moves


def test_a_replay_from_a_file_shows_its_forfeit_as_text_and_is_saved_after_stepping(visit, tmp_path):
    file = run_arena("rabbit", ["hard", "tests.guests:Raises"], 2, record=tmp_path)["replays"][0]
    (page := visit()).set_input_files("#replay-file", file)
    page.select_option("#pace", label="none")
    press(page, "Next")
    press(page, "Next")
    expect(page.locator("#status")).to_contain_text("forfeits the game. KeyError: '<b>oops</b>'")
    with page.expect_download() as saved:
        page.get_by_text("Save the replay").click()
    assert Path(saved.value.path()).read_text() == Path(file).read_text()
