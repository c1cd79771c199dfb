import gzip
import json
import re
import sys
import threading
import time
from pathlib import Path

import pytest

import rally_env
from rally_agents import BotError, load_bot
from rally_agents.arena import run_arena
from rally_agents.bots.base import Outage
from tests.endpoint import KEY, completion
from tests.helpers import untimed

START = rally_env.new_game("rabbit", seed=1).position(0)


def in_turn(*answers):
    """A model that gives these answers, and from then on MOVE: heading:0."""
    left = list(answers)
    return lambda request: left.pop(0) if left else "MOVE: heading:0"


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


@pytest.mark.slow_after_first
@pytest.mark.parametrize("trouble", [503, 401, {"hello": "world"}])
def test_an_outage_stops_the_match_for_resume_and_no_key_gets_out(endpoint, rally, monkeypatch, trouble):
    match = "arena", "rabbit", "llm:m,retries=1,at_once=2", "greedy", "--games=8", "--rule=max_rounds=1"
    rally(*match, "--json=whole.json")
    usual, needed = endpoint.answer, len(endpoint.requests)
    endpoint.answer = lambda request: trouble if len(endpoint.requests) > 1.75 * needed else usual(request)
    status, shown, error = rally(*match, "--log=games.jsonl", "--json=part.json", "--html=part.html")
    assert (status, "--resume" in error, "Forfeits" in shown) == (2, True, False)
    kept, endpoint.answer, endpoint.requests = Path("games.jsonl").read_text().count("\n"), usual, []
    monkeypatch.setenv("LATER", "later")  # a thread of the match that stopped may still send a request
    again = [f"{word},key_variable=LATER" if word.startswith("llm:") else word for word in match]
    assert rally(*again, "--log=games.jsonl", "--resume", "--json=resumed.json")[0] == 0
    asked = sum(request["key"] == "Bearer later" for request in endpoint.requests)
    assert (kept > 0, asked) == (True, needed * (8 - kept) // 8)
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
        (f'llm:m,extra_body={{"hf_token": "{KEY}"}}', "unknown key 'hf_token'"),
        (f'llm:m,extra_headers={{"X": "{KEY}"}}', "unknown key 'extra_headers'"),
        ("llm:m,base_url=http://REDACTED@127.0.0.1:1", "name it in full"),
        ("llm:m,temprature=0", "did you mean 'temperature'"),
        ("llm:m,stream=true", "stream: cannot be passed on"),
        ("llm:m,constrain=true,response_format={}", "response_format: cannot be passed on"),
        ("llm:m,stop=[a]", "stop: should be a word or valid JSON"),
        ("llm:m,top_p=0,9", "top_p: should be a word or valid JSON"),
        ("llm:m,system_file=nowhere.txt", "cannot read nowhere.txt"),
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


@pytest.mark.parametrize(
    "reason",
    ["length", "content_filter: SAFETY", "MAX_TOKENS", "repetition", "model_context_window_exceeded"],
)
def test_an_answer_that_was_cut_off_is_not_played(endpoint, reason):
    endpoint.answer = in_turn(completion("MOVE: heading:30", reason))
    assert ((bot := load_bot("llm:m")).choose(START), bot.usage["bad_answers"]) == ("heading:0", 1)
    assert "cut off" in endpoint.requests[1]["messages"][-1]["content"]


@pytest.mark.parametrize(
    ("failure", "cause"),
    [
        (completion("MOVE: heading:30", "error"), "finish reason 'error'"),
        (completion("MOVE: heading:30", "abort"), "finish reason 'abort'"),
        (completion("MOVE: heading:30", "insufficient_system_resource"), "broke off"),
        ({"error": {"code": 502, "message": "overloaded"}}, "overloaded"),
        ({"choices": [{"message": {"content": ""}, "error": {"message": "overloaded"}}]}, "overloaded"),
    ],
)
def test_a_providers_error_inside_a_200_is_retried_and_is_never_the_models_loss(endpoint, failure, cause):
    endpoint.answer = in_turn(failure)
    assert ((bot := load_bot("llm:m,tries=1")).choose(START), bot.usage["bad_answers"]) == ("heading:0", 0)
    endpoint.answer, endpoint.requests = lambda request: failure, []
    with pytest.raises(Outage, match=cause):
        run_arena("rabbit", ["llm:m,retries=2,at_once=1", "greedy"], 2)
    assert len(endpoint.requests) == 3


def test_thinking_that_the_server_sets_apart_is_not_read(endpoint):
    thought = {"type": "thinking", "thinking": [{"type": "text", "text": "MOVE: call"}]}
    endpoint.answer = in_turn(
        completion(None, reasoning_content="MOVE: call"),
        completion([thought]),
        completion([thought, {"type": "text", "text": "MOVE: heading:10"}]),
    )
    assert load_bot("llm:m").choose(START) == "heading:10"


def test_a_runaway_answer_does_not_fill_the_context(endpoint):
    endpoint.answer = in_turn(*["<think>Hmm.</think>" + "on and " * 50_000] * 10)
    assert load_bot("llm:m,tries=11").choose(START) == "heading:0"
    first, *later = (len(json.dumps(request["messages"])) for request in endpoint.requests)
    assert first < max(later) < first + 1000


def test_an_endpoint_with_its_own_key_gets_nothing_of_the_openai_account(endpoint, monkeypatch):
    account = {
        "OPENAI_ORG_ID": "ours-org",
        "OPENAI_PROJECT_ID": "ours-project",
        "OPENAI_CUSTOM_HEADERS": "X-Gateway: ours-gateway\nauthorization: Bearer ours-token",
    }
    for name, value in (account | {"OTHER_KEY": "other-key"}).items():
        monkeypatch.setenv(name, value)
    load_bot("llm:m,key_variable=OTHER_KEY").choose(START)
    assert (endpoint.headers["Authorization"], "ours-" in str(endpoint.headers)) == (
        "Bearer other-key",
        False,
    )
    load_bot("llm:m").choose(START)
    assert endpoint.headers["OpenAI-Organization"] == "ours-org"


@pytest.mark.parametrize(
    "home", ["", "http://127.0.0.1:1/v1", "https://127.0.0.1:{}/v1", "http://localhost:{}"]
)
def test_openais_key_and_account_go_to_no_other_host(endpoint, monkeypatch, home):
    port = endpoint.server_port
    monkeypatch.setenv("OPENAI_BASE_URL", home.format(port))
    for name in ("ORG_ID", "PROJECT_ID", "ADMIN_KEY", "API_KEY"):
        monkeypatch.setenv(f"OPENAI_{name}", "ours-secret")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Gateway: ours-secret\nAuthorization: ours-secret")
    (bot := load_bot(name := f"llm:m,base_url=http://127.0.0.1:{port}/v1")).choose(START)
    assert "ours-" not in str(endpoint.headers)
    load_bot(f"{name},key_variable=OPENAI_API_KEY").choose(START)
    assert str(endpoint.headers).count("ours-") == 1
    monkeypatch.setenv(f"RALLY_BOT_TOKEN_127_0_0_1_{port}", "its-own")
    bot.choose(START)
    assert endpoint.headers["Authorization"] == "Bearer its-own"


def test_openais_own_host_gets_its_key_unless_that_is_for_another(monkeypatch):
    def sent():  # nothing is sent: this is only what a request would use
        return load_bot("llm:m,base_url=https://api.openai.com/v1")._connection()[1:3]

    monkeypatch.delenv("OPENAI_BASE_URL", raising=False)
    assert sent() == ("OPENAI_API_KEY", True)
    monkeypatch.setenv("OPENAI_BASE_URL", "http://127.0.0.1:1")
    assert sent() == ("RALLY_BOT_TOKEN_API_OPENAI_COM", False)


@pytest.mark.parametrize(("status", "cause"), [(307, "redirects"), (401, "its key in OPENAI_API_KEY")])
def test_a_redirect_or_a_refused_key_stops_at_once(endpoint, status, cause):
    endpoint.answer, endpoint.more_headers = lambda request: status, {"Location": "/elsewhere"}
    with pytest.raises(Outage, match=cause):
        load_bot("llm:m").choose(START)
    assert len(endpoint.requests) == 1


def test_no_parameter_of_the_api_is_refused(endpoint):
    from openai.types.chat.completion_create_params import CompletionCreateParamsBase

    names = CompletionCreateParamsBase.__annotations__.keys() - {"model", "messages"}
    values = dict.fromkeys([*names, "min_tokens", "top_k"], 1) | {"stream": False, "ban_eos_token": True}
    values |= {"prompt_cache_key": "rally", "max_tokens": -1}
    as_options = ",".join(f"{key}={json.dumps(value)}" for key, value in values.items())
    for options in (as_options, f"extra_body={json.dumps(values)}"):
        (bot := load_bot(f"llm:m,{options}")).choose(START)
        assert (endpoint.requests[-1].items() >= values.items(), "REDACTED" in bot.name) == (True, False)


def test_a_compressed_reply_is_read_and_an_endless_one_is_not(endpoint, monkeypatch):
    endpoint.more_headers = {"Content-Encoding": "gzip"}
    body = json.dumps(completion("MOVE: call")).encode()
    endpoint.answer = lambda request: (each for each in [gzip.compress(b" " * 2**20 + body)])
    bot = load_bot("llm:m,retries=0")
    assert bot.choose(START) == "call"
    monkeypatch.setattr("rally_agents.bots.external.completions.MAX_BODY_BYTES", 2**20)
    with pytest.raises(Outage, match="longer than 1 MB"):
        bot.choose(START)


def test_the_query_of_a_base_url_is_sent_as_a_query_and_kept_secret(endpoint):
    query = "api-version=2024-10-21&code=very-secret&tag=a&tag="
    bot = load_bot(f"llm:m,base_url=http://127.0.0.1:{endpoint.server_port}/v1?{query}")
    bot.choose(START)
    assert endpoint.path == f"/v1/chat/completions?{query}"
    endpoint.answer = lambda request: {"error": "the code very-secret is wrong"}
    with pytest.raises(Outage, match="the code … is wrong"):
        bot.choose(START)


def test_the_timeout_is_for_the_whole_reply(endpoint):
    def trickle():
        for _ in range(600):
            yield b" "
            time.sleep(0.05)
        yield json.dumps(completion("MOVE: call")).encode()

    endpoint.answer = lambda request: trickle()
    with pytest.raises(Outage, match=r"timeout of 0\.3 s"):
        load_bot("llm:m,timeout=0.3,retries=0").choose(START)


def test_any_request_parameter_is_passed_on_and_is_in_the_name(endpoint):
    options = (
        "top_p=0.9,seed=7,reasoning_effort=none,max-completion-tokens=64,cache_prompt=False,"
        'stop=["a", "b"],extra_body={"chat_template_kwargs": {"enable_thinking": false}}'
    )
    (bot := load_bot(f"llm:m,{options},timeout=50")).choose(START)
    sent = {key: value for key, value in endpoint.requests[0].items() if key not in ("messages", "key")}
    assert sent == {
        "model": "m",
        "top_p": 0.9,
        "seed": 7,
        "reasoning_effort": "none",
        "max_completion_tokens": 64,
        "cache_prompt": False,
        "stop": ["a", "b"],
        "chat_template_kwargs": {"enable_thinking": False},
    }
    assert [key for key in [*sent, "timeout"] if f",{key}=" not in bot.name] == ["model", "timeout"]


def test_its_name_tells_apart_all_that_play_differently(endpoint):
    assert load_bot("llm:m,tries=2,max_tokens=9,temperature=0,at_once=2").name == (
        "llm:m,temperature=0.0,max_tokens=9,tries=2"
    )
    options = (
        "tries=3",
        "system=a",
        "system=b",
        "system=",
        "history=0",
        "constrain=true",
        "seed=1",
        'seed="1"',
    )
    assert len({load_bot(f"llm:m,{option}").name for option in options}) == len(options)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_the_system_prompt_is_replaced(endpoint, tmp_path, encoding):
    (file := tmp_path / "system.txt").write_text("Hop, señor.\nWin.\n", encoding, newline="\r\n")
    for option in (f"system_file={file}", "system=Hop, señor.\nWin.", "system="):
        load_bot(f"llm:m,{option}").choose(START)
    from_file, inline, none = (request["messages"] for request in endpoint.requests)
    assert from_file == inline == [{"role": "system", "content": "Hop, señor.\nWin."}, *none]


def test_constrain_asks_by_schema_for_one_of_the_legal_actions(endpoint):
    def obey(request):
        schema = request["response_format"]["json_schema"]["schema"]
        assert ", ".join(schema["properties"]["action"]["enum"]) in request["messages"][-1]["content"]
        return json.dumps({"action": schema["properties"]["action"]["enum"][1]})

    endpoint.answer = obey
    bot = run_arena("machbox", ["llm:m,constrain=true", "greedy"], 2, max_rounds=2)["bots"][0]
    assert (bot["first_foul"], bot["usage"]["bad_answers"], bot["usage"]["requests"] > 3) == (None, 0, True)
    assert "MOVE:" not in json.dumps(endpoint.requests)
