"""Other people's programs fail, and only they suffer for it."""

import base64
import contextlib
import http.server
import json
import os
import pickle
import shlex
import subprocess
import sys
import threading

import psutil
import pytest

import rally_env
from rally_agents import BotError, load_bot
from rally_agents.arena import run_arena
from rally_agents.bots.base import Outage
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

    def start(hang_up=False, answer=lambda handler: ("200 OK", '{"action": "call"}')):
        heard = []

        class Handler(http.server.BaseHTTPRequestHandler):
            protocol_version = "HTTP/1.1"

            def do_POST(self):
                self.rfile.read(int(self.headers["Content-Length"]))
                heard.append((self.client_address, self.headers["Authorization"]))
                status, body = answer(self)
                self.wfile.write(f"HTTP/1.1 {status}\r\nContent-Length: {len(body)}\r\n\r\n{body}".encode())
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


def test_a_bot_that_is_too_slow_is_not_asked_twice(listen, monkeypatch):
    monkeypatch.setattr(remote, "PATIENCE", 0.2)
    done = threading.Event()
    port, heard = listen(answer=lambda handler: done.wait(60) and ("200 OK", ""))
    with pytest.raises(BotError, match="timed out"):
        load_bot(f"http://127.0.0.1:{port}").choose(POSITION)
    done.set()
    assert len(heard) <= 1


def test_an_answer_that_is_too_long_does_not_spoil_the_next(listen):
    answers = [" " * 2**21 + '{"action": "heading:0"}', '{"action": "call"}']
    bot = load_bot(f"http://127.0.0.1:{listen(answer=lambda handler: ('200 OK', answers.pop(0)))[0]}")
    with pytest.raises(BotError, match="gave no action"):
        bot.choose(POSITION)
    assert bot.choose(POSITION) == "call"


def test_each_host_gets_its_own_token_and_no_other(listen, monkeypatch):
    hosts = [listen() for _ in range(3)]
    monkeypatch.setenv("RALLY_BOT_TOKEN", "for no host")
    for (port, _), token in zip(hosts, "ab", strict=False):
        monkeypatch.setenv(f"RALLY_BOT_TOKEN_127_0_0_1_{port}", token)
    run_arena("rabbit", [f"http://127.0.0.1:{port}" for port, _ in hosts], 2, max_rounds=1)
    assert [{token for _, token in heard} for _, heard in hosts] == [{"Bearer a"}, {"Bearer b"}, {None}]


def test_a_token_follows_no_redirect(listen, monkeypatch):
    monkeypatch.setenv("RALLY_BOT_TOKEN_127_0_0_1", "a")
    other, heard = listen()
    port, _ = listen(answer=lambda handler: (f"307 Moved\r\nLocation: http://127.0.0.1:{other}", ""))
    with pytest.raises(BotError, match="answered 307"):
        load_bot(f"http://127.0.0.1:{port}").choose(POSITION)
    assert heard == []


def test_a_missing_token_stops_the_match_and_names_its_variable(listen):
    port, _ = listen(answer=lambda handler: ("401 Unauthorized", ""))
    with pytest.raises(Outage, match="its token in RALLY_BOT_TOKEN_127_0_0_1"):
        run_arena("rabbit", [f"http://127.0.0.1:{port}", "greedy"], 2)


@pytest.mark.parametrize(
    ("status", "form"), [("404 No", "{}"), ("200 OK", "{}"), ("200 OK", '{{"action": "{}"}}')]
)
def test_a_urls_secrets_are_sent_and_never_written_even_if_it_quotes_them(listen, tmp_path, status, form):
    port, heard = listen(answer=lambda it: (status, form.format(it.path + it.headers["Authorization"])))
    url = f"http://me:SECRET%401@127.0.0.1:{port}/?bot=a&api_key=SECRET2"
    written = json.dumps(run_arena("rabbit", [url, "greedy"], 2, seed=0, log=tmp_path / "log"))
    written += (tmp_path / "log").read_text()
    encoded = base64.b64encode(b"me:SECRET@1").decode()
    assert heard[0][1] == f"Basic {encoded}"
    assert ("/v1/move?bot=a&api_key=" in written, "SECRET" in written, encoded in written) == (
        True,
        False,
        False,
    )


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("http://me:SECRET/1@127.0.0.1", "a bot's URL is"),
        ("http://me:SECRET 1@127.0.0.1", "a bot's URL is"),
        ("http://127.0.0.1/#token=SECRET", "a bot's URL is"),
        ("http://127.0.0.1/?key=REDACTED", "name it in full"),
        ("cmd:bot --token REDACTED", "name it in full"),
        ("cmd:./no-such-program --token SECRET", "cannot start"),
        ("cmd:KEY=$NO_SUCH_VARIABLE bot", "KEY: .* is not set"),
    ],
)
def test_a_bot_that_cannot_be_reached_is_refused_without_its_secret(name, cause):
    with pytest.raises(BotError, match=cause) as refusal:
        load_bot(name).choose(POSITION)
    assert "SECRET" not in str(refusal.value)


def python(code):
    return shlex.join([sys.executable, "-u", "-c", f"import json, os, sys\nfor line in sys.stdin: {code}"])


def test_a_command_gets_only_the_secrets_that_its_line_hands_it(monkeypatch):
    ours = "OPENAI_API_KEY", "OPENAI_ORG_ID", "RALLY_TOKEN", "RALLY_BOT_TOKEN_A_1", "HF_TOKEN", "OTHER_KEY"
    for name in ours:
        monkeypatch.setenv(name, f"ours-{name}")
    monkeypatch.setenv("OPENAI_BASE_URL", "http://me:ours-password@127.0.0.1:1")
    monkeypatch.setenv("DEPTH", "3")
    line = python("print(json.dumps({'action': json.dumps(dict(os.environ))}))")
    seen = json.loads(load_bot(f"cmd:ITS=$OTHER_KEY WORDS='a b' {line}").choose(POSITION))
    assert {name: value for name, value in seen.items() if "ours-" in value} == {"ITS": "ours-OTHER_KEY"}
    assert (seen["DEPTH"], seen["WORDS"], seen["PATH"]) == ("3", "a b", os.environ["PATH"])


def test_a_command_that_quotes_its_key_does_not_get_it_into_an_error(monkeypatch):
    monkeypatch.setenv("MY_KEY", "SECRET1")
    line = python("print(json.dumps({'b': os.environ['KEY'], 'c': sys.argv}))")
    bot = load_bot(f"cmd:KEY=$MY_KEY {line} --token SECRET2")
    with pytest.raises(BotError, match=r'"b": "…".*"--token", "…"'):
        bot.choose(POSITION)


def test_a_copy_goes_on_with_the_seed_the_count_and_the_state():
    bot = load_bot("cmd:" + python("print(json.dumps({'action': line, 'state': [1]}))"), seed=7)
    first = json.loads(bot.choose(POSITION))
    copies = pickle.loads(pickle.dumps(bot)), bot.given([1], 0, 1), bot
    later = [json.loads(each.choose(POSITION)) for each in copies]
    assert (first["seat_seed"], first["decision"], "state" in first) == (7, 0, False)
    assert later == [first | {"decision": 1, "state": [1], "seed": later[0]["seed"]}] * 3


def test_its_memory_does_not_pass_into_the_next_game():
    bot = load_bot("cmd:" + python("print(json.dumps({'action': line, 'state': [1]}))"))
    requests = [json.loads(bot.choose(POSITION | {"turn": turn})) for turn in (0, 2, 0)]
    assert ["state" in request for request in requests] == [False, True, False]
