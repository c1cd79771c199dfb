import math
from concurrent.futures import ThreadPoolExecutor

import pytest
from fastapi.testclient import TestClient

import rally_env
from rally_agents import load_bot
from rally_agents.serving.app import create_app
from rally_agents.serving.messages import EXAMPLES, MAX_BODY_BYTES, MAX_NODES
from tests.env.machbox.tables import racer, table
from tests.env.rabbit.tables import lake
from tests.helpers import random_walk, set_up


def move(http, position, bot="greedy", **more):
    answer = http.post("/v1/move", json={"bot": bot, "position": position, **more})
    assert answer.status_code == 200, answer.text
    return answer.json()


@pytest.mark.parametrize("bot", ["greedy", "ppo", "first"])
def test_the_turn_is_what_the_bot_would_play(http, name, bot):
    local = load_bot("tests.guests:First" if bot == "first" else bot, name)
    for game in random_walk(rally_env.new_game(name, players=3), limit=25):
        answer, ahead = move(http, game.position(), bot), game.copy()
        assert answer["turn"] == move(http, game.position(game.to_move), bot)["turn"]
        assert answer["action"] == answer["turn"][0]
        for action in answer["turn"]:
            assert (ahead.turn, local.choose(ahead.position())) == (game.turn, action)
            ahead.play(action)
        assert ahead.is_over or ahead.turn > game.turn or action.startswith("play:steal")


def test_a_turn_stops_at_a_steal_or_a_win(http):
    assert move(http, table(racer(0, 3, "steal"), racer(3, 3, "sand")))["turn"] == ["forward", "play:steal:1"]
    assert move(http, table(racer(0, 49, "sand")), "search")["turn"] == ["forward"]


def test_a_network_gives_probabilities_and_chances(http):
    ahead, behind = (move(http, table(racer(0, row, "turn"), racer(4, 45 - row)), "ppo") for row in (40, 5))
    assert sum(ahead["probabilities"].values()) == pytest.approx(1)
    assert max(ahead["probabilities"], key=ahead["probabilities"].get) == ahead["action"]
    assert behind["win_chance"] < 0.4 < 0.6 < ahead["win_chance"]
    assert move(http, EXAMPLES[0])["probabilities"] is None


def test_the_true_table_gets_the_stone_and_a_view_does_not(http):
    assert move(http, lake())["stone"] == pytest.approx([7 + 8.5 + 2, 0])
    stones = [move(http, lake(eye=0.1), seed=seed)["stone"] for seed in (1, 1, 2)]
    assert stones[0] == stones[1] != stones[2]
    assert math.dist(stones[2], (17.5, 0)) < 4
    assert move(http, set_up(lake()).position(0))["stone"] is None


@pytest.mark.slow_after_first
def test_a_front_end_without_an_engine_plays_a_whole_game(http, name):
    state, game = http.post("/v1/new", json={"game": name, "seed": 3}).json(), rally_env.new_game(name, 3)
    assert state["position"] == game.position()
    while not state["is_over"]:
        assert http.post("/v1/legal", json={"position": state["position"]}).json()["legal"] == state["legal"]
        action = move(http, state["position"])["action"]
        state = http.post(
            "/v1/apply",
            json={"position": state["position"], "action": action, "seed": state["position"]["turn"]},
        ).json()
    assert sorted(state["rewards"]) == [-1, 1]


def test_one_seed_for_a_whole_game_repeats_but_does_not_roll_one_plank_forever(http):
    def planks():
        position = lake()
        for _ in range(12):
            position = http.post(
                "/v1/apply", json={"position": position, "action": "call", "seed": 1}
            ).json()["position"]
            yield position["plank"]

    assert len(set(rolled := list(planks()))) > 2
    assert rolled == list(planks())


