"""The arena's and the ladder's HTML can be read on a phone and at a desk."""

import shutil
from itertools import combinations

import pytest

from rally_agents.arena import Ladder, as_html, run_arena
from tests.agents.page.helpers import DESK, PHONE, overlap
from tests.helpers import DATA

pytestmark = pytest.mark.slow

BOXES_OF_ALL = "(all) => all.map((it) => it.getBoundingClientRect().toJSON())"
BOXES = f"{BOXES_OF_ALL}.filter((box) => box.width)"


@pytest.fixture(scope="module")
def reports(tmp_path_factory):
    run = shutil.copytree(DATA / "formats/machbox_run_1", tmp_path_factory.mktemp("reports") / "run")
    (run / "checkpoints").mkdir()
    shutil.copy(run / "bot.safetensors", run / "checkpoints/000125000000.safetensors")
    bots = [f"mine={run}", "greedy", "random", "easy", "medium", "a-rather-long-name-for-a-bot=hard"]
    ladder = Ladder(run.parent / "ladder.json", "machbox_v0", 4)
    ladder.add([*bots[:3], *(f"easy,temperature={degrees}" for degrees in range(1, 13))], rivals=2)
    return {"arena": as_html(run_arena("machbox_v0", bots, 4)), "ladder": as_html(ladder.report())}


@pytest.mark.parametrize("viewport", [PHONE, DESK], ids=["phone", "desk"])
@pytest.mark.parametrize("kind", ["arena", "ladder"])
def test_nothing_is_clipped_and_no_labels_collide(page, reports, kind, viewport):
    page.set_viewport_size(viewport)
    page.set_content(reports[kind])
    page.locator("div").evaluate_all("(all) => all.forEach((it) => it.scrollTo(9999, 0))")
    for box in page.locator(".facts td, .pairs td:first-child, text").evaluate_all(BOXES):
        assert 0 <= box["x"] < box["x"] + box["width"] <= viewport["width"]
    labels = page.locator("text").evaluate_all(BOXES)
    assert min(box["height"] for box in labels) >= 12
    for one, other in combinations(labels, 2):
        assert not overlap(one, other)


def test_a_ladder_of_15_fits_a_desk_and_its_one_checkpoint_is_a_dot_on_a_bar(page, reports):
    page.set_viewport_size(DESK)
    page.set_content(reports["ladder"])
    assert page.locator(".pairs").first.locator("th").count() == 16
    assert page.locator("div").evaluate_all("(all) => all.every((it) => it.scrollWidth <= it.clientWidth)")
    (dot,), (bar,) = (
        page.locator(f".curves {shape}").evaluate_all(BOXES_OF_ALL) for shape in ("circle", "path")
    )
    assert dot["width"] >= 8
    assert bar["top"] < dot["top"] < dot["bottom"] < bar["bottom"]


def test_the_curve_names_its_opponent_and_the_axes_their_units(reports):
    assert all(
        words in reports["arena"] for words in ("mine, against greedy", "Elo points", "hits given per game")
    )
    assert all(words in reports["ladder"] for words in ("million decisions of training", "Elo points"))
