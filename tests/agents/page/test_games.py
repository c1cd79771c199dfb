"""Whole games in a real browser."""

import re

import numpy as np
import pytest
from playwright.sync_api import expect

from tests.agents.page.helpers import DESK, LAKE, PHONE, is_over, press
from tests.env.machbox.tables import racer, table

pytestmark = pytest.mark.slow


def pay_for_sand(page):
    while not is_over(page) and "Sand!" in page.inner_text(".prompt"):
        page.locator("button.card:enabled").first.click()


def place_is_offered(page):
    expect(page.locator(".prompt")).to_contain_text(re.compile("marked place|cannot be played"))
    return page.locator(".target").count() > 0


def test_machbox_by_mouse_on_a_phone_and_then_its_replay(sit):
    page = sit("machbox", [None, "greedy"], PHONE, length=30)
    while not is_over(page):
        for card in [each.get_attribute("data-card") for each in page.locator("button.card").all()]:
            if is_over(page) or not page.locator(f"[data-card={card}]:not(.discarded)").count():
                continue
            page.locator(f"[data-card={card}]:not(.discarded)").first.click()
            if card == "sand":
                page.get_by_role("button", name="Spread the sand").click()
            elif card != "steal" and place_is_offered(page):
                page.locator(".target:focus").click()
                press(page, "Play it there")
                pay_for_sand(page)
            else:
                page.get_by_role("button", name="Discard", exact=True).click()
        if not is_over(page):
            page.get_by_role("button", name=re.compile("[Ee]nd turn")).click()
    assert page.is_hidden("#error")
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
    assert all(
        word in page.inner_text("#log")
        for word in ("Red boosts", "Red puts it on row", "Red drifts", "and wins")
    )

    page.get_by_role("button", name="Step through").click()
    for name in ("Next", "Next", "Back"):
        page.get_by_role("button", name=name).click()
    expect(page.locator("#status")).to_contain_text("Move 1 of")
    page.get_by_role("button", name="Play", exact=True).click()
    expect(page.locator("#status")).to_contain_text("Game over", timeout=120_000)


def test_machbox_by_keyboard(sit):
    page = sit("machbox", ["random", None], length=15)
    is_over(page)
    page.locator("#log").focus()
    while not is_over(page):
        page.keyboard.press("f")
        if not is_over(page) and (nitro := page.locator("button.card.nitro")).count():
            page.keyboard.press(nitro.first.get_attribute("aria-keyshortcuts"))
            for key in ["ArrowDown", "ArrowUp", "Enter"] if place_is_offered(page) else ["Escape"]:
                page.keyboard.press(key)
        if not is_over(page):
            page.keyboard.type("1d2d3de")
    assert "Yellow (you) wins" in page.inner_text("#status")
    assert "Yellow boosts" in page.inner_text("#log")


def test_a_hint_can_be_played_and_people_take_turns_at_the_screen(sit):
    page = sit("machbox", [None, None, "hard"])
    page.get_by_role("button", name="Show Red's cards").click()
    while not page.get_by_role("button", name="Show Yellow's cards").count():
        page.get_by_role("button", name="Hint").click()
        page.get_by_role("button", name="Play it").click()
        page.get_by_role("button", name=re.compile("^Hint|Show Yellow")).wait_for()
    assert page.locator("button.card").count() == 0


@pytest.mark.parametrize(("viewport", "rules"), [(DESK, {}), (PHONE, {"risk": True})])
def test_rabbit_by_eye(sit, viewport, rules):
    page = sit("rabbit", [None, "caller"], viewport, **rules)

    def place(x):
        is_over(page)
        to_screen = "(table, x) => new DOMPoint(x, 0).matrixTransform(table.getScreenCTM()).toJSON()"
        page.locator(".lake").scroll_into_view_if_needed()
        spot = page.locator(".lake > g").evaluate(to_screen, x)
        page.mouse.click(spot["x"], spot["y"])
        page.get_by_role("button", name="Lay the plank").click()

    place(3)
    expect(page.locator("#advice")).to_contain_text("The stone would overlap an island.")
    place(60)
    expect(page.locator("#log")).to_contain_text("Red places a stone")
    assert "falls short" in page.inner_text("#log")
    page.get_by_role("button", name="Hint").click()
    expect(page.locator("#advice")).to_contain_text("arrow")
    assert not re.search(r"\d", page.inner_text("#controls") + page.inner_text("#advice"))
    assert page.locator(".lake text").count() == 0
    for x in np.arange(13.5, 86, 8.6):
        place(x)
    while not is_over(page):
        page.get_by_role("button", name="Time for a carrot").click()
    assert "Red (you) wins" in page.inner_text("#status")


def test_watching_bots(sit):
    page = sit("rabbit", ["greedy", "medium", "hard"], pace="fast", random_obstacles=3, distance=40)
    page.get_by_role("button", name="Pause").click()
    page.get_by_role("button", name="Go on").click()
    page.select_option("#pace", label="none")
    expect(page.locator("#status")).to_contain_text("Game over")
    assert "Super Hopper" in page.inner_text("#racers")


def test_undo_takes_back_a_move_with_the_bots_replies_and_even_a_result(page, arrange, moves):
    arrange(table(racer(2, 48, "nitro_2"), racer(5, 20)), [None, "greedy"])
    expect(page.get_by_role("button", name="Undo")).to_be_disabled()

    def after(name):
        press(page, name)
        is_over(page)
        return [page.inner_text(part) for part in ("#log", "#racers", ".cards")]

    rolled = after("Roll forward")
    answered = after("End turn")
    assert (after("Undo"), moves()) == (rolled, ["forward"])
    assert after("End turn") == answered
    after("Roll forward")
    expect(page.locator("#status")).to_contain_text("Red (you) wins")
    page.reload()
    assert after("Undo") == answered


def test_people_who_play_each_other_have_no_undo(page, arrange):
    arrange(LAKE, [None, None])
    press(page, "Time for a carrot")
    expect(page.locator("#status")).to_contain_text("Yellow to move")
    expect(page.locator("#tools")).to_have_text("Hint")
