"""A game from outside the package gets every interface. Each test's game lives in a process of its own,
since a registration lasts."""

import json
import shutil
import subprocess
import sys

import pytest

from tests.helpers import ROOT, python

KUHN = (ROOT / "examples/kuhn_poker.py").read_text()


@pytest.fixture
def folder(tmp_path):
    shutil.copy(ROOT / "examples/kuhn_poker.py", tmp_path)
    return tmp_path


def command(folder, *words, stdin=None):
    words = [sys.executable, "-m", "rally_agents", *map(str, words)]
    done = subprocess.run(words, cwd=folder, input=stdin, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.slow
def test_it_passes_the_checkers_and_gets_replays_and_a_server(folder):
    code = """
import gymnasium, pettingzoo, rally_agents, rally_env, kuhn_poker
from fastapi.testclient import TestClient
from gymnasium.utils.env_checker import check_env
from pettingzoo.test import api_test
from rally_agents.serving.app import create_app
from rally_env.adapters.aec import RallyEnv

rally_env.check_game("kuhn")
has_registry = hasattr(pettingzoo, "make")
api_test(pettingzoo.make("aec", "rally/kuhn-v0") if has_registry else RallyEnv(game="kuhn"))
check_env(gymnasium.make("rally/Kuhn-v0").unwrapped)
envs = gymnasium.make_vec("rally/Kuhn-v0", 8)
envs.reset(seed=0)
assert envs.step([1] * 8)[2].all()
game = rally_env.new_game("kuhn")
game.play("bet")
rally_env.Replay.of(game).save("game.json")
assert list(rally_env.Replay.load("game.json").narrate())[1] == "  plays bet"
http = TestClient(create_app())
for position in (game.position(), game.position(1)):
    answer = http.post("/v1/move", json={"bot": "random", "position": position}).json()
    assert answer["turn"] in (["pass"], ["bet"]), answer
"""
    python(code, folder)


def test_the_defaults_show_a_seat_nothing_hidden_and_refuse_what_is_no_position(folder):
    code = """
import pytest, rally_env, kuhn_poker

def hand(*cards, **state):
    return {"game": "kuhn", "state": {"status": 0, "cards": cards, "actions": [0, 0, 0], **state}}

one, other = (rally_env.from_position(hand(0, card), seed=card) for card in (1, 2))
assert (one.position(0), one.render(0)) == (other.position(0), other.render(0))
assert rally_env.read_view(one.position()).position() == other.position(0)
assert one.position(1) != other.position(1)
for position, cause in [
    (hand(0, 99), "out of bounds"),
    (hand(0, 999), "state.cards.1.: should be a int8"),
    (hand(0), "a list of 2"),
    (hand(0, 1, pot=3), "exactly the keys"),
    ({**hand(0, 1), "to_move": 2}, "to_move"),
    (one.position(0), "state: is required"),
]:
    with pytest.raises(rally_env.InvalidPosition, match=cause):
        rally_env.from_position(position)
"""
    python(code, folder)


RELATIVE = """
def renumber(state, indices):
    indices[PASS], indices[BET] = {}


from rally_env.authoring import Encodings, Layout, Relative

KUHN = rally_env.register_game(
    encodings=Encodings(relative=Relative(Layout(((SEEN, 1),)), ("bet", "spare", "pass"), observe, renumber)),
    name="""


def with_relative(folder, indices):
    source = KUHN.replace("KUHN = rally_env.register_game(\n    ", RELATIVE.format(indices))
    (folder / "kuhn_poker.py").write_text(source)


@pytest.mark.slow
def test_with_a_relative_encoding_it_trains_on_that(folder):
    with_relative(folder, "2, 0")
    code = """
import json, rally_env, kuhn_poker
from rally_agents import load_bot
from rally_agents.export.onnx import export_onnx
from rally_agents.training import train

rally_env.check_game("kuhn", observation="relative")
config = {"game": "kuhn", "steps": 2000, "ranks": 2, "ppo": {"games": 32}, "report": {"games": 4}}
assert train(config, "run", quiet=True).config.actions == "relative"
bot = load_bot("run")
assert (bot.observation, bot.actions) == ("relative", "relative")
game = rally_env.new_game("kuhn")
assert bot.choose(game.position(0)) in ("pass", "bet")
legend = json.loads(export_onnx(bot, game.variant, "a.onnx").read_text())
assert legend["actions"] == ["bet", "spare", "pass"], legend
"""
    python(code, folder)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("indices", "cause"),
    [
        ("1, 1", "the same index"),
        ("0, 3", "not among the relative"),
        ("state.cards[1] % 2, 2", "only what the mover knows"),
    ],
)
def test_a_faulty_relative_encoding_is_found(folder, indices, cause):
    with_relative(folder, indices)
    code = f"""
import pytest, rally_env, kuhn_poker
with pytest.raises(rally_env.InvalidGame, match="{cause}"):
    rally_env.check_game("kuhn")
"""
    python(code, folder)


