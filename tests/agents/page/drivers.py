"""Debian's Firefox and WebKit. Playwright drives only its own builds of them, so these speak WebDriver."""

import contextlib
import json
import os
import shutil
import socket
import subprocess
import time

import httpx
import pytest

from tests.helpers import free_port, running

PATIENCE = 180
QUIET = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}


class Driver:
    """`send` takes a command by its name in Firefox and its route in WebKit, and then its parameters."""

    def __init__(self, send):
        self.send = send

    def goto(self, url):
        self.send("Navigate", "url", url=url)

    def evaluate(self, expression):
        return self.send("ExecuteScript", "execute/sync", script=f"return {expression}", args=[])

    def wait_for(self, expression):
        return until(lambda: self.evaluate(expression))

    def click_at(self, x, y):
        press = [{"type": kind, "button": 0} for kind in ("pointerDown", "pointerUp")]
        steps = [{"type": "pointerMove", "x": round(x), "y": round(y)}, *press]
        self.send("PerformActions", "actions", actions=[{"type": "pointer", "id": "mouse", "actions": steps}])

    def click(self, selector, text=""):
        """Waits for an enabled element with that text, and clicks its middle with the mouse."""
        box = self.wait_for(f"""[...document.querySelectorAll({json.dumps(selector)})]
            .filter((it) => !it.disabled && it.offsetParent && it.textContent.includes({json.dumps(text)}))
            .map((it) => (it.scrollIntoView({{ block: "nearest" }}), it.getBoundingClientRect().toJSON()))
            .at(0)""")
        self.click_at(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)


def until(attempt):
    """The first true result of a call that is repeated."""
    deadline = time.monotonic() + PATIENCE
    while time.monotonic() < deadline:
        with contextlib.suppress(ConnectionRefusedError):
            if result := attempt():
                return result
        time.sleep(0.1)
    raise TimeoutError


def need(*programs):
    if missing := [program for program in programs if not shutil.which(program)]:
        pytest.skip(f"needs {missing[0]}")


@contextlib.contextmanager
def firefox(folder):
    """Marionette carries WebDriver's commands over a socket, each as JSON after its length and a colon."""
    need(program := shutil.which("firefox-esr") or "firefox")
    (folder / "user.js").write_text(f'user_pref("marionette.port", {(port := free_port())});')
    command = [program, "--headless", "--marionette", "--no-remote", "--profile", folder]
    with (
        running(command, env=os.environ | {"HOME": str(folder)}, **QUIET),
        until(lambda: socket.create_connection(("127.0.0.1", port), PATIENCE)) as connection,
        connection.makefile("rb") as answers,
    ):

        def receive():
            return json.loads(answers.read(int(b"".join(iter(lambda: answers.read(1) or b":", b":")))))

        def send(name, _, **parameters):
            message = json.dumps([0, 0, f"WebDriver:{name}", parameters])
            connection.sendall(f"{len(message)}:{message}".encode())
            *_, error, result = receive()
            assert not error, error
            return result.get("value")

        receive()  # the greeting
        send("NewSession", None)
        yield Driver(send)


@contextlib.contextmanager
def webkit(folder):
    """It has no headless mode, so it gets a virtual screen."""
    need("WebKitWebDriver", "Xvfb")
    port, screen = free_port(), ["Xvfb", "-displayfd", 1, "-nolisten", "tcp", "-screen", 0, "1280x900x24"]
    with (
        running(screen, stdout=subprocess.PIPE, text=True) as display,
        running(
            ["WebKitWebDriver", f"--port={port}"],
            env=os.environ | {"HOME": str(folder), "DISPLAY": f":{display.stdout.readline().strip()}"},
            **QUIET,
        ),
        httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=PATIENCE, trust_env=False) as http,
    ):

        def post(route, **parameters):
            answer = http.post(route, json=parameters)
            assert answer.is_success, answer.text
            return answer.json()["value"]

        until(lambda: socket.create_connection(("127.0.0.1", port))).close()
        session = f"/session/{post('/session', capabilities={})['sessionId']}"
        try:
            post(f"{session}/window/rect", width=1280, height=850)
            yield Driver(lambda _, route, **parameters: post(f"{session}/{route}", **parameters))
        finally:
            http.delete(session)
