"""One game of each, by mouse, in Firefox and in WebKit."""

import itertools

import pytest

from tests.agents.page import drivers

pytestmark = pytest.mark.slow

STATUS = "document.getElementById('status').textContent"


@pytest.fixture(scope="module", params=[drivers.firefox, drivers.webkit])
def driver(request, tmp_path_factory):
    with request.param(tmp_path_factory.mktemp("profile")) as driver:
        yield driver


def start(driver, site, game, **rules):
    driver.goto(f"{site.url(game)}?seed=1")
    driver.click(f"[name=game][value={game}]")
    for selector, value in [("#pace", "0"), *((f"[name={name}]", value) for name, value in rules.items())]:
        driver.evaluate(f"document.querySelector('{selector}').value = '{value}'")
    driver.wait_for("document.querySelector('[name=seat1]').value === 'easy'")
    driver.click("#start")


def turns(driver):
    """Yields whenever it is the person's move and the log has grown, until the game is over."""
    logged = -1
    for turn in itertools.count():
        lines = "document.getElementById('log').children.length"
        driver.wait_for(f"{lines} > {logged} && /Your turn|Game over/.test({STATUS})")
        assert driver.evaluate("document.getElementById('error').textContent") == ""
        if "Game over" in driver.evaluate(STATUS):
            return
        logged = driver.evaluate(lines)
        yield turn


def test_machbox_by_hints_and_then_its_replay(driver, site):
    start(driver, site, "machbox", length=15)
    for _ in turns(driver):
        driver.click("button", "Hint")
        driver.click("button", "Play it")
    assert "wins" in driver.evaluate(STATUS)
    driver.click("button", "Step through")
    driver.click("button", "Next")
    driver.wait_for(f"{STATUS}.startsWith('Move 1 of')")


def test_rabbit_with_a_stone_placed_by_eye(driver, site):
    start(driver, site, "rabbit", distance=20)
    for turn in turns(driver):
        if turn < 2:
            to_screen = "matrixTransform(document.querySelector('.lake > g').getScreenCTM()).toJSON()"
            spot = driver.evaluate(f"new DOMPoint({13 + 8 * turn}, 0).{to_screen}")
            driver.click_at(spot["x"], spot["y"])
        driver.click("button", "Lay the plank" if turn < 2 else "Time for a carrot")
    assert "wins" in driver.evaluate(STATUS)
    log = driver.evaluate("document.getElementById('log').lastChild.textContent")
    assert log.startswith("1Red places a stone")
    assert log.endswith("plank holds")
