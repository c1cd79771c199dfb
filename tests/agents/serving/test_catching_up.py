"""Repeated requests, and what a front-end may ask about a game's past."""

import asyncio
import time

import httpx
import pytest

import rally_env
from rally_agents import load_bot
from rally_agents.arena import review
from rally_agents.serving.app import create_app
from rally_agents.serving.service import Service
from rally_env import Replay
from tests import guests


def opened(http, game, seats):
    return (
        "/v1/tables/" + http.post("/v1/tables", json={"game": game, "seats": seats, "seed": 0}).json()["id"]
    )


def test_a_repeated_request_plays_once(http):
    table = opened(http, "rabbit", [None, None, "greedy", "greedy"])
    first, again = (http.post(f"{table}/play", json={"actions": ["call"], "at": 0}).json() for _ in range(2))
    assert (first["moves"], again["steps"]) == (1, first["steps"])
    for request in ({"actions": ["heading:0"], "at": 0}, {"actions": ["call"], "at": 5}):
        assert http.post(f"{table}/play", json=request).status_code == 409
    http.post(f"{table}/play", json={"actions": ["call"]})
    first, again = (http.post(f"{table}/bot-turn?at=2").json() for _ in range(2))
    assert (first["position"]["to_move"], again) == (3, first)


def test_the_steps_since_any_move_hide_what_they_hid_at_the_time(http):
    table = opened(http, "machbox", [None, "hard"])
    steps = http.post(f"{table}/play", json={"actions": ["forward", "end_turn"]}).json()["steps"]
    steps += http.post(f"{table}/bot-turn").json()["steps"]
    for since in (0, 1, len(steps) - 1, len(steps), 10**6):
        state = http.get(table, params={"since": since}).json()
        assert state["steps"] == steps[since:]
        assert isinstance(state["before"]["racers"][1]["hand"], int)
    assert {step["thought"] for step in steps} == {None}


def test_where_only_bots_play_each_step_has_the_movers_thought(http):
    table = opened(http, "machbox", ["hard", "greedy"])
    steps = [step for _ in range(2) for step in http.post(f"{table}/bot-turn").json()["steps"]]
    analysis, thought = (
        load_bot("hard").analyse(rally_env.new_game("machbox").position()),
        steps[0]["thought"],
    )
    assert next(iter(thought["probabilities"])) == analysis.action == steps[0]["action"]
    assert thought["win_chance"] == pytest.approx(analysis.win_chance)
    assert {step["thought"]["by"] for step in steps} == {"hard", "ppo"}
    replay = http.get(f"{table}/replay").json()
    assert http.post("/v1/frames", json=replay).json()["steps"] == steps
    reviewed = http.post("/v1/review", json={"replay": replay, "after": 1, "count": 2}).json()["moves"]
    assert reviewed == review(Replay.read(replay), moves={2, 3}) != []


def test_the_bots_that_can_play_some_rules_are_those_that_start(http):
    request = {"game": "machbox", "rules": {"length": 20}}
    fitting = [bot["name"] for bot in http.post("/v1/bots", json=request).json()["bots"]]
    assert ("ppo" in fitting, "narrow" in fitting) == (True, False)
    for name in (bot["name"] for bot in http.get("/v1/bots").json()["bots"]):
        assert http.post("/v1/tables", json=request | {"seats": [None, name]}).is_success == (name in fitting)


def test_the_schema_has_standard_bounds_and_every_example_in_it_is_answered(http):
    schema, table = (answer := http.get("/openapi.json")).json(), opened(http, "machbox", [None, "ppo"])
    assert not any(f'"{bound}":' in answer.text for bound in ("ge", "le", "gt", "lt"))
    models, asked = schema["components"]["schemas"], []
    assert len({model["title"] for model in models.values()}) == len(models)
    assert models["ReviewRequest"]["properties"]["count"]["maximum"] == 50
    for path, methods in sorted(schema["paths"].items()):
        if body := methods.get("post", {}).get("requestBody"):
            (example,) = models[body["content"]["application/json"]["schema"]["$ref"].split("/")[-1]][
                "examples"
            ]
            asked.append(http.post(path.replace("/v1/tables/{table_id}", table), json=example).status_code)
    assert sorted(asked) == [200] * 10 + [201]


def test_a_bots_turn_that_is_asked_for_again_while_it_thinks_is_played_once():
    class Slow(guests.First):
        asked = 0

        def choose(self, position):
            self.asked += 1
            time.sleep(0.2)
            return super().choose(position)

    async def ask_twice():
        transport = httpx.ASGITransport(create_app(Service({"slow": slow})))
        async with httpx.AsyncClient(transport=transport, base_url="http://127.0.0.1") as client:
            table = (await client.post("/v1/tables", json={"game": "rabbit", "seats": ["slow", None]})).json()
            return await asyncio.gather(
                *(client.post(f"/v1/tables/{table['id']}/bot-turn?at=0") for _ in "ab")
            )

    slow = Slow()
    first, again = asyncio.run(ask_twice())
    assert (first.status_code, again.json(), slow.asked) == (200, first.json(), 1)