@pytest.mark.slow
def test_the_commands_take_it_and_worker_processes_find_it(folder):
    kuhn = "--import", "kuhn_poker.py"
    assert "against random" in command(folder, *kuhn, "train", "kuhn", "--steps", 4e4, "--out", "run")
    for workers in (1, 2):
        match = "arena", "kuhn", "run", "random", "--workers", workers, "--json", f"{workers}.json"
        command(folder, *kuhn, *match)
    one, two = (json.loads((folder / f"{workers}.json").read_text()) for workers in (1, 2))
    assert (one["game"], one["bots"]) == ("kuhn_v0", two["bots"])


@pytest.mark.slow
def test_workers_get_a_game_that_the_main_script_defines(tmp_path):
    match = (
        "from rally_agents.arena import run_arena\nprint(run_arena(KUHN, ['random'] * 2, workers=2)['games'])"
    )
    assert python(KUHN.partition("# That is the whole game")[0] + match, tmp_path) == "1000"


def install(folder):
    (info := folder / "kuhn-1.0.dist-info").mkdir()
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: kuhn\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text("[rally_env.games]\nkuhn_v0 = kuhn_poker\n")


def test_an_entry_point_makes_it_known_without_importing_it(folder):
    install(folder)
    code = (
        "import sys, rally_env as r; print('kuhn_poker' in sys.modules, r.new_game('kuhn').legal_actions())"
    )
    assert python(code, folder) == "False ['pass', 'bet']"


@pytest.mark.slow
def test_its_own_file_may_register_it_again_but_another_may_not(folder):
    shutil.copy(folder / "kuhn_poker.py", folder / "other.py")
    code = """
import importlib, runpy, pytest, rally_env, kuhn_poker

runpy.run_path("kuhn_poker.py")
newest = importlib.reload(kuhn_poker).KUHN
with pytest.raises(rally_env.InvalidGame, match="kuhn_v0 is taken by .*kuhn_poker.py"):
    import other
assert rally_env.variant("kuhn").engine is newest
"""
    python(code, folder)


@pytest.mark.slow
def test_a_pickle_holds_the_game_that_was_played_and_not_an_installed_one_of_its_name(folder):
    install(folder)
    (folder / "other.py").write_text(KUHN.replace('["pass", "bet"]', '["check", "raise"]'))
    python("import pickle, other; open('game', 'wb').write(pickle.dumps(other.KUHN.variant({})))", folder)
    code = "import pickle; print(*pickle.load(open('game', 'rb')).action_names)"
    assert python(code, folder) == "check raise"


@pytest.mark.slow
def test_an_edit_to_its_rules_is_not_hidden_by_the_cache(folder):
    code = (
        "import kuhn_poker, rally_env; b = rally_env.Batch('kuhn', 1); b.step([1]); print(b.step([0])[0][0])"
    )
    assert python(code, folder, PYTHONDONTWRITEBYTECODE=1) == "[ 0.5 -0.5]"
    (folder / "kuhn_poker.py").write_text(KUHN.replace("theirs / 2 if", "theirs / 4 if"))
    assert python(code, folder, PYTHONDONTWRITEBYTECODE=1) == "[ 0.25 -0.5 ]"


@pytest.mark.parametrize(
    ("right", "wrong", "complaint"),
    [
        (
            "    state.actions[:] = PASS\n",
            "    state.cards[0] = state.actions[0]\n",
            "does `deal` set every field",
        ),
        ("seen.seat = 1, seat", "seen.seat = 1, 2 * seat", "own[0].seat is 2, outside 0 to 1"),
        ("seen.seat = 1, seat", "seen.seat = 1, state.rng & 1", "must not be shown the random stream"),
        ("mask[BET] = True", "mask[BET] = state.turn == 0", "must have a legal action"),
        ("theirs / 2 if", "theirs * 2 if", "rewards must run from -1 to 1"),
    ],
)
@pytest.mark.slow
def test_check_game_names_a_broken_invariant(tmp_path, right, wrong, complaint):
    assert right in KUHN
    (tmp_path / "broken.py").write_text(KUHN.replace(right, wrong))
    code = "import broken, pytest, rally_env as r\n"
    code += "print(pytest.raises(r.InvalidGame, r.check_game, 'kuhn').value)"
    assert complaint in python(code, tmp_path)


@pytest.mark.slow
def test_the_examples_exploitability_is_openspiels(folder):
    code = """
import numpy as np, pyspiel, pytest, kuhn_poker
from open_spiel.python import policy
from open_spiel.python.algorithms import exploitability, expected_game_score

game = pyspiel.load_game("kuhn_poker")
table = policy.TabularPolicy(game)

def ours(hand):
    card = hand.position()["state"]["cards"][hand.to_move]
    return table.policy_for_key(str(card) + "".join(move[0] for move in hand.moves))

for seed in range(3):
    table.action_probability_array[:] = np.random.default_rng(seed).dirichlet([1, 1], 12)
    assert kuhn_poker.exploitability(ours) == pytest.approx(exploitability.exploitability(game, table))
    value = expected_game_score.policy_value(game.new_initial_state(), [table] * 2)[0]
    assert kuhn_poker.value(ours) == pytest.approx(value)
"""
    python(code, folder)
