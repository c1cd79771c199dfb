"""No button comes under the pointer, and the keyboard's focus is never lost."""

import pytest
from playwright.sync_api import expect

from tests.agents.page.helpers import DESK, LAKE, PHONE, is_over, middle, on_the_server, press
from tests.env.machbox.tables import racer, table

pytestmark = [pytest.mark.slow, on_the_server]

UNDER = "([x, y]) => document.elementFromPoint(x, y).closest('button:enabled:not(.card)')?.textContent"


def press_and_look(page, name, settled):
    """The button that is under the pointer afterwards, once `settled` has returned."""
    (pressed := page.get_by_role("button", name=name, exact=True)).wait_for()
    spot = middle(pressed)
    pressed.click()
    settled()
    return page.evaluate(UNDER, list(spot))


@pytest.mark.parametrize("viewport", [DESK, PHONE])
def test_no_button_takes_the_place_of_one_that_was_pressed(page, arrange, viewport):
    mover = racer(0, 10, "turn", "sand", "steal", "drift")
    arrange(table(mover, *(racer(lane, 10, "nitro_1") for lane in (2, 3, 4))), [None] * 4, viewport)

    def asked():
        expect(page.locator(".prompt")).to_contain_text("Choose")
        expect(page.locator("[aria-pressed=true]")).to_have_count(0)

    assert press_and_look(page, "Show Red's cards", asked) is None
    for card, name in [
        ("turn", "Back"),
        ("turn", "Discard"),
        ("sand", "Spread the sand"),
        ("steal", "Steal from Green"),
    ]:
        page.click(f"[data-card={card}]")
        assert press_and_look(page, name, asked) is None
    passed = page.get_by_role("button", name="Show Yellow").wait_for
    assert press_and_look(page, "Discard 1 and end turn", passed) is None


def test_a_button_that_does_come_under_the_pointer_is_not_pressed_by_the_second_click(page, arrange):
    arrange(LAKE)
    is_over(page)
    pressed = page.evaluate("""() => {
        const pressed = [];
        const clickAt = (clientX) => new MouseEvent("click", { bubbles: true, detail: 1, clientX });
        [0, 0, 50].map(clickAt).forEach((click, number) => {
            const button = Object.assign(document.createElement("button"), { textContent: number });
            button.onclick = () => pressed.push(number);
            document.body.appendChild(button).dispatchEvent(click);
            button.remove();
        });
        return pressed;
    }""")
    assert pressed == [0, 2]


def test_the_focus_stays_on_a_card_and_waits_on_the_result(page, arrange):
    arrange(table(racer(2, 49, "sand", "turn", "nitro_1"), racer(5, 20)))
    is_over(page)
    card = page.locator("[data-card=turn]")
    for key in ("Escape", "d"):
        card.press("Enter")
        expect(page.locator(".target:focus")).to_have_count(1)
        page.keyboard.press(key)
        expect(card).to_be_focused()
    page.keyboard.press("Enter")  # it is kept after all
    expect(card).to_be_focused()
    page.keyboard.press("f")
    assert is_over(page)
    expect(page.locator("#status")).to_be_focused()
    for key in ("Tab", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("#status")).to_have_text("Move 0 of 1")
    expect(page.locator("#status")).to_be_focused()
    page.get_by_role("button", name="New game").press("Enter")
    expect(page.locator("#title")).to_be_focused()


def test_the_focus_comes_back_to_a_button_that_was_away(page, arrange):
    arrange(LAKE)
    (call := page.get_by_role("button", name="Time for a carrot")).press("Enter")
    expect(page.locator("#log li")).to_have_count(2)
    expect(call).to_be_focused()
    for key in ("ArrowRight", "Escape"):
        page.keyboard.press(key)
    expect(page.locator("#status")).to_be_focused()


def test_the_focus_stays_on_the_controls_when_a_watched_game_ends(page, arrange):
    held = []
    page.route("**/bot-turn*", lambda call: held.append(call), times=1)
    arrange(table(racer(2, 49), racer(5, 20)), ["greedy", "greedy"])
    (back := page.get_by_role("button", name="Back")).focus()
    while not held:
        page.evaluate("0")
    held[0].continue_()
    assert is_over(page)
    expect(back).to_be_focused()
    press(page, "Step through")
