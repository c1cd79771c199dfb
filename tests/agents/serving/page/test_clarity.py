"""What a person who has not read the rules is told."""

import pytest
from playwright.sync_api import expect

from tests.agents.serving.page.helpers import PHONE, is_over, press
from tests.env.machbox.tables import racer, table

pytestmark = pytest.mark.slow


def test_the_price_of_sand_is_shown_first_and_the_move_can_be_taken_back(page, arranged):
    hosted = arranged(table(racer(2, 10, "turn_left", "drift", "nitro_1"), racer(5, 20, sand=1)))
    expect(page.locator("[data-card=turn_left]")).to_contain_text("sand +1")
    for last_step in (lambda: press(page, "Back"), lambda: page.click("[data-card=drift]")):
        assert hosted.game.moves == []
        page.click("[data-card=turn_left]")
        expect(page.locator(".prompt")).to_contain_text("cost 1 more steering card")
        page.click(".target")
        last_step()
    expect(page.locator("#log li")).to_have_count(2)
    assert hosted.game.moves == ["play:turn_left", "discard:drift"]


def test_a_winning_move_pays_for_no_sand(page, arranged):
    arranged(table(racer(2, 49, "drift_left", "turn"), racer(5, 20, sand=1)))
    page.click("[data-card=drift_left]")
    page.click(".target")
    expect(page.locator("#status")).to_contain_text("Red (you) wins")


def test_marks_for_discarding_outlast_a_played_card(page, arranged):
    hosted = arranged(table(racer(2, 10, "nitro_1", "steal", "turn"), racer(5, 20)))
    page.click("[data-card=turn]")
    press(page, "Discard")
    page.click("[data-card=nitro_1]")
    page.click(".target")
    expect(page.locator("button.card")).to_have_count(2)
    press(page, "Discard 1 and end turn")
    expect(page.locator("#log")).to_contain_text("Red ends the turn")
    assert hosted.game.moves[2:4] == ["discard:turn", "end_turn"]


def test_a_blocked_card_gives_the_true_reason(page, arranged):
    far, police = racer(5, 30), {"police": [{"lane": 2, "row": 13}]}
    cases = [
        (table(racer(0, 10, "turn_left"), far), "the road ends"),
        (table(racer(0, 10, "turn_left", "drift"), far | {"sand": 1}), "the road ends"),
        (table(racer(2, 10, "turn_left"), far | {"sand": 1}), "cost 1 more steering card, and you have none"),
        (
            table(racer(2, 10, "turn_left"), racer(1, 10)),
            "Yellow is in the way, and can be hit only from behind",
        ),
        (
            table(racer(2, 10, "nitro_2"), racer(2, 13, recovering=True), rules={"recovery": True}),
            "is recovering",
        ),
        (table(racer(2, 10, "nitro_2", boosted=True), far), "has had its one run"),
        (
            table(racer(2, 10, "nitro_2"), far, police=[police["police"][0] | {"boosted": True}]),
            "a police car is in the way",
        ),
        (table(racer(2, 4, "police"), racer(5, 0)), "too near the start"),
        (table(racer(2, 47, "oncoming"), far), "too near the finish"),
        (table(racer(2, 10, "steal"), far), "no rival has a card"),
    ]
    for position, reason in cases:
        arranged(position)
        page.click(f"[data-card={position['racers'][0]['hand'][0]}]")
        expect(page.locator(".prompt")).to_contain_text(reason)


def test_a_theft_a_missed_turn_and_a_police_cars_move_are_told(page, arranged):
    position = table(racer(2, 10, "steal", "nitro_1"), racer(4, 20, "sand"), police=[{"lane": 4, "row": 17}])
    arranged(position)
    page.click("[data-card=steal]")
    press(page, "Steal from Yellow")
    expect(page.locator("#notices")).to_contain_text("Red (you) stole the card “Sand” from Yellow")
    page.click("[data-card=nitro_1]")
    page.click(".target.by-police")
    expect(page.locator("#log")).to_contain_text("Red boosts police car A and hits Yellow")
    press(page, "End turn")
    expect(page.locator("#notices")).to_contain_text("Yellow (first) was hit, and has missed a turn")
    assert "stole" not in page.inner_text("#notices")


def test_a_person_is_told_which_card_was_stolen(page, arranged):
    arranged(table(racer(2, 10, "drift"), racer(4, 20, "steal"), to_move=1, turn=1), [None, "thief"])
    expect(page.locator("#notices")).to_contain_text("Yellow (thief) stole the card “Drift” from Red (you)")


def test_a_long_lake_on_a_phone_follows_the_rabbit_and_can_be_dragged_and_zoomed(page, arranged):
    rules = {"distance": 400, "width": 300}
    hosted = arranged(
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
    assert (page.get_by_role("button", name="Lay the plank").is_disabled(), hosted.game.moves) == (True, [])
    press(page, "Zoom in")
    assert stone()["width"] == pytest.approx(1.5 * first["width"], abs=1)
    assert page.locator(".lake text").count() == 0


def test_rabbit_by_keyboard_to_the_final_places(page, arranged):
    position = {
        "game": "rabbit",
        "plank": 5,
        "rules": {"planks": [17] * 6},
        "rabbits": [{"at": [70, 0]}, {"at": "start"}],
    }
    hosted = arranged(position)
    is_over(page)
    for key in ("ArrowRight", "ArrowRight", "ArrowRight", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("#log li")).to_have_count(2)
    is_over(page)
    page.keyboard.press("c")
    expect(page.locator("#racers")).to_have_text(
        "1Red (you): 1st, Top Carrot Grabber2Yellow (first): 2nd, with no carrot"
    )
    assert hosted.game.moves[0].startswith("stone:7")
