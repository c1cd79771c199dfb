"""What an outside bot is told in words."""

import json
import shlex
import sys

import pytest
from fastapi.testclient import TestClient

import rally_env
from rally_agents.arena import replay_from_log, run_arena
from rally_agents.serving.app import create_app
from rally_agents.serving.service import Service
from tests import guests
from tests.env.machbox.tables import car, racer, table

PROGRAM = """
import json, sys
for line in sys.stdin:
    print(line, end="", file=open(sys.argv[1], "a"))
    print(json.dumps({"action": json.loads(line)["legal"][0]}), flush=True)
"""


def test_a_program_plays_from_legal_and_is_sent_text_and_history(name, tmp_path):
    command = "cmd:" + shlex.join([sys.executable, "-c", PROGRAM, str(heard := tmp_path / "requests")])
    assert run_arena(name, [command, "greedy"], 2, max_rounds=3)["bots"][0]["first_foul"] is None
    requests = list(map(json.loads, heard.read_text().splitlines()))
    for request in requests:
        view = rally_env.read_view(request["position"])
        assert (request["legal"], request["text"]) == (view.legal_actions(), view.text())
    assert {sentence[:7] for request in requests for sentence in request["history"]} == {"Seat 0 ", "Seat 1 "}


def test_history_tells_each_move_once_and_in_order(name, tmp_path):
    run_arena(name, [bot := guests.Listens(), "greedy"], 2, max_rounds=5, log=tmp_path / "log")
    told = [line.strip() for line in replay_from_log(tmp_path / "log", 1).narrate() if line.startswith(" ")]
    first_game = bot.heard[
        : json.loads((tmp_path / "log").read_text().splitlines()[0])["counts"]["decisions"][0]
    ]
    heard = [sentence[len("Seat 0 ") :].rstrip(".") for news in first_game for sentence in news]
    assert (first_game[0], len(heard) > 5, heard) == ([], True, told[: len(heard)])


def test_the_text_names_every_car_and_no_hidden_card():
    cars = {"police": [{"lane": 1, "row": 2}], "traffic": [car("crossing_left", 2, 20)]}
    positions = (table(racer(0, 9, "drift"), racer(3, 9, card), **cars) for card in ("police", "sand"))
    (text,) = {rally_env.read_view(position).text() for position in positions}
    for words in (
        "holds drift",
        "1 cards",
        "police car A: lane 1, row 2",
        "crossing to the left: lane 2, row 20",
    ):
        assert words in text


def test_the_text_holds_what_the_game_shows_that_seat(version):
    game = rally_env.new_game(version, 3)
    assert rally_env.read_view(game.position(1)).text() == game.render(1)


@pytest.mark.parametrize(
    ("game", "rules", "words"),
    [
        ("machbox_v0", {}, "a police car hits from any row"),
        ("machbox", {"recovery": True, "length": 33}, "recovering"),
        ("machbox", {"length": 33}, "reach row 33"),
        ("rabbit", {"risk": True}, "only after you have chosen"),
    ],
)
def test_the_explanation_follows_the_rules_in_force(game, rules, words):
    table, usual = rally_env.variant(game, **rules), rally_env.variant(game.removesuffix("_v0"))
    assert words in table.engine.explain(table.options)
    assert words not in usual.engine.explain(usual.options)


def test_a_served_bot_is_passed_the_history():
    client = TestClient(create_app(Service({"mine": (bot := guests.Listens())})), base_url="http://127.0.0.1")
    request = {
        "position": rally_env.new_game("rabbit").position(0),
        "legal": [],
        "text": "",
        "history": ["So."],
    }
    assert client.post("/v1/move", json=request | {"bot": "mine"}).status_code == 200
    hosted = client.post("/v1/tables", json={"game": "rabbit", "seats": [None, "mine"], "seed": 0}).json()[
        "id"
    ]
    client.post(f"/v1/tables/{hosted}/play", json={"actions": ["call"]})
    client.post(f"/v1/tables/{hosted}/bot-turn", json={})
    assert [news[0][:12] for news in bot.heard] == ["So.", "Seat 0 calls"]
