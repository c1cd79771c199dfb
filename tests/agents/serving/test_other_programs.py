import json
import re
import shlex
import shutil
import socket
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import onnxruntime
import pytest

import rally_env
from rally_agents import BotError, load_bot
from rally_agents.arena import run_arena
from rally_agents.bots.external import remote
from rally_agents.bots.networks.interface import Interface
from rally_agents.bots.networks.mlp import ACTIVATIONS, Network
from rally_agents.bots.networks.neural import NeuralBot
from rally_agents.export.onnx import export_onnx
from rally_agents.serving.messages import EXAMPLES, MAX_BODY_BYTES
from tests.helpers import ROOT

RALLY_BOT = [sys.executable, "-m", "rally_agents", "bot"]


def program(code):
    return "cmd:" + shlex.join(
        [sys.executable, "-u", "-c", f"import json, sys, time\nfor line in sys.stdin: {code}"]
    )


def test_a_bad_line_gets_an_error_line_and_the_process_goes_on():
    good = json.dumps({"id": 7, "position": EXAMPLES[0]}).encode()
    bad = [b"{", b"\xff\xfe\xfd", b"[]", b"x" * 3 * MAX_BODY_BYTES, b'{"route": "fly"}', b'{"position": {}}']
    bad += [b'{"id": NaN}', b'{"id": [1e999]}', rb'{"route": "new", "game": "\ud800"}']
    lines = [b"\xef\xbb\xbf" + good + b"\r", b"", *bad, b'{"route": "new", "game": "rabbit"}', good]
    done = subprocess.run([*RALLY_BOT, "greedy"], input=b"\n".join(lines), capture_output=True, check=True)
    first, *errors, dealt, last = map(json.loads, done.stdout.splitlines())
    assert first == last
    assert (first["id"], first["action"]) == (7, load_bot("greedy").choose(EXAMPLES[0]))
    assert [list(error) for error in errors] == [["error"]] * len(bad)
    assert "call" in dealt["legal"]


@pytest.mark.slow
def test_nothing_that_a_bot_prints_lands_among_the_answers(tmp_path):
    (tmp_path / "loud.py").write_text(
        "import os\n"
        "print('loading')\n"
        "class Bot:\n"
        "    def choose(self, position):\n"
        "        print('thinking'), os.write(1, b'deeply')\n"
        "        return 'end_turn'\n"
    )
    command, line = [*RALLY_BOT, f"{tmp_path / 'loud.py'}:Bot"], json.dumps({"position": EXAMPLES[0]})
    done = subprocess.run(command, input=line, capture_output=True, text=True, check=True)
    assert json.loads(done.stdout)["turn"] == ["end_turn"]
    assert all(word in done.stderr for word in ("loading", "thinking", "deeply"))


@pytest.mark.slow
def test_a_url_and_a_command_play_as_the_bot_behind_them(server, name):
    remotes = f"{server}?bot=greedy", "cmd:" + shlex.join([*RALLY_BOT, "greedy"])
    local = SimpleNamespace(
        choose=load_bot("greedy", name).choose
    )  # greedy itself would be the ratings' zero
    own, *others = (
        run_arena(name, {"it": bot, "ppo": "ppo"}, 2, seed=0, max_rounds=8) for bot in (local, *remotes)
    )
    assert all((other["bots"], other["rounds"]) == (own["bots"], own["rounds"]) for other in others)


@pytest.mark.slow_after_first
def test_a_remote_bot_is_sent_only_its_view(name):
    game, echo = rally_env.new_game(name), load_bot(program("print(json.dumps({'action': line}))"))
    assert json.loads(echo.choose(game.position()))["position"] == game.position(0)


@pytest.mark.slow_after_first
@pytest.mark.parametrize(
    ("code", "cause"),
    [("sys.exit()", "error"), ("print('hello')", "error"), ("""print('{"action": "fly"}')""", "illegal")],
)
def test_a_faulty_program_forfeits(code, cause, monkeypatch):
    monkeypatch.setattr(remote, "GRACE", 0.1)
    monkeypatch.setattr(remote, "GRACE_AT_START", 0.1)
    assert run_arena("rabbit", [program(code), "greedy"], 4)["bots"][0]["forfeits"][cause] == 4


@pytest.mark.slow
def test_a_remote_bot_that_is_not_there_says_so(server):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        with pytest.raises(BotError, match="does not answer"):
            load_bot(f"http://127.0.0.1:{unheard.getsockname()[1]}").choose(EXAMPLES[0])
    with pytest.raises(BotError, match=r"answered 422.*there is no 'nobody'"):
        load_bot(f"{server}?bot=nobody").choose(EXAMPLES[0])
    with pytest.raises(BotError, match="cannot start"):
        load_bot("cmd:./no-such-program")


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("node"), reason="Node.js is not installed")
def test_the_node_examples_in_the_docs(server, tmp_path):
    client, bot = re.findall(
        r"```js\n(.*?)```", (ROOT / "docs/serving.md").read_text(encoding="utf-8"), re.DOTALL
    )
    (tmp_path / "client.mjs").write_text(client)
    (tmp_path / "bot.mjs").write_text(bot)
    assert re.search(
        r"Seat \d wins", subprocess.check_output(["node", tmp_path / "client.mjs", server], text=True)
    )
    entry = run_arena("rabbit", ["cmd:" + shlex.join(["node", str(tmp_path / "bot.mjs")]), "random"], 10)[
        "bots"
    ][0]
    assert (entry["first_foul"], entry["win_rate"]) == (None, 1)


def check_agreement(path, bot, batch):
    session = onnxruntime.InferenceSession(path)
    for rows in (1, 7, 64):
        for _ in range(15):
            batch.step(batch.random_actions())
        seen, masks = batch.observations[:rows], batch.masks[:rows]
        actions, chances, values = session.run(None, {"observation": seen, "action_mask": masks})
        assert np.array_equal(actions, bot.act(seen, masks, None))
        assert np.allclose(chances, bot.probabilities(seen, masks), atol=1e-4)
        assert not chances[masks == 0].any()
        assert np.allclose(values[:, 0], bot.values(seen), atol=1e-4)


@pytest.mark.slow_after_first
@pytest.mark.parametrize(
    ("name", "rules"), [("machbox", {"players": 3}), ("rabbit", {"random_obstacles": 4})]
)
def test_the_onnx_model_agrees_with_the_bot(rally, tmp_path, name, rules):
    assert rally("export", name, "ppo", *(f"--rule={key}={value}" for key, value in rules.items()))[0] == 0
    bot, legend = (
        load_bot("ppo", rally_env.variant(name, **rules)),
        json.loads((tmp_path / f"{name}.json").read_text()),
    )
    batch = rally_env.Batch(name, 64, observation=bot.observation, actions=bot.actions, **rules)
    check_agreement(tmp_path / f"{name}.onnx", bot, batch)
    assert tuple(legend["actions"]) == batch.action_names
    assert (
        legend["observation"][-1]["start"] + legend["observation"][-1]["size"] == batch.observations.shape[1]
    )
    assert "not a network" in rally("export", name, "greedy")[2]


@pytest.mark.slow_after_first
@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_every_activation_exports(tmp_path, activation):
    trained, batch = load_bot("machbox_v1_easy").network, rally_env.Batch("machbox", 64)
    bot = NeuralBot(
        Network(trained.hidden, activation, trained.policy, trained.value), Interface(batch.variant)
    )
    export_onnx(bot, batch.variant, tmp_path / "m.onnx")
    check_agreement(tmp_path / "m.onnx", bot, batch)
