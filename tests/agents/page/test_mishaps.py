"""A game is not lost or wedged."""

import re
import subprocess
import sys

import pytest
from playwright.sync_api import expect

import rally_env
from rally_env import Replay
from tests.agents.page.helpers import DESK, LAKE, PHONE, is_over, on_the_server, open_replay, press, table_id
from tests.env.machbox.tables import racer, table
from tests.helpers import running

pytestmark = pytest.mark.slow

TOKEN = "pä+ss/w€rt="
START = table(racer(2, 10, "nitro_3", "turn", "sand"), racer(5, 20))


def test_a_reload_goes_on_with_the_game_and_its_log(sit):
    page = sit("machbox", [None, "greedy"])
    for name in ("Roll forward", "End turn"):
        press(page, name)
    is_over(page)
    before = [page.inner_text(part) for part in ("#log", "#racers", ".cards")]
    page.reload()
    is_over(page)
    assert [page.inner_text(part) for part in ("#log", "#racers", ".cards")] == before
    page.once("dialog", lambda dialog: dialog.accept())
    press(page, "New game")
    assert "table=" not in page.url


def test_the_bare_address_offers_the_last_game(page, arrange, site):
    arrange(START)
    press(page, "Roll forward")
    expect(page.locator("#racers")).to_contain_text("row 11")
    page.goto(site.url("machbox"))
    press(page, "Go on with your last game")
    expect(page.locator("#racers")).to_contain_text("row 11")


@on_the_server
@pytest.mark.parametrize("route", ["**/play", "**/bot-turn*"])
def test_after_a_lost_answer_the_true_state_is_fetched(page, arrange, moves, route):
    arrange(LAKE)
    page.route(route, lambda call: (call.fetch(), call.abort()), times=1)
    press(page, "Time for a carrot")
    expect(page.locator("#log li")).to_have_count(2)
    assert (is_over(page), moves(), page.is_hidden("#error")) == (False, ["call", "call"], True)


@on_the_server
def test_a_request_that_is_sent_twice_does_not_play_the_next_persons_turn(page, arrange, moves):
    arrange(LAKE, [None, None])
    page.route("**/play", lambda call: (call.fetch(), call.fulfill(response=call.fetch())))
    press(page, "Time for a carrot")
    expect(page.locator("#status")).to_contain_text("Yellow to move")
    assert moves() == ["call"]


@on_the_server
def test_a_move_that_was_made_offline_is_played_by_one_try_again(page, arrange, moves):
    arrange(START)
    is_over(page)
    page.context.set_offline(True)
    press(page, "Roll forward")
    expect(page.locator("#error")).to_contain_text("does not answer")
    page.context.set_offline(False)
    press(page, "Try again")
    expect(page.locator("#racers")).to_contain_text("row 11")
    assert (moves(), page.is_hidden("#error")) == (["forward"], True)


def test_a_game_that_is_gone_leaves_the_form_as_it_was_sent(sit, site):
    page = sit("rabbit", ["greedy", None, "medium"], risk=True, distance=60)
    is_over(page)
    site.forget(page, table_id(page))
    page.reload()
    expect(page.locator("#error")).to_contain_text("This game is gone")
    expect(page.locator("[name=seat2]")).to_have_value("medium")
    assert (page.is_checked("[name=risk]"), page.input_value("[name=distance]")) == (True, "60")
    page.click("#start")
    expect(page.locator("#racers")).to_contain_text(re.compile(r"Red \(greedy.*Yellow \(you.*Green \(medium"))
    assert page.inner_text("#title") == "Rabbit Rally"


@on_the_server
def test_a_hint_that_is_overtaken_by_the_end_of_the_turn_is_dropped(page, arrange):
    held = []
    page.route("**/hint*", lambda call: held.append(call))
    arrange(START)
    page.evaluate("""() => {
        const [error, seen] = [document.getElementById("error"), (window.complaints = [])];
        const note = () => error.hidden || seen.push(error.textContent);
        new MutationObserver(note).observe(error, { childList: true });
    }""")
    press(page, "Hint")
    press(page, "End turn")
    expect(page.locator("#log li")).to_have_count(2)
    with page.expect_request_finished(lambda request: "hint" in request.url):
        held[0].continue_()
    press(page, "Roll forward")
    expect(page.locator("#log li")).to_have_count(3)
    assert (len(held), page.inner_text("#advice"), page.evaluate("window.complaints")) == (1, "", [])


def test_a_tab_follows_an_undo_in_another(page, arrange, moves):
    arrange(START)
    press(page, "Roll forward")
    is_over(page)
    with page.context.new_page() as other:
        other.goto(page.url)
        press(other, "Undo")
        expect(other.locator("#racers")).to_contain_text("row 10")
    press(page, "End turn")
    expect(page.locator("#racers")).to_contain_text("row 10")
    assert (moves(), page.inner_text("#log")) == ([], "")


