import socket

import pytest
import uvicorn
from fastapi import FastAPI
from fastapi.testclient import TestClient

from rally_agents.serving import app
from rally_agents.serving.guard import Guard
from rally_env import RallyError


def status(client, token, route="/v1/bots"):
    return client.get(route, headers={"Authorization": f"Bearer {token}"}).status_code


def test_a_mounted_app_takes_its_token_from_the_environment_unless_it_is_given_one(monkeypatch):
    monkeypatch.setenv("RALLY_TOKEN", "usual")
    (site := FastAPI()).mount("/a", app.create_app())
    site.mount("/b", app.create_app(token="own"))
    statuses = [
        status(TestClient(site), token, f"/{at}/v1/bots") for at in "ab" for token in ("usual", "own")
    ]
    assert statuses == [200, 401, 401, 200]


def test_an_empty_token_is_refused():
    with pytest.raises(RallyError, match="token: is empty"):
        app.create_app(token="")


@pytest.mark.parametrize(("flags", "expected"), [([], 401), (["--public"], 200)])
def test_a_server_that_others_can_reach_has_a_token_unless_it_is_public(rally, monkeypatch, flags, expected):
    class Unbound(socket.socket):
        def getsockname(self):
            return "0.0.0.0", 8000

    apps = []
    monkeypatch.delenv("RALLY_TOKEN", raising=False)
    monkeypatch.setattr(app, "_bound", lambda host, port: Unbound())
    monkeypatch.setattr(app.secrets, "token_urlsafe", lambda: "made-up")
    monkeypatch.setattr(uvicorn.Config, "configure_logging", lambda self: None)  # it closes pytest's streams
    monkeypatch.setattr(uvicorn.Server, "run", lambda self, sockets: apps.append(self.config.app))
    assert rally("serve", "--host", "0.0.0.0", *flags)[0] == 0
    assert [status(TestClient(apps[0]), token) for token in ("guess", "made-up")] == [expected, 200]


@pytest.mark.parametrize("spelling", [b"p\xc3\xa4sswort", b"p\xe4sswort", b"p%C3%A4sswort"])
def test_a_token_may_hold_any_letter_however_the_client_spells_it(spelling):
    guard = Guard(None, "pässwort", None)
    for sent, is_refused in [(spelling, False), (spelling + b"e", True), (b"passwort", True)]:
        scope = {"path": "/v1/bots", "headers": [(b"authorization", b"Bearer " + sent)]}
        assert bool(guard._refusal(scope)) == is_refused
