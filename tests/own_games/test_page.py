"""The exported page plays any registered game."""

import dataclasses
import re
import shutil
import sys
from pathlib import Path
from typing import Literal

import pydantic
import pytest
from playwright.sync_api import expect

from rally_agents.export.web import export_web
from rally_env import Replay
from tests.agents.page import drivers
from tests.agents.page.helpers import DESK, PHONE, is_over, overlap, press, saved_replay
from tests.helpers import served
from tests.walks import OWN_GAME, check_walk

pytestmark = pytest.mark.slow

EXAMPLES = ["connect_four", "kuhn_poker", "leduc_poker", "flea_market"]
NEXT = "#tools .primary, .choices button:last-child"
"""The button that shows a person's cards, plays a move or, at the end, opens the replay."""


@pytest.fixture(scope="module")
def site(example, tmp_path_factory):
    """Gives the address of a game's page."""
    with served(folder := tmp_path_factory.mktemp("sites")) as address:

        def export(file):
            if not (folder / file).exists():
                export_web(example(file)[file.removesuffix("_poker").upper()], folder / file)
            return f"{address}{file}/?seed=1"

        yield export


@pytest.fixture
def sit(page, site):
    def start(file, people=1, viewport=PHONE):
        page.set_viewport_size(viewport)
        page.goto(site(file))
        expect(page.locator("[name=seat1] option")).to_have_count(2)
        page.select_option("[name=seat1]", "" if people == 2 else "random")
        page.select_option("#pace", label="none", force=True)
        page.click("#start")
        return page

    return start


def play_to_the_end(page, at_each_move=lambda: None):
    page.select_option("#pace", label="none", force=True)
    while page.wait_for_selector(NEXT) and "Game over" not in page.inner_text("#status"):
        at_each_move()
        page.click(NEXT)


def lines(page, selector):
    return [" ".join(text.split()) for text in page.locator(selector).all_inner_texts()]


@pytest.mark.skipif(not shutil.which("sh"), reason="the walk is for a POSIX shell")
def test_the_manual_walks_from_an_empty_file_to_a_page_that_plays_the_trained_bot(page, tmp_path):
    check_walk(OWN_GAME, tmp_path, Path(sys.executable).parent)
    with served(tmp_path / "site") as address:
        page.goto(f"{address}?seed=1")
        expect(page.locator("[name=seat1]")).to_have_value("mine")
        page.click("#start")
        expect(page.locator("#board .card")).to_have_count(1)  # the person's own die
        play_to_the_end(page)
        assert saved_replay(page)["moves"] == ["2×6", "liar"]


@pytest.mark.parametrize(("people", "viewport"), [(1, PHONE), (2, PHONE), (1, DESK)])
@pytest.mark.parametrize("file", EXAMPLES)
def test_every_example_is_played_to_its_final_standing(sit, file, people, viewport):
    def check_that_all_is_in_sight():
        assert page.evaluate(
            """[...document.querySelectorAll("#racers li, #status, .choices button, .planes")]
                .map((it) => it.getBoundingClientRect())
                .every((box) => box.top >= 0 && box.right <= innerWidth && box.bottom <= innerHeight)"""
        )

    play_to_the_end(page := sit(file, people, viewport), check_that_all_is_in_sight)
    game, standing = Replay.read(saved_replay(page)).game(), lines(page, "#racers li")
    assert game.is_over
    assert [int(line[0]) - 1 for line in standing] == sorted(
        range(game.players), key=lambda s: -game.rewards[s]
    )
    assert "1st" in standing[0]
    assert not re.search("to move|next|waits", " ".join(standing))
    if file != "connect_four":
        amount = round(max(game.rewards) * game.variant.engine.reward_unit[1])
        assert re.search(f"1st, \\+?{amount} (chip|point)", standing[0])
    expect(page.locator("#board :is(.card, circle)").first).to_be_visible()
    press(page, "Step through")
    press(page, "Next")
    expect(page.locator("#status")).to_contain_text("Move 1 of")


@pytest.mark.parametrize("browser_of", [drivers.firefox, drivers.webkit])
def test_every_example_is_played_to_its_end_in_the_other_browsers(site, browser_of, tmp_path):
    status = "document.getElementById('status').textContent"
    with browser_of(tmp_path) as driver:
        for file in EXAMPLES:
            for rival in ("random", ""):
                driver.goto(f"{site(file)}&rival={rival}")
                driver.wait_for("!location.hash && document.querySelector('[name=seat1]')?.length > 1")
                for selector, value in (("#pace", "0"), ("[name=seat1]", rival)):
                    driver.evaluate(f"document.querySelector('{selector}').value = '{value}'")
                driver.click("#start")
                while driver.wait_for(
                    f"!!document.querySelector('{NEXT}')"
                ) and "over" not in driver.evaluate(status):
                    driver.evaluate(f"document.querySelector('{NEXT}').click()")
                assert "1st" in driver.evaluate("document.getElementById('racers').textContent")
                assert driver.evaluate("document.getElementById('error').textContent") == ""