def test_nothing_is_played_in_a_position_that_the_tab_never_showed(page, arrange, moves):
    """The other tab comes to the same number of moves."""
    arrange(table(racer(2, 10, "sand"), racer(5, 20)))
    press(page, "Roll forward")
    expect(page.locator("#racers")).to_contain_text("row 11")
    with page.context.new_page() as other:
        other.goto(page.url)
        press(other, "Undo")
        expect(other.locator("#racers")).to_contain_text("row 10")
        other.click("[data-card=sand]")
        press(other, "Spread the sand")
        expect(other.locator("#racers")).to_contain_text("1 sand")
    press(page, "End turn")
    expect(page.locator("#racers")).to_contain_text("1 sand")
    expect(page.locator("#error")).to_contain_text("that was not played")
    assert moves() == ["play:sand"]


def test_the_browsers_back_shows_the_game_as_it_stands(page, arrange, moves):
    arrange(START)
    press(page, "Roll forward")
    expect(page.locator("#racers")).to_contain_text("row 11")
    page.goto("about:blank")
    page.go_back()
    expect(page.locator("#racers")).to_contain_text("row 11")
    with page.context.new_page() as other:
        other.goto(page.url)
        press(other, "Undo")
        expect(other.locator("#racers")).to_contain_text("row 10")
    is_over(page)
    page.evaluate("dispatchEvent(new Event('pageshow'))")  # as when the browser had kept the page alive
    expect(page.locator("#racers")).to_contain_text("row 10")


def test_the_last_game_stays_on_offer_until_it_is_over(page, arrange):
    arrange(position := table(racer(2, 49), racer(5, 20)))
    page.once("dialog", lambda dialog: dialog.accept())
    is_over(page)
    press(page, "New game")
    open_replay(page, Replay.of(rally_env.from_position(position)))
    expect(page.locator("#status")).to_have_text("Move 0 of 0")
    for name in ("New game", "Go on with your last game", "Roll forward"):
        press(page, name)
    assert is_over(page)
    press(page, "New game")
    expect(page.locator("#start")).to_be_visible()
    assert page.is_hidden("#resume")


def fails_once(page, route):
    page.route(f"**/v1/{route}*", lambda call: call.abort(), times=1)


def try_again(page):
    press(page, "Try again")
    expect(page.locator("#error")).to_be_hidden()


@on_the_server
def test_every_request_that_fails_can_be_tried_again(page, visit, arrange):
    visit()
    for route in ("tables", "bots"):
        fails_once(page, route)
    page.click("#start")
    with page.expect_event("requestfailed", lambda request: "tables" in request.url):
        press(page, "Try again")
    try_again(page)
    assert not is_over(page)

    arrange(table(racer(2, 47, "nitro_3"), racer(5, 49)))
    for route in ("tables/*/hint", "apply"):
        fails_once(page, route)
        press(page, "Hint")
        try_again(page)
        expect(page.locator("#advice")).to_contain_text("Hint: ")
    fails_once(page, "legal")
    page.click("[data-card=nitro_3]")
    try_again(page)
    fails_once(page, "tables/*/replay")
    press(page, "run 3")
    try_again(page)
    for route in ("frames", "review"):
        fails_once(page, route)
    press(page, "Step through")
    press(page, "Try again")
    expect(page.locator(".costliest")).to_contain_text("Looking")
    try_again(page)
    expect(page.locator(".costliest")).not_to_contain_text("Looking", timeout=120_000)


@on_the_server
def test_an_error_goes_with_what_it_was_about(page, arrange):
    arrange(START)
    fails_once(page, "legal")
    page.click("[data-card=nitro_3]")
    expect(page.locator("#error")).to_contain_text("Try again")
    press(page, "Back")
    expect(page.locator("#error")).to_be_hidden()


@pytest.mark.parametrize("viewport", [DESK, PHONE])
def test_a_double_click_is_one_click(page, arrange, moves, viewport):
    position = table(racer(2, 10, "turn", "drift", "drift", "turn_left", sand=0), racer(5, 20, sand=2))
    arrange(position, viewport=viewport)
    page.dblclick("[data-card=turn]")
    page.locator(".target").first.dblclick()
    if viewport is PHONE:
        page.get_by_role("button", name="Play it there").dblclick()
    page.locator("[data-card=drift]").first.dblclick()
    expect(page.locator(".prompt")).to_contain_text("Choose 1 more")
    assert moves() == []


def test_a_token_may_hold_any_letter_and_a_wrong_one_is_said_to_be_wrong(page):
    command = [sys.executable, "-m", "rally_agents", "serve", "--port", 0, "--token", TOKEN]
    with running(command, stdout=subprocess.PIPE, text=True) as server:
        address, prompts, answers = (
            server.stdout.readline().split()[2],
            [],
            iter([None, "wrong ü", TOKEN, None]),
        )

        def answer(dialog):
            prompts.append(dialog.message)
            dialog.accept(said) if (said := next(answers)) else dialog.dismiss()

        page.on("dialog", answer)
        page.goto(address)
        press(page, "Enter the token")
        expect(page.locator("[name=seat1]")).to_have_value("easy")
        assert ["is wrong" in prompt for prompt in prompts] == [False, False, True]
        page.goto("about:blank")
        page.goto(address)
        expect(page.locator("#error")).to_contain_text("needs its token")
        page.goto(f"{address}#token={TOKEN}")
        expect(page.locator("#error")).to_be_hidden()
        expect(page.locator("[name=seat1]")).to_have_value("easy")
        page.click("#start")
        assert not is_over(page)
        page.reload()
        assert (is_over(page), len(prompts)) == (False, 4)
