"""The exported page plays any registered game."""

import shutil
import sys
from pathlib import Path

import pytest
from playwright.sync_api import expect

from rally_agents.export.web import export_web
from rally_env import Replay
from tests.agents.page.helpers import PHONE, is_over, saved_replay
from tests.helpers import served
from tests.walks import OWN_GAME, check_walk

pytestmark = pytest.mark.slow


def play_to_the_end(page):
    page.select_option("#pace", label="none", force=True)
    while not is_over(page):
        page.locator(".choices button").last.click()


@pytest.mark.skipif(not shutil.which("sh"), reason="the walk is for a POSIX shell")
def test_the_manual_walks_from_an_empty_file_to_a_page_that_plays_the_trained_bot(page, tmp_path):
    check_walk(OWN_GAME, tmp_path, Path(sys.executable).parent)
    with served(tmp_path / "site") as address:
        page.goto(f"{address}?seed=1")
        expect(page.locator("[name=seat1]")).to_have_value("mine")
        page.click("#start")
        expect(page.locator("#board .set")).to_have_count(1)  # the person's own die
        play_to_the_end(page)
        assert saved_replay(page)["moves"] == ["2×6", "liar"]


def test_planes_are_drawn_as_a_board_that_fits_a_phone(example, page, tmp_path):
    export_web(example("connect_four")["CONNECT_FOUR"], tmp_path)
    page.set_viewport_size(PHONE)
    with served(tmp_path) as address:
        page.goto(f"{address}?seed=1")
        page.click("#start")
        expect(page.locator(".planes rect")).to_have_count(42)
        expect(page.locator(".planes")).to_be_in_viewport(ratio=1)
        play_to_the_end(page)
        game = Replay.read(saved_replay(page)).game()
        assert (game.is_over, page.locator(".planes circle").count()) == (True, len(game.moves))


def test_people_who_share_a_screen_do_not_see_each_others_secrets(example, page, tmp_path):
    export_web(example("dice")["DICE"], tmp_path)
    with served(tmp_path) as address:
        page.goto(f"{address}?seed=1")
        page.select_option("#players", "3")
        page.select_option("[name=seat1]", "")
        page.fill("[name=goal]", "10")
        page.click("#start")
        expect(page.locator("#status")).to_contain_text("Pass the screen")
        expect(page.locator("#board .features")).to_have_count(0)
        page.get_by_role("button", name="Show").click()
        expect(page.locator("#board .features dt")).to_have_count(6)
