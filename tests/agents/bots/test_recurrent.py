"""A network with memory plays the same game wherever it is asked, or is refused by name."""

import json
import subprocess
import sys

import httpx
import numpy as np
import onnxruntime
import pytest

import rally_env
from rally_agents import load_bot
from rally_agents.bots import BotError, Runner, load_player
from rally_agents.bots.kernels import NO_ACTION
from rally_agents.bots.networks.botfile import BotFile, read_bot_file, write_bot_file
from rally_agents.bots.networks.layers import GATES, Cell, Layer
from rally_agents.bots.networks.mlp import Network
from rally_agents.bots.networks.shipped import shipped_files
from rally_agents.bots.reviewing import review
from rally_agents.export.onnx import export_onnx
from rally_env import Batch, Game, Replay
from tests.helpers import running

RACERS = {"machbox": ("machbox_v1_medium_local", "gru"), "rabbit": ("rabbit_ppo_obstacles", "lstm")}
SEED = 4


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    """For each game, a shipped network with a cell of random weights, which changes many of its moves."""
    folder, chance = tmp_path_factory.mktemp("recurrent"), np.random.default_rng(0)
    for game, (name, kind) in RACERS.items():
        plain, interface, *_ = read_bot_file(shipped_files()[name])
        width = len(plain.hidden[-1].bias)
        shapes = (GATES[kind] * width, width), GATES[kind] * width
        layers = (Layer(*(chance.normal(0, 0.5, shape).astype("f4") for shape in shapes)) for _ in range(2))
        policy = plain.policy
        if game == "rabbit":  # whose network is too sure of its moves
            policy = Layer(chance.normal(0, 1, policy.weight.shape).astype("f4"), policy.bias)
        network = Network(plain.hidden, plain.activation, policy, plain.value, Cell(kind, *layers))
        write_bot_file(folder / f"{game}.safetensors", BotFile(network, interface, True))
    return {game: folder / f"{game}.safetensors" for game in RACERS}


@pytest.fixture(scope="module")
def address(files):
    bots = [word for game, file in files.items() for word in ("--bot", f"{game}_mind={file}")]
    command = [sys.executable, "-m", "rally_agents", "serve", "--port", 0, *bots]
    with running(command, stdout=subprocess.PIPE, text=True) as process:
        yield process.stdout.readline().split()[2].rstrip("/")


def moves_of(name, choose):
    game = rally_env.new_game(name, seed=SEED)
    while not game.is_over and len(game.moves) < 150:
        game.play(choose(game))
    return game.moves


def by_position(bot):
    return lambda game: bot.choose(game.position())


def in_own_kinds(bot, game):
    return Batch.from_games([game], observation=bot.observation, actions=bot.actions)


def numbered(batch, actions):
    return int((batch.renumbering.to_numbered(actions) if batch.renumbering else actions)[0])


@pytest.fixture
def expected(name, files):
    """The moves of a plain loop that shows the network each seat's choices, and no forced move."""
    bot, states = load_bot(files[name]), {}
    network = bot.network

    def choose(game):
        if len(legal := game.legal_actions()) == 1:
            return legal[0]
        state = states.get(game.to_move, np.zeros((1, network.state_size), np.float32))
        own = in_own_kinds(bot, game)
        logits, _, states[game.to_move] = network.step(own.observations, state)
        return numbered(own, np.where(own.masks, logits, -np.inf).argmax(axis=1))

    return moves_of(name, choose)


@pytest.mark.slow_after_first
def test_its_memory_matters_and_ends_with_each_game(name, files, expected):
    bot = load_bot(files[name])
    assert moves_of(name, lambda game: bot.given(None).choose(game.position())) != expected
    assert moves_of(name, by_position(bot)) == moves_of(name, by_position(bot)) == expected


@pytest.mark.slow_after_first
def test_in_mid_game_it_takes_its_state_from_the_moves_or_refuses(name, files, expected):
    game = rally_env.new_game(name, seed=SEED)
    for move in expected[:-1]:
        assert load_bot(files[name]).move(game) == move
        game.play(move)
    for ask in (
        lambda bot: bot.choose(game.position()),
        lambda bot: bot.move(Game(game.variant, game._states)),
    ):
        with pytest.raises(BotError, match="has memory, and has not seen the game before turn"):
            ask(load_bot(files[name]))


@pytest.mark.parametrize("skip_forced", [False, True])
def test_in_a_batch_it_plays_alike_whether_or_not_it_is_shown_forced_moves(
    name, files, expected, skip_forced
):
    games = [rally_env.new_game(name, seed=seed) for seed in (1, SEED, 2)]
    batch = Batch.from_games(games, autoreset=False, skip_forced=skip_forced)
    runner, game = Runner(batch, [load_player(files[name], batch.variant)]), games[1]
    for slot in range(len(batch)):
        runner.seat(slot, [0, 0], [0, 0])
    while len(game.moves) < len(expected) and (action := runner.step().actions[1]) != NO_ACTION:
        game.play(int(action))
        while skip_forced and len(legal := game.legal_actions()) == 1:
            game.play(legal[0])
    assert game.moves[: len(expected)] == expected


