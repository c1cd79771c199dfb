"""Other people's programs fail, and only they suffer for it."""

import contextlib
import http.server
import shlex
import subprocess
import sys
import threading

import psutil
import pytest

import rally_env
from rally_agents import load_bot
from rally_agents.arena import run_arena
from rally_agents.bots.external import remote
from tests.helpers import running

POSITION = rally_env.new_game("rabbit").position()
CALLER = """
import json, os, subprocess, sys, time
for number, line in enumerate(sys.stdin):
    if number == 2 and not os.path.exists("done"):
        open("done", "w").close()
        {}
    print(json.dumps(dict(action="aim:85" if "heading" in json.loads(line)["position"] else "heading:0")))
"""


@pytest.fixture
def program(tmp_path, monkeypatch):
    """A bot that does something odd once."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(remote, "GRACE", 0.5)
    return lambda oddity: "cmd:" + shlex.join([sys.executable, "-u", "-c", CALLER.format(oddity)])


@pytest.mark.parametrize(
    ("oddity", "forfeits", "options"),
    [
        ("print('loading...')", 0, {}),
        ("print('oops'); continue", 1, {}),
        ("sys.exit()", 1, {}),
        ("time.sleep(1000)", 1, {"move_time": 2}),
    ],
)
def test_one_failure_costs_at_most_one_game(program, oddity, forfeits, options):
    entry = run_arena("rabbit", [program(oddity), "greedy"], 6, max_rounds=3, **options)["bots"][0]
    assert sum(entry["forfeits"].values()) == forfeits


@pytest.mark.slow
def test_its_standard_error_is_shown_as_text(program):
    bot = program(r"print('\x1b[2Jhello', file=sys.stderr); time.sleep(0.5)")
    command = [sys.executable, "-m", "rally_agents", "arena", "rabbit", bot, "greedy", "--games", "2"]
    assert rb"\x1b[2Jhello" in subprocess.run(command, capture_output=True).stderr


@pytest.mark.slow
@pytest.mark.parametrize("workers", [1, 2])
def test_nothing_outlives_an_arena_that_is_killed(program, tmp_path, workers):
    bot = program(
        "subprocess.run([sys.executable, '-c', 'import time; open(\"up\", \"w\"); time.sleep(1000)'])"
    )
    command = [sys.executable, "-m", "rally_agents", "arena", "rabbit", bot, "greedy", "--workers", workers]
    with running(command, tmp_path) as arena:
        while not (tmp_path / "up").exists():
            with pytest.raises(subprocess.TimeoutExpired):
                arena.wait(0.05)
        family = psutil.Process(arena.pid).children(recursive=True)
        arena.kill()
    for _ in range(300):
        if not (family := list(filter(is_alive, psutil.wait_procs(family, 0.1)[1]))):
            break
    assert not family


def is_alive(process):
    with contextlib.suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False


@pytest.fixture
def listen():
    """Starts a server; returns its port, and each request's connection and token."""

    def start(hang_up=False):
        heard = []

        class Handler(http.server.BaseHTTPRequestHandler):
            protocol_version = "HTTP/1.1"

            def do_POST(self):
                self.rfile.read(int(self.headers["Content-Length"]))
                heard.append((self.client_address, self.headers["Authorization"]))
                self.wfile.write(b'HTTP/1.1 200 OK\r\nContent-Length: 18\r\n\r\n{"action": "call"}')
                self.close_connection = hang_up

        server = stack.enter_context(http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler))
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        stack.callback(server.shutdown)
        return server.server_port, heard

    with contextlib.ExitStack() as stack:
        yield start


@pytest.mark.parametrize(("hang_up", "connections"), [(False, 1), (True, 5)])
def test_a_connection_is_kept_for_as_long_as_the_server_keeps_it(listen, hang_up, connections):
    port, heard = listen(hang_up)
    assert [load_bot(f"http://127.0.0.1:{port}").choose(POSITION) for _ in range(5)] == ["call"] * 5
    assert len(set(heard)) == connections


@pytest.mark.filterwarnings("error")
def test_each_host_may_have_its_own_token_and_sharing_one_gets_a_warning(listen, monkeypatch):
    (one, first), (other, second) = listen(), listen()
    monkeypatch.setenv("RALLY_BOT_TOKEN", f"shared-{one}")
    monkeypatch.setenv(own := f"RALLY_BOT_TOKEN_127_0_0_1_{other}", "own")
    for port in (one, other):
        load_bot(f"http://127.0.0.1:{port}").choose(POSITION)
    assert (first[0][1], second[0][1]) == (f"Bearer shared-{one}", "Bearer own")
    monkeypatch.delenv(own)
    with pytest.warns(UserWarning, match=f"more than one host.*{own}"):
        load_bot(f"http://127.0.0.1:{other}")
