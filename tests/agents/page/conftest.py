import threading
import time
from unittest import mock

import pytest
import uvicorn
from playwright.sync_api import expect

import rally_env
from rally_agents.serving.app import create_app
from rally_agents.serving.hosting import SessionStore
from rally_agents.serving.service import Service
from tests import guests
from tests.agents.page.helpers import DESK, table_id
from tests.agents.page.sites import Server, Static, write_stubborn_bot
from tests.helpers import free_port, served


@pytest.fixture(scope="session")
def guest_files(tmp_path_factory):
    """Bots whose moves a test can foretell, and which both back ends can play: each one's game and file."""
    folder, files = tmp_path_factory.mktemp("guests"), {}
    for name, game, favourite in [
        ("idle", "machbox", "end_turn"),
        ("thief", "machbox", "play:steal:1"),
        ("caller", "rabbit", "call"),
    ]:
        write_stubborn_bot(file := folder / f"{name}.safetensors", game, favourite)
        files[name] = game, str(file)
    return files


@pytest.fixture(scope="package")
def server(guest_files):
    bots = {name: file for name, (_, file) in guest_files.items()} | {"raises": guests.Raises()}
    store, port = SessionStore(), free_port()
    with mock.patch("rally_agents.serving.routes.SessionStore", return_value=store):
        app = create_app(Service(bots))
    running = uvicorn.Server(uvicorn.Config(app, host="127.0.0.1", port=port, log_level="error"))
    (thread := threading.Thread(target=running.run, daemon=True)).start()
    while thread.is_alive() and not running.started:
        time.sleep(0.01)
    yield Server(f"http://127.0.0.1:{port}", store)
    running.should_exit = True
    thread.join()


@pytest.fixture(scope="package")
def static(guest_files, tmp_path_factory):
    with served(folder := tmp_path_factory.mktemp("host")) as address:
        yield Static(address, folder, guest_files)


@pytest.fixture(params=["server", "static"])
def site(request):
    """Each test runs on both back ends, unless it is marked `on_the_server`."""
    return request.getfixturevalue(request.param)


@pytest.fixture
def visit(page, site):
    """Opens the form for a game."""

    def visit(game="machbox", viewport=DESK):
        page.set_viewport_size(viewport)
        page.goto(f"{site.url(game)}?seed=1")
        page.check(f"[name=game][value={game}]")
        expect(page.locator("[name=seat1]")).to_have_value("easy")
        return page

    return visit


@pytest.fixture
def sit(visit):
    """Fills in the form and starts a game."""

    def start(game, seats, viewport=DESK, pace="none", **rules):
        page = visit(game, viewport)
        page.select_option("#players", str(len(seats)))
        for seat, bot in enumerate(seats):
            page.select_option(f"[name=seat{seat}]", bot or "")
        for name, value in rules.items():
            field = page.locator(f"[name={name}]")
            field.set_checked(value) if isinstance(value, bool) else field.fill(str(value))
        page.select_option("#pace", label=pace, force=True)
        page.click("#start")
        page.wait_for_selector("#table")
        return page

    return start


@pytest.fixture
def arrange(page, site):
    """Opens a game at a given position. A rival that is not named does as little as it can."""

    def arrange(position, seats=None, viewport=DESK):
        game = rally_env.from_position(position)
        name = game.variant.engine.name
        table = site.host(page, game, seats or [None, {"machbox": "idle", "rabbit": "caller"}[name]])
        page.set_viewport_size(viewport)
        page.evaluate("document.getElementById('table')?.toggleAttribute('hidden', true)")  # an earlier game
        page.goto(f"{site.url(name)}#table={table}")
        page.select_option("#pace", label="none")

    return arrange


@pytest.fixture
def moves(page, site):
    """Gives the moves that the back end has for the page's game."""
    return lambda: site.moves(page, table_id(page))
