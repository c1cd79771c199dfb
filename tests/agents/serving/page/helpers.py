import re

PHONE, DESK = {"width": 375, "height": 667}, {"width": 1280, "height": 800}


def is_over(page):
    """Waits until the person may move, or the game has ended."""
    page.get_by_role("button", name=re.compile("^Hint|Step through")).wait_for()
    return "Game over" in page.inner_text("#status")


def press(page, name):
    page.get_by_role("button", name=name).click()
