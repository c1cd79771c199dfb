"""The page on a screen of 375 by 667 pixels."""

import pytest
from playwright.sync_api import expect

from tests.agents.page.helpers import (
    LAKE,
    PHONE,
    PHONE_ON_ITS_SIDE,
    is_over,
    middle,
    on_the_server,
    overlap,
    press,
)
from tests.env.machbox.tables import racer, table

pytestmark = pytest.mark.slow


def test_notices_cover_nothing_and_take_no_move(page, arrange, moves):
    arrange(
        table(racer(2, 10, "nitro_3", "nitro_3"), racer(4, 20, "steal"), to_move=1, turn=1),
        [None, "thief"],
        PHONE,
    )
    is_over(page)
    page.locator("[data-card=nitro_3]").first.click()
    expect(page.locator(".target").first).to_be_visible()
    before, notice = moves(), page.locator("#notices li").first.bounding_box()
    for part in ("#board", "#panel"):
        assert not overlap(notice, page.locator(part).bounding_box())
        expect(page.locator(part)).to_be_in_viewport(ratio=1)
    page.mouse.click(notice["x"] + notice["width"] / 2, notice["y"] + notice["height"] / 2)
    assert (moves(), page.locator("[aria-pressed=true]").count()) == (before, 1)


def test_the_first_tap_on_the_road_only_previews(page, arrange, moves):
    arrange(table(racer(2, 10, "nitro_3"), racer(5, 20)), viewport=PHONE)
    page.click("[data-card=nitro_3]")
    for rows in (3, 2):
        press(page, f"run {rows}")
        expect(page.locator(".prompt")).to_contain_text(f"Run {rows}?")
        assert (moves(), page.is_visible(".ghost")) == ([], True)
    press(page, "run 2")
    expect(page.locator("#racers")).to_contain_text("row 12")


def test_a_hint_is_seen_and_marked_on_the_road(page, arrange):
    arrange(table(racer(2, 47, "nitro_3"), racer(5, 49)), viewport=PHONE)
    press(page, "Hint")
    expect(page.get_by_role("button", name="Play it")).to_be_in_viewport(ratio=1)
    expect(page.locator("#advice")).to_be_in_viewport(ratio=1)
    expect(mark := page.locator(".hinted").last).to_be_in_viewport()
    place = mark.evaluate("(it) => it.style.cssText")
    press(page, "Play it")
    expect(page.locator("#status")).to_contain_text("Red (you) wins")
    assert (page.locator(".racer").first.evaluate("(it) => it.style.cssText"), mark.count()) == (place, 0)


def test_a_hint_is_seen_and_marked_on_the_lake(page, arrange):
    arrange(LAKE, viewport=PHONE)
    press(page, "Hint")
    expect(page.locator("#advice")).to_contain_text("arrow")
    for part in ("#advice", ".arrow", "#panel"):
        expect(page.locator(part)).to_be_in_viewport(ratio=1)


def expect_in_view(page, selector):
    for part in page.locator(selector).filter(visible=True).all():
        expect(part).to_be_in_viewport(ratio=0.99)


@on_the_server
@pytest.mark.parametrize("viewport", [PHONE, PHONE_ON_ITS_SIDE])
def test_controls_results_and_thoughts_are_in_view(page, arrange, viewport):
    near = {"game": "rabbit", "plank": 5, "rabbits": [{"at": [80, 0]}, {"at": "start"}]}
    hand = "nitro_1", "turn", "sand", "steal", "crossing"
    for position, win in [(table(racer(2, 49, *hand), racer(5, 20)), "Roll forward"), (near, "Time for a")]:
        arrange(position, viewport=viewport)
        press(page, "Hint")
        expect(page.locator("#advice")).to_contain_text("Hint: ")
        expect_in_view(page, "#board, #panel button, .prompt, #advice")
        assert page.locator("#board").bounding_box()["height"] > 250
        press(page, win)
        expect(page.locator("#status")).to_contain_text("wins")
        is_over(page)
        expect_in_view(page, "#status, #tools button, #racers li")
        press(page, "Step through")
        expect(page.locator(".likeliest")).to_contain_text("thinks")
        expect_in_view(page, "#board, #tools > *, #racers li, .likeliest > *")


@on_the_server
@pytest.mark.parametrize("plank", [5, None])
def test_a_long_lake_zooms_by_a_pinch_and_the_planks_stay_beside_the_gap(page, arrange, plank):
    rules = {"distance": 400, "width": 300, "risk": plank is None}
    rabbits = [{"at": [200, 50]}, {"at": "start"}]
    arrange({"game": "rabbit", "rules": rules, "plank": plank, "rabbits": rabbits}, viewport=PHONE)
    is_over(page)
    stone, touch = page.locator(".stone").first, page.context.new_cdp_session(page)
    width, (x, y) = stone.bounding_box()["width"], middle(stone)
    for kind, apart in [("Start", 40), ("Move", 60), ("Move", 80), ("End", 0)]:
        fingers = [{"x": x + side * apart, "y": y} for side in (-1, 1) if apart]
        touch.send("Input.dispatchTouchEvent", {"type": f"touch{kind}", "touchPoints": fingers})
    page.wait_for_function(f"document.querySelector('.stone').getBoundingClientRect().width > {1.9 * width}")
    assert (stone.bounding_box()["width"], *middle(stone)) == pytest.approx((2 * width, x, y), abs=2)
    assert page.get_by_role("button", name="Lay the plank").is_disabled()
    for _ in range(3):
        press(page, "Zoom in")
    expect_in_view(page, ".mover, .plank.rolled" if plank else ".mover, .plank")
