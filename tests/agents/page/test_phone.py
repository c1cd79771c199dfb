"""The page at a width of 375 pixels."""

import pytest
from playwright.sync_api import expect

from tests.agents.page.helpers import LAKE, PHONE, is_over, overlap, press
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
