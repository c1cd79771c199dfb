"""What a person who has not read the rules is told."""

import re

import pytest
from playwright.sync_api import expect

from tests.agents.page.helpers import LAKE, PHONE, is_over, on_the_server, press
from tests.env.machbox.tables import racer, table

pytestmark = pytest.mark.slow


def test_the_price_of_sand_is_shown_first_and_the_move_can_be_taken_back(page, arrange, moves):
    arrange(table(racer(2, 10, "turn_left", "drift", "nitro_1"), racer(5, 20, sand=1)))
    expect(page.locator("[data-card=turn_left]")).to_contain_text("sand +1")
    for last_step in (lambda: press(page, "Back"), lambda: page.click("[data-card=drift]")):
        assert moves() == []
        page.click("[data-card=turn_left]")
        expect(page.locator(".prompt")).to_contain_text("cost 1 more steering card")
        page.click(".target")
        last_step()
    expect(page.locator("#log li")).to_have_count(2)
    assert moves() == ["play:turn_left", "discard:drift"]


def test_a_winning_move_pays_for_no_sand(page, arrange):
    arrange(table(racer(2, 49, "drift_left", "turn"), racer(5, 20, sand=1)))
    page.click("[data-card=drift_left]")
    page.click(".target")
    expect(page.locator("#status")).to_contain_text("Red (you) wins")


def test_marks_for_discarding_outlast_a_played_card(page, arrange, moves):
    arrange(table(racer(2, 10, "nitro_1", "steal", "turn"), racer(5, 20)))
    page.click("[data-card=turn]")
    press(page, "Discard")
    page.click("[data-card=nitro_1]")
    page.click(".target")
    expect(page.locator("button.card")).to_have_count(2)
    press(page, "Discard 1 and end turn")
    expect(page.locator("#log")).to_contain_text("Red ends the turn")
    assert moves()[2:4] == ["discard:turn", "end_turn"]


def test_a_blocked_card_gives_the_true_reason(page, arrange):
    far, police = racer(5, 30), {"police": [{"lane": 2, "row": 13}]}
    cases = [
        (table(racer(0, 10, "turn_left"), far), "The road ends"),
        (table(racer(0, 10, "turn_left", "drift"), far | {"sand": 1}), "The road ends"),
        (table(racer(2, 10, "turn_left"), far | {"sand": 1}), "cost 1 more steering card, and you have none"),
        (
            table(racer(2, 10, "turn_left"), racer(1, 10)),
            "Yellow is in the way, and can be hit only from behind",
        ),
        (
            table(racer(2, 10, "nitro_2"), racer(2, 13, recovering=True), rules={"recovery": True}),
            "is recovering",
        ),
        (table(racer(2, 10, "nitro_2", boosted=True), far), "has had its one nitro run"),
        (
            table(racer(2, 10, "nitro_2"), far, police=[police["police"][0] | {"boosted": True}]),
            "A police car is in the way",
        ),
        (table(racer(2, 4, "police"), racer(5, 0)), "too near the start"),
        (table(racer(2, 47, "oncoming"), far), "too near the finish"),
        (table(racer(0, 10, "turn"), racer(1, 10)), "left: The road ends there. To the right: Yellow is"),
        (table(racer(2, 10, "steal"), far), "Yellow has no card"),
    ]
    for position, reason in cases:
        arrange(position)
        page.click(f"[data-card={position['racers'][0]['hand'][0]}]")
        expect(page.locator(".prompt")).to_contain_text(reason)


def test_a_blocked_roll_forward_gives_its_reason(page, arrange):
    arrange(table(racer(2, 10), racer(2, 13)))
    expect(page.locator(".prompt")).to_contain_text(re.compile("You cannot roll forward. .*Yellow"))


def test_a_cut_off_is_explained(page, arrange):
    arrange(table(racer(2, 10), racer(4, 10), rules={"max_rounds": 1}))
    press(page, "End turn")
    expect(page.locator("#status")).to_contain_text(
        "no winner. The game was cut off at its limit of 1 round."
    )


def test_cars_that_are_alike_keep_their_own_pictures(page, arrange):
    """The older car leaves the road, and the other comes to just where that one was."""
    cars = [{"kind": "crossing_left", "lane": lane, "row": 20} for lane in (-1, 1)]
    arrange(table(racer(2, 10), racer(4, 10), traffic=cars))
    is_over(page)
    older, newer = page.locator(".car.crossing_left").element_handles()
    press(page, "End turn")
    expect(page.locator("#log li")).to_have_count(2)
    assert [car.evaluate("(car) => car.isConnected") for car in (older, newer)] == [False, True]


def test_the_game_keeps_its_keys_while_the_animation_menu_has_the_focus(page, arrange):
    for position, key, words in [(table(racer(2, 10), racer(4, 10)), "f", "rolls"), (LAKE, "c", "calls")]:
        arrange(position)
        is_over(page)
        page.press("#pace", "s")
        page.press("#pace", key)
        expect(page.locator("#log")).to_contain_text(f"Red {words}")
        expect(page.locator("#pace")).to_have_value("0")