@pytest.mark.slow_after_first
def test_the_onnx_model_takes_and_returns_the_state(name, files, expected, tmp_path):
    legend = export_onnx(files[name], rally_env.variant(name), tmp_path / "a.onnx")
    session = onnxruntime.InferenceSession(tmp_path / "a.onnx")
    states = np.zeros((2, 1, json.loads(legend.read_text())["state_size"]), np.float32)

    def choose(game):
        own = in_own_kinds(load_bot(files[name]), game)
        inputs = {"observation": own.observations, "action_mask": own.masks}
        action, states[game.to_move] = session.run(
            ["action", "next_state"], inputs | {"state": states[game.to_move]}
        )
        return numbered(own, action)

    assert moves_of(name, choose) == expected


@pytest.mark.slow_after_first
def test_stateless_requests_carry_the_state_by_the_move_or_by_the_turn(name, address, expected):
    assert moves_of(name, by_position(load_bot(f"{address}?bot={name}_mind"))) == expected
    game, states = rally_env.new_game(name, seed=SEED), {}
    with httpx.Client(base_url=address, trust_env=False) as http:
        while len(game.moves) < len(expected):
            request = {"bot": f"{name}_mind", "position": game.position(seat := game.to_move)}
            answer = http.post("/v1/move", json=request | {"state": states.get(seat)}).json()
            assert max(answer["probabilities"], key=answer["probabilities"].get) == answer["action"]
            states[seat] = answer["turn_state"]
            for action in answer["turn"]:
                game.play(action)
        assert game.moves[: len(expected)] == expected
        for changes, complaint in ({}, "numbers, not 1"), ({"bot": "ppo"}, "only for a network with memory"):
            assert complaint in http.post("/v1/move", json=request | {"state": [0]} | changes).json()["error"]


@pytest.mark.slow_after_first
def test_a_hosted_game_keeps_it(name, address, expected):
    with httpx.Client(base_url=address, trust_env=False) as http:
        table = http.post("/v1/tables", json={"game": name, "seats": [f"{name}_mind"] * 2, "seed": SEED})
        route, moves = f"/v1/tables/{table.json()['id']}", []
        while len(moves) < len(expected):
            moves += [step["action"] for step in http.post(f"{route}/bot-turn").json()["steps"]]
        assert moves[: len(expected)] == expected
        request = {"replay": http.get(f"{route}/replay").json(), "bot": f"{name}_mind"}
        assert f"{name}_mind has memory" in http.post("/v1/review", json=request).json()["error"]


@pytest.mark.slow
def test_it_plays_in_the_arena_and_as_an_opponent_without_torch(files):
    script = f"""
import sys, gymnasium, rally_agents
from rally_agents.arena import run_arena
report = run_arena("machbox", [{str(files["machbox"])!r}, "random"], games=8)
env = gymnasium.make("rally/Machbox-v1", opponents=[{str(files["machbox"])!r}])
env.reset(seed=0)
for _ in range(20):
    if env.step(int(env.unwrapped.action_masks().argmax()))[2]:
        env.reset()
print(report["bots"][0]["first_foul"], report["bots"][0]["win_rate"] > 0.6, "torch" in sys.modules)
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == [
        "None",
        "True",
        "False",
    ]


def test_it_is_refused_by_name_where_it_would_not_see_a_game_in_order(files, rally):
    file, game = files["machbox"], Game.deal(rally_env.variant("machbox"), 0)
    own = in_own_kinds(bot := load_bot(file), game)
    rows = own.observations, own.masks
    game.play("forward")
    for attempt, complaint in [
        (lambda: load_bot(f"search,guide={file}"), "machbox.safetensors has memory, so it cannot guide"),
        (lambda: load_bot(f"search,against={file}"), "machbox.safetensors has memory"),
        (lambda: review(Replay.of(game), file), "machbox.safetensors has memory, so it cannot judge"),
        (lambda: bot.analyse(game.position()), "has memory"),
        (lambda: bot.probabilities(*rows), "has memory"),
        (lambda: bot.network.logits(rows[0]), "has memory"),
        (lambda: bot.act(*rows, np.zeros(1, np.uint64)), "needs a `context`"),
    ]:
        with pytest.raises(BotError, match=complaint):
            attempt()
    status, _, said = rally("export", "machbox", file, "--format", "js", "--out", "js")
    assert status
    assert "machbox.safetensors" in said
    assert "has memory" in said
