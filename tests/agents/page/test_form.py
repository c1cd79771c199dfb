"""The form for a new game."""

import tomllib

import pytest
from playwright.sync_api import expect

import rally_env
from rally_env import Replay
from tests.agents.page.helpers import is_over, on_the_server, press, saved_replay
from tests.helpers import ROOT

pytestmark = pytest.mark.slow


def test_only_bots_that_can_play_the_rules_are_offered(visit):
    page = visit()
    page.select_option("[name=seat1]", "thief")
    page.fill("[name=length]", "20")
    expect(page.locator("#fit")).to_have_text("Not on offer under these rules: thief.")
    expect(page.locator("[name=seat1]")).not_to_have_value("thief")
    assert "bot: idle" not in page.locator("[name=seat1] option").all_inner_texts()
    page.fill("[name=length]", "")
    expect(page.locator("[name=seat1]")).to_have_value("thief")


def test_a_bad_entry_is_named_in_plain_words_and_good_ones_are_played(visit):
    page = visit()
    for name, typed, words in [
        ("car_lengths", "1, 2, 3", "Length of the racers: should be one number, or one for each"),
        ("car_lengths", "abc", "Length of the racers: should be one whole number"),
        ("length", "e", "Rows to the finish: should be a whole number from 10 to 100"),
        ("lanes", "1", "Lanes: should be a whole number from 2 to 12"),
    ]:
        (field := page.locator(f"[name={name}]")).clear()
        field.press_sequentially(typed)
        expect(page.locator("#fit")).to_contain_text(words)
        assert page.is_disabled("#start")
        field.fill({"car_lengths": "2 5", "length": "20", "lanes": ""}[name])
    page.click("#start")
    assert not is_over(page)
    expect(page.locator("#racers")).to_contain_text("row 0 of 20")
    heights = [car.bounding_box()["height"] for car in page.locator(".racer").all()]
    assert heights[1] / heights[0] == pytest.approx(5 / 2)
    press(page, "How to play")
    expect(page.locator("dialog")).to_contain_text("chequered line")


def test_the_cards_can_be_changed(visit):
    page = visit()
    page.fill("[name=pack]", "nitro3 8")
    expect(page.locator("#fit")).to_contain_text("Changes to the pack: ")
    others = (
        "police crossing oncoming steal turn_right turn_left turn sand drift_right drift_left drift nitro_1"
    )
    page.fill("[name=pack]", "nitro_3 8, nitro_2: 8, " + " ".join(f"{card}=0" for card in others.split()))
    page.fill("[name=hand_size]", "7")
    page.check("[name=nitro]")
    page.click("#start")
    expect(page.locator(".cards .card.nitro")).to_have_count(7)
    expect(page.locator(".cards .card").first).to_contain_text("+")
    page.reload()
    expect(page.locator("[name=nitro]")).to_be_checked()


def test_turning_recovery_off_brings_a_warning(visit):
    page = visit()
    assert page.is_checked("[name=recovery]")
    expect(page.locator("#fit")).to_be_hidden()
    page.uncheck("[name=recovery]")
    expect(page.locator("#fit")).to_contain_text("you may miss dozens of turns")
    assert page.is_enabled("#start")


@on_the_server
def test_a_chosen_bot_that_is_gone_after_a_restart_is_not_replaced_by_another(visit):
    page = visit()
    page.select_option("[name=seat1]", "thief")
    expect(page.locator("#start")).to_be_enabled()
    page.route("**/v1/bots", lambda call: call.fulfill(json={"bots": [{"name": "greedy"}, {"name": "easy"}]}))
    page.dispatch_event("#setup", "submit")
    expect(page.locator("#fit")).to_contain_text("thief")
    expect(page.locator("[name=seat1] option:checked")).to_have_text("choose…")
    expect(page.locator("#start")).to_be_disabled()
    assert page.is_hidden("#table")
    page.select_option("[name=seat1]", "easy")
    page.click("#start")
    expect(page.locator("#racers")).to_contain_text("(easy)")


@on_the_server
def test_each_game_keeps_its_entries_while_the_other_is_chosen(visit):
    page, fields = visit(), ["#players", "[name=seat1]", "[name=length]"]
    page.select_option("#players", "5")
    page.select_option("[name=seat1]", "hard")
    page.fill("[name=length]", "20")
    page.check("[value=rabbit]")
    page.select_option("[name=seat1]", "greedy")
    page.check("[name=risk]")
    page.check("[value=machbox]")
    assert [page.input_value(field) for field in fields] == ["5", "hard", "20"]
    page.check("[value=rabbit]")
    assert (page.input_value("[name=seat1]"), page.is_checked("[name=risk]")) == ("greedy", True)


def test_rabbits_whole_room_is_that_of_the_config(sit):
    room = tomllib.loads((ROOT / "configs/rabbit_room.toml").read_text("utf-8"))["rules"]
    page = sit("rabbit", ["greedy", "greedy"], pace="slow", obstacles=True)
    assert Replay.read(saved_replay(page)).game().variant == rally_env.variant("rabbit", **room)