def test_a_theft_a_missed_turn_and_a_police_cars_move_are_told(page, arrange):
    position = table(racer(2, 10, "steal", "nitro_1"), racer(4, 20, "sand"), police=[{"lane": 4, "row": 17}])
    arrange(position)
    page.click("[data-card=steal]")
    press(page, "Steal from Yellow")
    expect(page.locator("#notices")).to_contain_text("Red (you) stole the card “Sand” from Yellow")
    page.click("[data-card=nitro_1]")
    page.click(".target.by-police")
    expect(page.locator("#log")).to_contain_text("Red boosts police car A and hits Yellow")
    press(page, "End turn")
    expect(page.locator("#notices")).to_contain_text("Yellow (idle) was hit, and has missed a turn")
    assert "stole" not in page.inner_text("#notices")


def test_a_person_is_told_which_card_was_stolen(page, arrange):
    arrange(table(racer(2, 10, "drift"), racer(4, 20, "steal"), to_move=1, turn=1), [None, "thief"])
    expect(page.locator("#notices")).to_contain_text("Yellow (thief) stole the card “Drift” from Red (you)")


def test_a_long_lake_on_a_phone_follows_the_rabbit_and_can_be_dragged_and_zoomed(page, arrange, moves):
    rules = {"distance": 400, "width": 300}
    arrange(
        {"game": "rabbit", "rules": rules, "rabbits": [{"at": [200, 50]}, {"at": "start"}]}, viewport=PHONE
    )
    is_over(page)

    def stone():
        return page.locator(".stone").first.bounding_box()

    for part in (".mover", ".plank.rolled"):
        expect(page.locator(part)).to_be_in_viewport(ratio=1)
    assert (first := stone())["width"] > 12
    page.mouse.move(150, 200), page.mouse.down(), page.mouse.move(190, 230, steps=3), page.mouse.up()
    assert (stone()["x"] - first["x"], stone()["y"] - first["y"]) == pytest.approx((40, 30), abs=1)
    assert (page.get_by_role("button", name="Lay the plank").is_disabled(), moves()) == (True, [])
    press(page, "Zoom in")
    assert stone()["width"] == pytest.approx(1.5 * first["width"], abs=1)
    assert page.locator(".lake text").count() == 0


def test_rabbit_by_keyboard_to_the_final_places(page, arrange, moves):
    position = {
        "game": "rabbit",
        "plank": 5,
        "rabbits": [{"at": [72, 0]}, {"at": "start"}],
    }
    page.add_init_script("Math.random = () => 0.5")  # the strides of the arrow keys
    arrange(position)
    is_over(page)
    for key in ("ArrowRight", "ArrowRight", "ArrowRight", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("#log li")).to_have_count(2)
    is_over(page)
    page.keyboard.press("c")
    expect(page.locator("#racers")).to_have_text(
        "1Red (you): 1st, Top Carrot Grabber2Yellow (caller): 2nd, with no carrot"
    )
    assert moves()[0].startswith("stone:80.")


def test_a_victim_is_named_and_a_hit_on_ones_own_racer_is_confirmed(page, arrange, moves):
    police = [{"lane": 2, "row": 7}, {"lane": 4, "row": 17}]
    arrange(table(racer(2, 10, "nitro_1"), racer(4, 20), police=police))
    page.click("[data-card=nitro_1]")
    expect(page.get_by_role("button", name="police car B: run 1, and hit Yellow")).to_be_visible()
    page.get_by_text("hit you").click()
    expect(page.locator(".prompt")).to_contain_text("Police car A: run 1, and hit Red, your own racer?")
    assert moves() == []


@on_the_server
def test_a_hint_stays_while_it_is_followed_by_hand_and_its_lanes_have_numbers(page, arrange):
    turn = ["forward", "play:nitro_2", "play:nitro_1", "distance:2", "play:turn:left", "end_turn"]
    page.route("**/hint*", lambda call: call.fulfill(json={"turn": turn, "win_chance": 0.5}))
    arrange(table(racer(2, 10, "nitro_1", "nitro_2", "turn"), racer(5, 20)))
    press(page, "Hint")
    expect(page.locator(".hinted")).to_have_count(3)
    expect(page.locator(".lanes")).to_have_text("123456")
    expect(page.locator(".lanes")).to_be_in_viewport(ratio=1)
    press(page, "Roll forward")
    expect(page.locator("#advice")).to_contain_text("Hint: nitro 2, nitro 1, run 2, turn left, end the turn.")
    expect(page.locator(".hinted")).to_have_count(2)
    for card in ("nitro_1", "nitro_2"):
        page.click(f"[data-card={card}]")
    press(page, "run 2")
    expect(page.locator("#advice")).to_contain_text("Hint: turn left, end the turn.")
    page.click("[data-card=turn]")
    press(page, "turn right")
    expect(page.locator("#log")).to_contain_text("turns right")
    is_over(page)
    assert (page.inner_text("#advice"), page.locator(".hinted").count()) == ("", 0)
