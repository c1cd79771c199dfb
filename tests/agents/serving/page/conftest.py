import threading
import time
from unittest import mock

import pytest
import uvicorn
from playwright.sync_api import expect

import rally_env
from rally_agents.serving.app import create_app
from rally_agents.serving.hosting import HostedGame, SessionStore
from rally_agents.serving.service import Service
from tests import guests
from tests.agents.serving.page.helpers import DESK
from tests.helpers import free_port


@pytest.fixture
def visit(page, server):
    def visit(viewport=DESK):
        page.set_viewport_size(viewport)
        page.goto(f"{server}/?seed=1")
        expect(page.locator("[name=seat1]")).to_have_value("easy")
        return page

    return visit


@pytest.fixture
def sit(visit):
    """Fills in the form and starts a game."""

    def start(game, seats, viewport=DESK, pace="none", **rules):
        page = visit(viewport)
        page.check(f"[name=game][value={game}]")
        page.select_option("#players", str(len(seats)))
        for seat, bot in enumerate(seats):
            page.select_option(f"[name=seat{seat}]", bot or "")
        for name, value in rules.items():
            page.set_checked(f"[name={name}]", value) if isinstance(value, bool) else page.fill(
                f"[name={name}]", str(value)
            )
        page.click("#start")
        page.select_option("#pace", label=pace)
        return page

    return start


@pytest.fixture
def arranged(page):
    """Opens a hosted game at a given position, on a server in this process."""
    store, port = SessionStore(), free_port()
    with mock.patch("rally_agents.serving.routes.SessionStore", return_value=store):
        app = create_app(Service({"first": guests.First(), "thief": guests.Thief()}))
    server = uvicorn.Server(
        uvicorn.Config(app, host="127.0.0.1", port=port, lifespan="off", log_level="error")
    )
    (thread := threading.Thread(target=server.run, daemon=True)).start()
    while thread.is_alive() and not server.started:
        time.sleep(0.01)

    def arrange(position, seats=(None, "first"), viewport=DESK):
        table = store.add(HostedGame(rally_env.from_position(position), list(seats)))
        page.set_viewport_size(viewport)
        page.goto("about:blank")
        page.goto(f"http://127.0.0.1:{port}/#table={table.id}")
        page.select_option("#pace", label="none")
        return table

    yield arrange
    server.should_exit = server.force_exit = True
    thread.join()
