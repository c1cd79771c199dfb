"""People who take turns at one screen do not see each other's cards."""

import pytest
from playwright.sync_api import expect

from tests.agents.page.helpers import is_over, on_the_server, press
from tests.env.machbox.tables import racer, table

pytestmark = pytest.mark.slow

TWO = table(racer(0, 10, "sand"), racer(4, 10, "police"))


def waits_for(page, name):
    page.get_by_role("button", name=f"Show {name}'s cards").wait_for()
    assert (page.locator("button.card").count(), page.inner_text("#advice")) == (0, "")


@on_the_server
def test_no_hand_shows_while_a_bot_plays(page, arrange):
    held = []
    page.route("**/bot-turn*", lambda call: held.append(call), times=1)
    arrange(table(racer(0, 10, "sand"), racer(2, 10), racer(4, 10, "police")), [None, "idle", None])
    waits_for(page, "Red")
    press(page, "Show Red's cards")
    press(page, "End turn")
    expect(page.locator("#status")).to_contain_text("Yellow (idle) is playing")
    assert page.locator("button.card").count() == 0
    held[0].continue_()
    waits_for(page, "Green")
    press(page, "Show Green's cards")
    expect(page.locator("[data-card=police]").first).to_be_visible()


def test_a_second_enter_does_not_show_the_next_hand(page, arrange):
    arrange(TWO, [None, None])
    press(page, "Show Red's cards")
    page.get_by_role("button", name="End turn").press("Enter")
    waits_for(page, "Yellow")
    page.keyboard.press("Enter")
    waits_for(page, "Yellow")
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(page.locator("[data-card=police]").first).to_be_visible()


@pytest.mark.parametrize("button", ["Hint", "Roll forward", "Show Red's cards"])
def test_a_stale_tab_does_not_show_the_next_hand(page, arrange, moves, button):
    arrange(TWO, [None, None])
    if button != "Show Red's cards":
        press(page, "Show Red's cards")
    page.get_by_role("button", name=button).wait_for()
    with page.context.new_page() as other:
        other.goto(page.url)
        press(other, "Show Red's cards")
        press(other, "End turn")
        waits_for(other, "Yellow")
    press(page, button)
    waits_for(page, "Yellow")
    assert moves() == ["end_turn"]


def test_a_stolen_card_is_named_only_to_the_thief_and_the_victim(page, arrange):
    arrange(table(racer(0, 10, "steal"), racer(2, 10), racer(4, 10, "police")), [None] * 3)
    press(page, "Show Red's cards")
    page.click("[data-card=steal]")
    press(page, "Steal from Green")
    expect(page.locator("#notices")).to_contain_text("“Police”")
    for name, knows in (("Yellow", False), ("Green", True)):
        press(page, "End turn")
        waits_for(page, name)
        assert "police" not in page.inner_text("#table").lower()
        press(page, f"Show {name}'s cards")
        is_over(page)
        expect(page.locator("#notices")).to_contain_text(
            "“Police”" if knows else "Red stole a card from Green"
        )


def test_a_move_can_be_undone_within_its_turn_until_something_hidden_has_shown(page, arrange, moves):
    arrange(table(racer(0, 10, "steal"), racer(4, 10, "police")), [None, None])
    undo = page.get_by_role("button", name="Undo")
    for name in ("Show Red's cards", "Roll forward", "Undo"):
        press(page, name)
    expect(undo).to_be_disabled()
    assert moves() == []
    press(page, "Roll forward")  # with no passing of the screen
    expect(undo).to_be_enabled()
    page.click("[data-card=steal]")
    press(page, "Steal from Yellow")
    expect(page.locator("[data-card=police]")).to_be_enabled()
    expect(undo).to_be_disabled()
    for name in ("End turn", "Show Yellow's cards"):
        press(page, name)
    expect(undo).to_be_disabled()