@pytest.mark.parametrize(
    ("request_", "complaint"),
    [
        ({"position": table(racer(9, 0))}, "racers[0].lane"),
        ({"position": table(racer(0, 10**30))}, "racers[0].row"),
        ({"position": table(racer(0, 3), racer(0, 4))}, "racers[0] and racers[1] overlap"),
        ({"position": table(racer(0, 50))}, "game is over"),
        ({"position": lake((1, 1))}, "rabbits[0].at"),
        ({"position": table(racer(0, 0), rules={"length": 20}), "bot": "narrow"}, "cannot play length=20"),
        ({"position": [1]}, "a position is a JSON object"),
        ({}, "position: is required"),
        ({"position": EXAMPLES[0], "nodes": MAX_NODES + 1}, "nodes"),
        ({"position": EXAMPLES[0], "bto": "ppo"}, "did you mean 'bot'"),
        *(
            ({"position": EXAMPLES[0], "bot": bot}, "bot: there is no")
            for bot in (
                "solver",
                "tests.guests:First",
                "agents/rally_agents/bots/games/machbox/weights/machbox_ppo.safetensors",
                "cmd:true",
            )
        ),
    ],
)
def test_a_bad_request_gets_a_4xx_that_names_the_field(http, request_, complaint):
    answer = http.post("/v1/move", json=request_)
    assert answer.status_code == 422
    assert complaint in answer.json()["error"]


def test_a_request_cannot_name_a_url(http, server):
    assert (
        "bot: there is no"
        in http.post("/v1/move", json={"bot": server, "position": EXAMPLES[0]}).json()["error"]
    )


@pytest.mark.parametrize(
    ("body", "status"),
    [
        (b"{", 422),
        (b"[" * 10**5, 400),
        (b'{"position": {"game": "rabbit", "turn": NaN}}', 422),
        (b" " * (MAX_BODY_BYTES + 1), 413),
    ],
    ids=["cut short", "too deep", "NaN", "too large"],
)
def test_a_bad_body_gets_a_4xx(http, body, status):
    answer = http.post("/v1/move", content=iter([body]), headers={"Content-Type": "application/json"})
    assert (answer.status_code, list(answer.json())) == (status, ["error"])


def test_a_guest_that_fails_is_no_500(http):
    answer = http.post("/v1/move", json={"bot": "raises", "position": EXAMPLES[0]})
    assert (answer.status_code, "oops" in answer.text) == (424, True)


def test_a_search_does_not_hold_up_other_requests(http):
    position = table(racer(2, 9, "nitro_2", "turn", "oncoming", "drift", "crossing"))
    with ThreadPoolExecutor() as pool:
        search, answered = pool.submit(move, http, position, "search", nodes=MAX_NODES), 0
        while not search.done():
            answered += bool(move(http, position, "ppo"))
    assert answered > 5
    assert search.result()["turn"][-1] == "end_turn"


def test_the_lists_and_the_offline_docs(http):
    assert [game["id"] for game in http.get("/v1/games").json()["games"]] == ["machbox_v1", "rabbit_v0"]
    assert {"name": "solver", "games": ["rabbit"]} in http.get("/v1/bots").json()["bots"]
    assert "https://" not in http.get("/docs").text
    assert {"MachboxPosition", "RabbitPosition"} <= http.get("/openapi.json").json()["components"][
        "schemas"
    ].keys()


def test_on_loopback_it_answers_only_to_loopback_names(http):
    assert http.get("/v1/bots", headers={"Host": "elsewhere.example"}).status_code == 400


def test_the_token_and_the_origins():
    client, site = (
        TestClient(create_app(token="s3cret", origins=["https://a.example"])),
        "access-control-allow-origin",
    )
    assert [
        client.get("/v1/bots", headers={"Authorization": f"Bearer {t}"}).status_code
        for t in ("s3cret", "s", "")
    ] == [200, 401, 401]
    assert client.get("/").status_code == 200
    ask = {"Access-Control-Request-Method": "POST", "Access-Control-Request-Headers": "authorization"}
    assert (
        client.options("/v1/move", headers={"Origin": "https://a.example", **ask}).headers[site]
        == "https://a.example"
    )
    assert site not in client.options("/v1/move", headers={"Origin": "https://b.example", **ask}).headers
