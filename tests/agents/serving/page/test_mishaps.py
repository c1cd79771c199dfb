"""A game is not lost or wedged."""

import subprocess
import sys

import pytest
from playwright.sync_api import expect

from tests.agents.serving.page.helpers import DESK, PHONE, is_over, press
from tests.env.machbox.tables import racer, table
from tests.helpers import running

pytestmark = pytest.mark.slow


START = table(racer(2, 10, "nitro_3", "turn", "sand"), racer(5, 20))
LAKE = {"game": "rabbit", "rabbits": [{"at": "start"}] * 2}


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


@pytest.mark.parametrize("route", ["**/play", "**/bot-turn*"])
def test_after_a_lost_answer_the_true_state_is_fetched(page, arranged, route):
    hosted = arranged(LAKE)
    page.route(route, lambda call: (call.fetch(), call.abort()), times=1)
    press(page, "Time for a carrot")
    expect(page.locator("#log li")).to_have_count(2)
    assert (is_over(page), hosted.game.moves, page.is_hidden("#error")) == (False, ["call", "call"], True)


def test_a_request_that_is_sent_twice_does_not_play_the_next_persons_turn(page, arranged):
    hosted = arranged(LAKE, [None, None])
    page.route("**/play", lambda call: (call.fetch(), call.fulfill(response=call.fetch())))
    press(page, "Time for a carrot")
    expect(page.locator("#status")).to_contain_text("Yellow to move")
    assert hosted.game.moves == ["call"]


def test_a_request_that_never_arrived_can_be_sent_again(page, arranged):
    hosted = arranged(START)
    page.route("**/play", lambda call: call.abort(), times=1)
    press(page, "Roll forward")
    press(page, "Try again")
    expect(page.locator("#racers")).to_contain_text("row 11")
    assert hosted.game.moves == ["forward"]


def test_a_game_that_the_server_has_forgotten_is_said_to_be_gone(sit, http):
    page = sit("rabbit", [None, "greedy"])
    is_over(page)
    http.delete("/v1/tables/" + page.url.partition("table=")[2])
    press(page, "Time for a carrot")
    expect(page.locator("#error")).to_contain_text("This game is gone")
    press(page, "Start a new game")
    assert not is_over(page)


@pytest.mark.parametrize("viewport", [DESK, PHONE])
def test_a_double_click_is_one_click(page, arranged, viewport):
    position = table(racer(2, 10, "turn", "drift", "drift", "turn_left", sand=0), racer(5, 20, sand=2))
    hosted = arranged(position, viewport=viewport)
    page.dblclick("[data-card=turn]")
    page.locator(".target").first.dblclick()
    page.locator("[data-card=drift]").first.dblclick()
    expect(page.locator(".prompt")).to_contain_text("Choose 1 more")
    assert hosted.game.moves == []


def test_on_a_shared_screen_a_hand_shows_only_while_its_owner_has_the_screen(page, arranged):
    position = table(racer(0, 10, "sand"), racer(2, 10), racer(4, 10, "police"))
    page.route("**/bot-turn*", lambda call: held.append(call), times=1)
    held = []
    arranged(position, [None, "first", None])
    assert page.locator("button.card").count() == 0
    press(page, "Show Red's cards")
    press(page, "End turn")
    expect(page.locator("#status")).to_contain_text("Yellow (first) is playing")
    assert page.locator("button.card").count() == 0
    held[0].continue_()
    page.get_by_role("button", name="Show Green's cards").wait_for()
    assert page.locator("button.card").count() == 0
    press(page, "Show Green's cards")
    expect(page.locator("[data-card=police]").first).to_be_visible()


def test_the_token_is_asked_for_again_after_a_cancel(page):
    command = [sys.executable, "-m", "rally_agents", "serve", "--port", 0, "--token", "sesame"]
    with running(command, stdout=subprocess.PIPE, text=True) as server:
        answers = iter([None, "wrong ü", "sesame"])
        page.on("dialog", lambda dialog: dialog.accept(said) if (said := next(answers)) else dialog.dismiss())
        page.goto(server.stdout.readline().split()[2])
        press(page, "Enter the token")
        expect(page.locator("[name=seat1]")).to_have_value("easy")
        page.click("#start")
        assert not is_over(page)
