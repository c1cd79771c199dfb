"""What only the static export has to show."""

import json
import shutil

import pytest
from playwright.sync_api import expect

from rally_agents.export.web import export_web
from rally_env import RallyError
from tests.agents.page.helpers import PHONE, is_over, press
from tests.helpers import ROOT

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("game", ["machbox", "rabbit"])
def test_a_game_with_the_usual_bots_is_under_three_megabytes(game, tmp_path):
    assert export_web(game, tmp_path) == tmp_path / "index.html"
    assert sum(file.stat().st_size for file in tmp_path.rglob("*") if file.is_file()) < 3_000_000


def test_an_earlier_export_is_replaced_but_no_file_of_the_users(tmp_path):
    (index := tmp_path / "index.html").write_text("mine")
    with pytest.raises(RallyError, match=r"index\.html is in the way"):
        export_web("rabbit", tmp_path)
    assert list(tmp_path.iterdir()) == [index]
    notes = index.rename(tmp_path / "notes.txt")
    for bot in ("easy", "random"):
        export_web("rabbit", tmp_path, [bot])
    assert (notes.read_text(), "easy" in (tmp_path / "page/backend.js").read_text()) == ("mine", False)


def test_the_command_sets_the_forms_bots_and_rules(page, static, guest_files, rally):
    bots = f"<b>mine={guest_files['idle'][1]}", "medium"
    rules = "--players", 3, "--rule", "recovery=false", "--rule", "car_lengths=2,3,4"
    assert (
        rally("export", "machbox", *bots, *rules, "--format", "web", "--out", static.folder / "own")[0] == 0
    )
    page.goto(f"{static.address}own/index.html")
    expect(page.locator("[name=seat2] option")).to_have_text(
        ["a person", "bot: medium", "bot: <b>mine", "bot: greedy"]
    )
    assert (page.is_checked("[name=recovery]"), page.input_value("[name=car_lengths]")) == (False, "2,3,4")
    assert page.locator("[name=game]").count() == 1
    page.click("#start")
    expect(page.locator("#racers")).to_contain_text("Green (<b>mine)")


def test_a_game_can_be_played_where_the_browser_stores_nothing(page, static):
    page.add_init_script(
        "Object.defineProperty(window, 'localStorage', { get() { throw new Error('denied') } })"
    )
    page.goto(f"{static.url('machbox')}?seed=1")
    page.click("#start")
    press(page, "Roll forward")
    expect(page.locator("#racers")).to_contain_text("row 1 of")


def test_files_that_did_not_arrive_can_be_fetched_again(page, static):
    page.route("**/weights.bin", lambda call: call.abort(), times=1)
    page.goto(f"{static.url('rabbit')}?seed=1")
    press(page, "Try again")
    expect(page.locator("[name=seat1]")).to_have_value("easy")
    page.click("#start")
    assert not is_over(page)


def test_the_small_example_can_be_played_on_a_phone(page, static):
    export_web("machbox", folder := static.folder / "example", ["ppo"])
    shutil.copy(ROOT / "examples/web/index.html", folder)
    page.add_init_script("""
        const later = setTimeout;
        setTimeout = (call) => later(call);
        crypto.getRandomValues = (numbers) => numbers;
        Math.random = () => 0;
    """)
    page.set_viewport_size(PHONE)
    page.goto(f"{static.address}example/")
    page.get_by_role("button", name="rolls forward").dblclick()
    expect(page.locator("#log li")).to_have_text(["Green rolls forward to lane 3, row 1."])
    assert page.locator("#road g").first.bounding_box()["width"] > 20
    expect(page.locator("#road g").first).to_be_in_viewport(ratio=1)
    told = ""
    while (last := page.locator("button").last).inner_text() != "Play again":
        labels = page.locator("button").all_inner_texts()
        assert len(set(labels)) == len(labels)
        told += page.inner_text("#log") + " ".join(labels)
        last.click()
    assert all(words in told for words in ("Red boosts", "spreads sand on the road", "brings on"))
    expect(page.locator("#status")).to_contain_text("win")


@pytest.mark.parametrize("version", [1, 2])
def test_a_kept_game_of_any_version_goes_on_and_no_newer_game_pushes_it_out(page, static, version):
    (stored,) = json.loads((ROOT / f"tests/data/formats/kept_games_{version}.json").read_text())
    page.clock.set_fixed_time(stored.get("touched", 0) / 1000)
    page.goto(f"{static.url('rabbit')}page.txt")
    kept = page.evaluate(
        """async (stored) => {
            const { recall, remember } = await import("./page/memory.js");
            const { backend } = await import("./page/backend.js");
            remember("games", [{ ...stored, id: "over", version: 2, isOver: true }, stored]);
            const request = { rules: {}, seats: [null, "greedy"], seed: "1" };
            for (let count = 0; count < 25; count++) await backend.open(request);
            return recall("games").map(({ id }) => id);
        }""",
        stored,
    )
    assert (len(kept), kept[-1]) == (26, stored["id"])
    page.goto(f"{static.url('rabbit')}#table={stored['id']}")
    press(page, "Undo")
    expect(page.get_by_role("button", name="Undo")).to_be_disabled()
    assert static.moves(page, stored["id"]) == []
