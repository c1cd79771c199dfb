"""Every kind of bot plays the same game in the arena, at a hosted table, and behind a URL or a command."""

import io
import json
import shlex
import sys
import zlib

import numpy as np
import pytest
from fastapi.testclient import TestClient

import rally_env
from rally_agents import BotError, load_bot
from rally_agents.arena.matches.playing import Fixture, play_games
from rally_agents.bots.base import seat_seed
from rally_agents.bots.external.remote import RemoteBot
from rally_agents.bots.loading import load_player
from rally_agents.bots.networks.botfile import BotFile, write_bot_file
from rally_agents.bots.networks.interface import Interface
from rally_agents.bots.networks.layers import GATES, Cell, Layer
from rally_agents.bots.networks.mlp import Network
from rally_agents.serving.app import create_app
from rally_agents.serving.lines import answer_lines
from rally_agents.serving.service import Service
from tests import guests

RULES = {"max_rounds": 4}
KINDS = [
    "greedy",
    "ppo",
    "random",
    "warm",
    "mind",
    "brief",
    "counts",
    "seeded",
    "listens",
    "batched",
    "command",
]
COMMAND = """
import json, sys
for line in sys.stdin:
    request = json.loads(line)
    total = request.get("state", [0])[0] + len("".join(request["history"])) + request["seed"] % 97
    action = request["legal"][total % len(request["legal"])]
    print(json.dumps({"action": action, "state": [total]}), flush=True)
"""


def nth_legal(position, number):
    legal = rally_env.read_view(position).legal_actions()
    return legal[number % len(legal)]


class Counts:
    def reset(self, seed):
        self.seen = [seed]

    def choose(self, position):
        self.seen.append(position["turn"])
        return nth_legal(position, sum(self.seen) + len(self.seen))


class Listens:
    def choose(self, position, history):
        return nth_legal(position, zlib.crc32(" ".join(history).encode()))


class Batched(guests.First):
    """Its `act`, which the arena prefers, differs from its `choose`."""

    def act(self, observations, masks, seeds):
        return np.array(
            [
                mask.nonzero()[0][-1 - int(seed) % 2 * (mask.sum() > 1)]
                for mask, seed in zip(masks, seeds, strict=True)
            ]
        )


class Asks:
    """Has a `reset` only to pass the seed on."""

    def __init__(self):
        self.adviser = load_bot("random")

    def reset(self, seed):
        self.adviser.reset(seed)

    def choose(self, position):
        return self.adviser.choose(position)


class Behind(RemoteBot):
    """A bot behind one of the server's stateless routes, asked as a URL or a command is."""

    def __init__(self, name, send):
        self.name, self._send = name, send

    def _secrets(self):
        return set()

    def _ask(self, request):
        return self._send(json.dumps(request | {"bot": self.name}).encode())


def write_bot_with_memory(file, game):
    variant, chance = rally_env.variant(game), np.random.default_rng(0)

    def layer(outputs, inputs):
        return Layer(*(chance.normal(0, 0.5, shape).astype("f4") for shape in ((outputs, inputs), outputs)))

    cell = Cell("gru", layer(GATES["gru"] * 8, 8), layer(GATES["gru"] * 8, 8))
    hidden, policy = [layer(8, variant.layout.size)], layer(len(variant.action_names), 8)
    write_bot_file(
        file, BotFile(Network(hidden, "tanh", policy, layer(1, 8), cell), Interface(variant), True)
    )
    return str(file)


@pytest.fixture(scope="module", params=["machbox", "rabbit"])
def game(request):
    return request.param


@pytest.fixture(scope="module")
def bots(game, tmp_path_factory):
    names = {"warm": "ppo,temperature=20", "brief": "search,nodes=20", "seeded": "tests.guests:Seeded"}
    names["mind"] = write_bot_with_memory(tmp_path_factory.mktemp("mind") / "bot.safetensors", game)
    names["command"] = "cmd:" + shlex.join([sys.executable, "-c", COMMAND])
    objects = {"counts": Counts(), "listens": Listens(), "batched": Batched(), "asks": Asks()}
    return {kind: load_bot(name, game) for kind, name in names.items()} | objects


