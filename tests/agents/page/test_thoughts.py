"""What those who train bots are shown."""

import json
import re
from pathlib import Path

import pytest
from playwright.sync_api import expect

import rally_env
from rally_agents.arena import run_arena
from rally_env import Replay
from tests.agents.page.helpers import PHONE, on_the_server, open_replay, press, saved_replay
from tests.agents.serving.lakes import misjudged
from tests.helpers import played

pytestmark = pytest.mark.slow


def test_a_watched_game_shows_thoughts_and_a_curve_and_is_saved(sit):
    page = sit("machbox", ["hard", "greedy"], PHONE, length=20)
    page.get_by_role("button", name="Step through").wait_for(timeout=120_000)
    assert "Game over" in page.inner_text("#status")
    expect(page.locator("#thoughts")).to_contain_text("need not add up to 100%")
    page.click(".curve")
    expect(page.locator("#status")).to_contain_text("Move ")
    move, moves = map(int, re.findall(r"\d+", page.inner_text("#status")))
    assert move == pytest.approx(moves / 2, abs=1)
    press(page, "Step through")
    expect(page.locator(".likeliest")).to_contain_text(
        re.compile(r"hard\) thinks, with a \d+% chance to win")
    )
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
    game = Replay.read(saved_replay(page)).game()
    assert (game.is_over, len(game.moves)) == (True, moves)


def test_a_network_that_gives_no_win_chance_shows_none(sit):
    page = sit("rabbit", ["easy", "medium"])
    expect(page.locator("#log")).to_contain_text("Yellow")
    page.fill("[type=range]", "0")
    expect(page.locator(".likeliest")).to_contain_text("Red (easy) thinks:")
    assert page.is_hidden(".curve")


@on_the_server
def test_search_lists_the_costliest_moves(sit):
    page = sit("machbox", ["hard", "random"], length=15)
    (worst := page.locator(".costliest button").first).wait_for(timeout=120_000)
    expect(page.locator(".costliest")).not_to_contain_text("Looking", timeout=120_000)
    worst.click()
    number = int(re.search(r"Move (\d+)", worst.inner_text())[1])
    expect(page.locator("#status")).to_contain_text(f"Move {number - 1} of")


@on_the_server
@pytest.mark.parametrize("mishap", ["the bot fails", "the server goes"])
def test_a_watched_game_that_breaks_off_can_still_be_stepped_through_and_saved(sit, page, moves, mishap):
    held = []
    if mishap == "the server goes":
        page.route(re.compile(r"bot-turn\?at=[1-9]"), lambda call: held.append(call))
    sit("machbox", ["greedy", "raises"])
    expect(page.locator("#log")).to_contain_text("ends the turn")
    if mishap == "the server goes":
        while not held:
            page.evaluate("0")
        page.context.set_offline(True)
        held[0].abort()
    expect(page.locator("#error")).to_contain_text("Try again")
    press(page, "Back")
    expect(page.locator("#status")).to_have_text(f"Move {len(moves()) - 1} of {len(moves())}")
    page.fill("[type=range]", "0")
    expect(page.locator("#status")).to_contain_text("Move 0 of")
    assert Replay.read(saved_replay(page)).game().moves == moves()


def test_a_replay_from_a_file_says_whose_thoughts_it_shows_tells_its_forfeit_and_is_saved(visit, tmp_path):
    file = run_arena("rabbit", ["hard", "tests.guests:Raises"], 2, record=tmp_path)["replays"][0]
    (page := visit("rabbit")).set_input_files("#replay-file", file)
    page.select_option("#pace", label="none")
    expect(page.locator(".likeliest")).to_contain_text("In Red's place, today's hard thinks")
    expect(page.locator("#thoughts")).to_contain_text("may not be the ones that played")
    press(page, "Next")
    press(page, "Next")
    expect(page.locator("#status")).to_contain_text("forfeits the game. KeyError: '<b>oops</b>'")
    assert saved_replay(page) == json.loads(Path(file).read_text())


def test_a_file_that_is_no_replay_is_refused_in_plain_words(visit):
    page, replay = visit(), Replay.of(played(rally_env.new_game("machbox", 0), limit=3))
    changed = replay.model_copy(update={"moves": ["distance:9", *replay.moves[1:]]})
    for content, words in [
        (b"\x89PNG", "“a.json” is not a replay"),
        (changed.model_dump_json().encode(), "“a.json” cannot be shown. Move 1"),
        (json.dumps(replay.start).encode(), "“a.json” is not a replay"),
    ]:
        page.set_input_files("#replay-file", {"name": "a.json", "mimeType": "text/plain", "buffer": content})
        expect(page.locator("#error")).to_contain_text(words, ignore_case=True)
    with_mark = b"\xef\xbb\xbf" + replay.model_dump_json(indent=2).replace("\n", "\r\n").encode()
    page.set_input_files("#replay-file", {"name": "a.json", "mimeType": "text/plain", "buffer": with_mark})
    expect(page.locator("#status")).to_have_text("Move 0 of 3")


@on_the_server
def test_search_shows_its_own_scores_which_agree_with_its_move(sit):
    page = sit("rabbit", ["search", "greedy"], distance=30)
    page.get_by_role("button", name="Step through").click(timeout=120_000)
    expect(page.locator(".likeliest")).to_contain_text("Red (search) thinks")
    expect(page.locator(".likeliest p").first).to_contain_text("(played)")


def test_a_person_is_not_advised_by_a_bots_error_of_eye(page, arrange):
    for gap, advice in [(17, "call for a carrot"), (19, "arrow")]:
        arrange(misjudged(gap))
        press(page, "Hint")
        expect(page.locator("#advice")).to_contain_text(advice)


@on_the_server
def test_a_persons_winning_call_is_no_mistake(page, arrange):
    arrange(misjudged(17))
    for name in ("Time for a carrot", "Step through"):
        press(page, name)
    expect(page.locator(".costliest")).to_contain_text("no mistake", timeout=120_000)
    expect(page.locator(".likeliest p").first).to_contain_text("call (played)")


def test_a_replay_of_a_game_that_the_page_lacks_is_named(page, static):
    page.goto(static.url("rabbit"))
    open_replay(page, Replay.of(rally_env.new_game("machbox")))
    expect(page.locator("#error")).to_have_text(
        "This is a Machbox replay, and this page plays only Rabbit Rally."
    )