def test_a_board_takes_clicks_keeps_each_seats_colour_and_marks_the_last_move(sit):
    page, discs = sit("connect_four", people=2), []
    for number, column in enumerate((3, 0, 3)):
        expect(page.locator("#status")).to_contain_text(f"{('Red', 'Yellow')[number % 2]} to move")
        page.locator(".planes g").nth(column).click()
        expect(page.locator(".planes circle")).to_have_count(number + 1)
        discs.append(page.locator(".planes g:has(.last) circle").evaluate("(it) => it.outerHTML"))
        assert sorted(
            page.locator(".planes circle").evaluate_all("(all) => all.map((it) => it.outerHTML)")
        ) == sorted(discs)
    assert [re.findall(r'cx="(\d)" cy="(\d)".*<title>(\w+)', disc)[0] for disc in discs] == [
        ("3", "5", "Red"),
        ("0", "5", "Yellow"),
        ("3", "4", "Red"),
    ]


@pytest.mark.parametrize("people", [1, 2])
def test_poker_shows_chips_rules_and_the_showdown(sit, people):
    page = sit("leduc_poker", people)
    if people == 2:
        press(page, "Show Red's cards")
    press(page, "How to play")
    expect(page.locator("#rules")).to_contain_text("two jacks")
    press(page, "Got it")
    assert [line.partition("stakes")[2] for line in lines(page, ".seat")] == [" 1", " 1"]
    expect(page.locator(".card")).to_have_count(1)
    play_to_the_end(page)
    cards = saved_replay(page)["start"]["state"]["cards"]
    for row in lines(page, ".seat"):
        assert f"card {('jack', 'queen', 'king')[cards[int(row[0]) - 1] // 2]}" in row


def test_a_secret_move_changes_nothing_on_the_page_for_anybody_else(sit):
    pages = set()
    for bid in (2, 7):
        page = sit("flea_market", people=2)
        press(page, "Show Red's cards")
        page.locator("button.card", has_text=str(bid)).click()
        expect(page.locator("#status")).to_contain_text("Pass the screen to Yellow")
        covered = page.inner_html("#table")
        press(page, "Show Yellow's cards")
        is_over(page)
        pages.add((covered, page.inner_html("#table")))
        assert page.evaluate("JSON.stringify(localStorage)").count(f"bid:{bid}") == 1
    assert len(pages) == 1
    assert "last: a secret move" in lines(page, "#racers li")[0]


def test_the_moves_keep_their_places_and_the_focus(sit):
    page, places = sit("kuhn_poker", viewport=DESK), set()

    def note_places():
        boxes = {each.inner_text(): each.bounding_box() for each in page.locator(".choices > *").all()}
        places.add(str(sorted(boxes.items())))

    play_to_the_end(page, note_places)
    note_places()
    assert len(places) == 1
    expect(page.locator("#status")).to_be_focused()
    assert not overlap(page.locator("#tools").bounding_box(), page.locator(".choices").bounding_box())


def test_a_hint_with_no_trained_bot_says_that_it_is_random(sit):
    press(page := sit("kuhn_poker"), "Hint")
    expect(page.locator("#advice")).to_contain_text("no trained bot to ask. A move at random")


def test_a_game_goes_on_after_an_export_that_renames_its_bot(example, page, tmp_path):
    game = example("connect_four")["CONNECT_FOUR"]
    export_web(game, tmp_path, ["old=random"])
    with served(tmp_path) as address:
        page.goto(f"{address}?seed=1")
        page.click("#start")
        press(page, "drop 4")
        expect(page.locator("#log li")).to_have_count(2)
        export_web(game, tmp_path, ["new=random"])
        page.reload()
        expect(page.locator("#error")).to_contain_text("no longer has old, so new plays on")
        play_to_the_end(page)
        replay = saved_replay(page)
        assert (replay["players"], replay["moves"][0]) == (["person", "new"], "drop:4")


def test_the_form_begins_with_the_games_own_number_of_seats(example, page, tmp_path):
    engine = example("dice")["DICE"]
    options = pydantic.create_model("Three", __base__=engine.options, players=(Literal[2, 3, 4], 3))
    export_web(dataclasses.replace(engine, options=options), tmp_path)
    with served(tmp_path) as address:
        page.goto(address)
        expect(page.locator("#seats select")).to_have_count(3)


def test_people_who_share_a_screen_do_not_see_each_others_secrets(page, site):
    page.goto(site("dice"))
    page.select_option("#players", "3")
    page.select_option("[name=seat1]", "")
    page.fill("[name=goal]", "10")
    page.click("#start")
    expect(page.locator("#status")).to_contain_text("Pass the screen")
    expect(page.locator("#board .features")).to_have_count(0)
    page.get_by_role("button", name="Show").click()
    expect(page.locator("#board .features dt")).to_have_count(6)