@pytest.fixture(scope="module")
def service(bots):
    return Service(bots)


@pytest.fixture(scope="module")
def http(service):
    return TestClient(create_app(service))


def in_the_arena(game, bot, seed):
    """The moves of the first game of a match, with the bot in the second seat."""
    variant = rally_env.variant(game, **RULES)
    fixture = Fixture(0, variant, (seed, 0), [0, 1], [seat_seed(seed, 0, seat) for seat in (0, 1)])
    (result,) = play_games(
        [fixture], [load_player(each, variant) for each in ("greedy", bot)], None, None, True
    )
    assert result.forfeit is None
    return result.moves


def post(http, route, **body):
    answer = http.post(route, json=body)
    assert answer.is_success, answer.text
    return answer.json()


def hosted(http, game, kind, seed):
    """Plays as `greedy` would, but with hints and second thoughts. Yields the moves after each request."""
    state = post(http, "/v1/tables", game=game, rules=RULES, seats=[None, kind], seed=seed)
    table, moves = f"/v1/tables/{state['id']}", []
    while not state["is_over"]:
        if state["legal"]:
            post(http, f"{table}/hint", bot=kind)
            if state["position"]["turn"] == 2:
                detour = {"machbox": "end_turn", "rabbit": "call"}[game]
                post(http, f"{table}/play", actions=[detour]), post(http, f"{table}/bot-turn")
                post(http, f"{table}/undo")
            state = post(http, f"{table}/play", actions=post(http, f"{table}/hint", bot="greedy")["turn"])
        else:
            state = post(http, f"{table}/bot-turn")
        yield (moves := moves + [step["action"] for step in state["steps"]])


@pytest.mark.slow_after_first
@pytest.mark.parametrize("kind", KINDS)
def test_two_tables_at_once_with_hints_and_undos_play_as_the_arena(http, game, bots, kind):
    tables, moves = {seed: hosted(http, game, kind, seed) for seed in (1, 2)}, {}
    while going := {seed: now for seed, table in tables.items() if (now := next(table, None))}:
        moves |= going
    assert moves == {seed: in_the_arena(game, bots.get(kind, kind), seed) for seed in tables}


@pytest.mark.slow_after_first
@pytest.mark.parametrize("kind", KINDS)
def test_a_bot_behind_http_or_json_lines_plays_as_in_the_arena(http, service, game, bots, kind):
    def over_http(body):
        return http.post("/v1/move", content=body, headers={"Content-Type": "application/json"}).content

    def as_a_line(body):
        answer_lines(service, io.BytesIO(body), answers := io.StringIO())
        return answers.getvalue().encode()

    expected = in_the_arena(game, bots.get(kind, kind), 1)
    assert [in_the_arena(game, Behind(kind, send), 1) for send in (over_http, as_a_line)] == [expected] * 2


@pytest.mark.slow_after_first
@pytest.mark.parametrize("kind", ["warm", "counts", "mind"])
def test_the_terminal_seats_a_bot_as_the_arena_does(rally, monkeypatch, game, bots, kind):
    expected = in_the_arena(game, bots[kind], 1)
    games = rally_env.new_game(game, 1, **RULES)
    typed = iter([move for move in expected if games.play(move).seat == 0])
    monkeypatch.setattr("builtins.input", lambda prompt: next(typed))
    monkeypatch.setattr("rally_agents.cli.play.load_player", lambda _, rules: load_player(bots[kind], rules))
    rules = [
        f"--rule={name}={json.dumps(games.variant.rules[name])}"
        for name in (*RULES, *games.variant.engine.house_rules)
    ]
    assert rally("play", game, "--seed", 1, "--record", "game.json", *rules)[0] == 0
    assert rally_env.Replay.load("game.json").moves == expected


