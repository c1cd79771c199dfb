import json
import re
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

import rally_env
from rally_agents import BotError, load_bot
from rally_agents.arena import run_arena
from rally_agents.bots.base import NoLegalAnswer, Outage
from rally_agents.bots.external.answers import move_in
from tests.helpers import untimed

KEY = "sk-Very-Secret-Key-1234"
ACTIONS = [*rally_env.variant("machbox").action_names, *rally_env.variant("rabbit").action_names]
LEGAL = [
    "forward",
    "end_turn",
    "play:turn:left",
    "play:turn_left",
    "play:nitro_3",
    "heading:-10",
    "heading:10",
    "aim:100",
]


def last_legal(request):
    return re.search("Legal actions: (.*)", request["messages"][-1]["content"])[1].split(", ")[-1]


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(request | {"key": self.headers["Authorization"]})
        answer, status = self.server.answer(request), 200
        if isinstance(answer, int):
            answer, status = {"error": {"message": f"no luck with {self.headers['Authorization']}"}}, answer
        elif not isinstance(answer, dict):
            choice = {"message": {"role": "assistant", "content": answer}}
            answer = {"choices": [choice], "usage": {"prompt_tokens": 100, "completion_tokens": 7}}
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Retry-After-Ms", "1")
        self.end_headers()
        self.wfile.write(json.dumps(answer).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def endpoint(monkeypatch):
    """Its `answer` turns a request into a model's words, an HTTP status or a whole body."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.answer = [], lambda request: f"Hmm, let me see.\nMOVE: {last_legal(request)}"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        monkeypatch.setenv("OPENAI_BASE_URL", f"http://127.0.0.1:{server.server_port}/v1")
        monkeypatch.setenv("OPENAI_API_KEY", KEY)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield server
        server.shutdown()


@pytest.mark.parametrize(
    ("answer", "move"),
    [
        ("forward", "forward"),
        ("I could go forward, but no.\n\n**Move:** `END_TURN`.", "end_turn"),
        ("MOVE: forward\nOn second thought:\nFinal answer: nitro 3 (not end_turn)", "play:nitro_3"),
        ("MOVE:\nplay:turn:left", "play:turn:left"),
        ("MOVE: play:turn\\_left", "play:turn_left"),
        ('```json\n{"why": "forward is slow", "action": "end_turn"}\n```', "end_turn"),
        ("<think>MOVE: forward? No.</think>I will end turn.", "end_turn"),
        ("I weighed forward and play:nitro_3, and will go with end_turn.", "end_turn"),
        ("Not forward: **end_turn** is safer.", "end_turn"),
        ("With no play:sand in hand, forward it is.", "forward"),
        ("The way is clear, so heading: −10.", "heading:-10"),
        ("heading:+10", "heading:10"),
        ("Surely aim:100%.", "aim:100"),
    ],
)
def test_a_move_is_read_out_of_a_wordy_answer(answer, move):
    assert move_in(answer, LEGAL, ACTIONS) == move


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        ("", "names no action"),
        ("That is straightforward.", "names no action"),
        ("<think>forward, or perhaps", "names no action"),
        ("Either forward or end_turn.", "several actions: forward, end_turn"),
        ("forward is dull.\nMOVE: turbo", "'turbo' is not legal"),
        ("MOVE: play:sand", "'play:sand' is not legal"),
        ("MOVE: aim:1000", "'aim:1000' is not legal"),
        ("MOVE: heading:10.5", "is not legal"),
    ],
)
def test_no_move_is_guessed(answer, cause):
    with pytest.raises(NoLegalAnswer, match=cause):
        move_in(answer, LEGAL, ACTIONS)


def test_every_action_is_read_as_itself():
    assert all(
        move_in(form.format(name), ACTIONS, ACTIONS) == name
        for name in ACTIONS[::3]
        for form in ("{}", "MOVE: {}")
    )


def test_it_is_told_the_rules_skips_forced_moves_and_its_tokens_are_counted(endpoint, tmp_path):
    log = tmp_path / "games.jsonl"
    report = run_arena("machbox", ["llm:org/small:1b,temperature=0", "greedy"], 2, max_rounds=4, log=log)
    bot, asked = report["bots"][0], len(endpoint.requests)
    assert bot["usage"] == {
        "requests": asked,
        "prompt_tokens": 100 * asked,
        "completion_tokens": 7 * asked,
        "bad_answers": 0,
    }
    games = list(map(json.loads, log.read_text().splitlines()))
    assert 0 < asked <= sum(game["counts"]["decisions"][game["seating"].index(0)] for game in games)
    last = endpoint.requests[-1]
    assert (last["model"], last["temperature"], last["key"]) == ("org/small:1b", 0, f"Bearer {KEY}")
    assert "Machbox Rally is a car race" in last["messages"][0]["content"]
    assert re.search(r"lately:\nSeat .*You are seat 1.*holds", last["messages"][1]["content"], re.DOTALL)
    forced = {
        "game": "machbox",
        "forward_used": True,
        "racers": [{"lane": 0, "row": 3}, {"lane": 1, "row": 3}],
    }
    assert (load_bot("llm:m").choose(forced), len(endpoint.requests)) == ("end_turn", asked)


def test_a_bad_answer_is_asked_again_with_the_cause_and_in_the_end_forfeits(endpoint):
    endpoint.answer = lambda request: "MOVE: fly" if len(request["messages"]) == 2 else "call"
    bot = run_arena("rabbit", ["llm:m", "greedy"], 2, max_rounds=2)["bots"][0]
    assert (bot["usage"]["bad_answers"], bot["first_foul"]) == (4, None)
    assert "'fly' is not legal" in endpoint.requests[1]["messages"][-1]["content"]
    endpoint.answer = lambda request: None
    bot = run_arena("rabbit", ["llm:m,tries=2", "greedy"], 2)["bots"][0]
    assert (bot["usage"]["requests"], bot["forfeits"]["illegal"]) == (4, 2)


def test_rate_limits_are_retried_and_cost_the_model_nothing(endpoint):
    calm = run_arena("rabbit", ["llm:m", "greedy"], 2, max_rounds=2)
    troubles, usual = iter([429, 503, 500]), endpoint.answer
    endpoint.answer = lambda request: next(troubles, None) or usual(request)
    assert untimed(run_arena("rabbit", ["llm:m", "greedy"], 2, max_rounds=2)) == untimed(calm)


def test_the_wait_for_an_endpoint_is_not_on_the_models_clock(endpoint):
    report = run_arena("rabbit", ["llm:a", "llm:b"], 2, max_rounds=1, move_time=1e-9)
    assert [bot["first_foul"] for bot in report["bots"]] == [None, None]


@pytest.mark.parametrize("trouble", [503, 401, {"hello": "world"}])
def test_an_outage_stops_the_match_for_resume_and_no_key_gets_out(endpoint, rally, trouble):
    match = "arena", "rabbit", "llm:m,retries=1,at_once=2", "greedy", "--games=8", "--rule=max_rounds=1"
    rally(*match, "--json=whole.json")
    usual, needed = endpoint.answer, len(endpoint.requests)
    endpoint.answer = lambda request: trouble if len(endpoint.requests) > 1.75 * needed else usual(request)
    status, shown, error = rally(*match, "--log=games.jsonl", "--json=part.json", "--html=part.html")
    assert (status, "--resume" in error, "Forfeits" in shown) == (2, True, False)
    kept, endpoint.answer, endpoint.requests = Path("games.jsonl").read_text().count("\n"), usual, []
    assert rally(*match, "--log=games.jsonl", "--resume", "--json=resumed.json")[0] == 0
    assert (kept > 0, len(endpoint.requests)) == (True, needed * (8 - kept) // 8)
    whole, resumed = (untimed(json.loads(Path(file).read_text())) for file in ("whole.json", "resumed.json"))
    assert resumed == whole
    assert KEY not in shown + error + "".join(file.read_text(encoding="utf-8") for file in Path().iterdir())


def test_a_key_that_the_model_quotes_and_a_password_in_its_url_reach_no_report(endpoint):
    endpoint.answer = lambda request: f"MOVE: {KEY}"
    name = f"llm:m,base_url=http://me:hunter2@127.0.0.1:{endpoint.server_port}/v1"
    report = json.dumps(run_arena("rabbit", [name, "greedy"], 2)).lower()
    assert ("is not legal" in report, KEY.lower() in report, "hunter2" in report) == (True, False, False)


def test_it_plays_as_many_games_at_once_as_it_may_and_no_more(endpoint):
    meeting, lock, usual, counts = threading.Barrier(3, timeout=60), threading.Lock(), endpoint.answer, [0]

    def answer(request):
        with lock:
            counts.append(counts[-1] + 1)
            is_early = len(counts) <= 4
        if is_early:
            meeting.wait()
        with lock:
            counts.append(counts[-1] - 1)
        return usual(request)

    endpoint.answer = answer
    assert run_arena("rabbit", ["llm:m,at_once=3", "greedy"], 16, max_rounds=1)["games"] == 16
    assert max(counts) == 3


def test_an_endpoint_that_is_down_is_no_loss(endpoint):
    endpoint.shutdown(), endpoint.server_close()
    with pytest.raises(Outage, match="Connection error"):
        run_arena("rabbit", ["llm:m,retries=0", "greedy"], 2)


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("llm:m", "there is no default"),
        ("llm:m,base_url=", "there is no default"),
        ("llm:m,base_url=127.0.0.1:1", "needs the URL"),
        ("llm:", "a model's name"),
        (f"llm:m,api_key={KEY}", "unknown key 'api_key'"),
        (f"llm:m,base_url=http://127.0.0.1:1,key_variable={KEY}", "should name an environment variable"),
    ],
)
def test_it_is_refused_before_any_request(monkeypatch, name, cause):
    monkeypatch.delenv("OPENAI_BASE_URL", raising=False)
    with pytest.raises(BotError, match=cause) as refusal:
        load_bot(name)
    assert KEY not in str(refusal.value)


def test_a_class_in_a_users_module_called_llm_still_loads(tmp_path, monkeypatch):
    (tmp_path / "llm.py").write_text("from tests.guests import First")
    monkeypatch.syspath_prepend(tmp_path)
    assert load_bot("llm:First").choose(rally_env.new_game("rabbit").position()) == "call"
    del sys.modules["llm"]
