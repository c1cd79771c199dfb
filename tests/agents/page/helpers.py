import json
import re
from pathlib import Path

import pytest

PHONE, DESK = {"width": 375, "height": 667}, {"width": 1280, "height": 800}
PHONE_ON_ITS_SIDE = {"width": 667, "height": 375}
LAKE = {"game": "rabbit", "rabbits": [{"at": "start"}] * 2}

on_the_server = pytest.mark.parametrize("site", ["server"], indirect=True)


def is_over(page):
    """Waits until the person may move, or the game has ended."""
    page.get_by_role("button", name=re.compile("^Hint|Step through")).wait_for()
    return "Game over" in page.inner_text("#status")


def press(page, name):
    page.get_by_role("button", name=name).click()


def middle(locator):
    box = locator.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def table_id(page):
    return page.evaluate("location.hash").partition("table=")[2]


def open_replay(page, replay):
    file = {"name": "a.json", "mimeType": "text/plain", "buffer": replay.model_dump_json().encode()}
    page.set_input_files("#replay-file", file)


def saved_replay(page):
    with page.expect_download() as saved:
        press(page, "Save the replay")
    return json.loads(Path(saved.value.path()).read_text("utf-8"))


def overlap(one, other):
    """Whether two boxes, as Playwright gives them, share more than an edge."""
    return all(
        min(one[start] + one[size], other[start] + other[size]) - max(one[start], other[start]) > 0.5
        for start, size in (("x", "width"), ("y", "height"))
    )