def under_way(game):
    now = rally_env.new_game(game)
    while now.turn < 2:
        now.play({"machbox": "end_turn", "rabbit": "call"}[game])
    return now.position(now.to_move)


@pytest.mark.slow_after_first
@pytest.mark.parametrize("kind", ["warm", "random", "seeded", "asks"])
def test_a_bot_that_samples_draws_afresh_unless_it_is_given_a_seed(http, game, kind):
    def actions(**more):
        return {
            post(http, "/v1/move", bot=kind, position=under_way(game), **more)["action"] for _ in range(30)
        }

    assert (len(actions()) > 1, len(actions(seed=3))) == (True, 1)


def test_a_hint_with_no_seed_samples_too(http, game):
    table = post(http, "/v1/tables", game=game, seats=[None, "warm"], seed=1)["id"]
    assert len({post(http, f"/v1/tables/{table}/hint", bot="warm")["action"] for _ in range(30)}) > 1


@pytest.mark.parametrize("kind", ["mind", "counts", "command"])
def test_a_bot_with_memory_is_refused_in_mid_game_without_its_state(http, service, game, kind):
    late, first = (
        {"bot": kind, "position": each} for each in (under_way(game), rally_env.new_game(game).position(0))
    )
    for request in (late, late | {"state": None}, first | {"decision": 1}):
        answer = http.post("/v1/move", json=request)
        assert (answer.status_code, "state" in answer.json()["error"]) == (422, True)
        answer_lines(service, io.BytesIO(json.dumps(request).encode()), line := io.StringIO())
        assert json.loads(line.getvalue()) == answer.json()
    for request in (first, late | {"decision": 0}):
        assert http.post("/v1/move", json=request).status_code == 200


def test_in_the_first_round_a_bot_with_memory_may_begin_a_turn_but_not_join_one(http, game, tmp_path):
    def status(now, kind="mind"):
        return http.post("/v1/move", json={"bot": kind, "position": now.position(now.to_move)}).status_code

    start = rally_env.new_game(game)
    for action in start.legal_actions():
        (now := start.copy()).play(action)
        assert status(now) == (200 if now.turn else 422), action
        if not now.turn:
            joined = now
    assert [status(joined, kind) for kind in ("counts", "command", "asks")] == [422, 422, 200]
    with pytest.raises(BotError, match="has not seen how this turn began"):
        load_bot(write_bot_with_memory(tmp_path / "bot.safetensors", game)).choose(joined.position())


def test_a_kept_bot_answers_each_state_once_and_not_after_a_restart(http, game):
    request = {"bot": "counts", "position": under_way(game), "decision": 0}
    request |= {"decision": 1, "state": post(http, "/v1/move", **request)["state"]}
    restarted = TestClient(create_app(Service({"counts": Counts()})))
    other_seat = rally_env.new_game(game)
    other_seat.play({"machbox": "end_turn", "rabbit": "call"}[game])
    assert http.post("/v1/move", json=request | {"position": other_seat.position(1)}).status_code == 422
    statuses = [client.post("/v1/move", json=request).status_code for client in (restarted, http, http)]
    assert statuses == [422, 200, 422]


def test_a_hint_comes_from_a_bot_that_has_followed_the_game(http, game, bots):
    expected = in_the_arena(game, bots["mind"], 1)
    table = (
        f"/v1/tables/{post(http, '/v1/tables', game=game, rules=RULES, seats=['greedy', None], seed=1)['id']}"
    )
    while not (state := http.get(table).json())["is_over"]:
        if state["legal"]:
            hint = post(http, f"{table}/hint", bot="mind")
            assert max(hint["probabilities"], key=hint["probabilities"].get) == hint["action"]
            post(http, f"{table}/play", actions=[hint["action"]])
        else:
            post(http, f"{table}/bot-turn")
    assert http.get(f"{table}/replay").json()["moves"] == expected
