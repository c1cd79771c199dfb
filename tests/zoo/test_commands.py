"""The whole way, from a user's file to a rated bot in the user's own loop."""

import json
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest

from rally_agents import BotError, collect, load_bot, load_game, read_dataset
from rally_agents.arena import run_arena
from rally_agents.config import Config
from rally_env import RallyError
from tests.helpers import DATA, ROOT, python, untimed, write_files
from tests.zoo.games import Doors, Guess, Harvest, Nim, totals

NIM = "mine.py:Nim"
BRIEF = "--steps", 5000, "--set", "report.games=8", "--set", "report.final_games=8"


@pytest.fixture
def mine(users_folder):
    shutil.copy(ROOT / "tests/zoo/games.py", "mine.py")


def succeeds(rally, *words):
    status, out, err = rally(*words)
    assert status == 0, err
    return out


class Perfect:
    def choose(self, position):
        return str(np.argmax(position["observation"][:11]) % 4 or 1)


def test_a_bot_that_chooses_from_views_plays_in_the_arena_and_in_a_loop(users_folder):
    report = run_arena(Nim, [Perfect(), "random"], 40)
    assert (report["game"], report["measure"]) == ("tests.zoo.games:Nim", "place")
    assert report["bots"][0]["win_rate"] > 0.7
    write_files({"perfect.py": "from tests.zoo.test_commands import Perfect"})
    assert totals(Nim(names=(7, ("a", 1))), [load_bot("perfect.py:Perfect"), load_bot("random")]) == [1, -1]


class Always:
    def __init__(self, action):
        self.action = action

    def act(self, observations, masks, seeds):
        return np.full(len(masks), self.action)

    choose = act


def test_rewards_beyond_those_of_random_play_are_reported_as_they_are():
    class Looking(Always):
        def act(self, observations, masks, seeds):
            return observations.argmax(axis=1)

    variant = load_game(Guess, moves=200)
    bot = run_arena(variant, [Looking(0), "random"], 4)["bots"][0]
    assert variant.reward_range.most < bot["mean_reward"] == 100 <= bot["reward_high"]


def test_a_game_that_ignores_its_seed_is_played_but_never_played_again(tmp_path):
    report = run_arena(Guess, [Always(0), "random"], 40, log=tmp_path / "log", chance="own")
    assert (report["games"], report["openings"]) == (40, 0)
    for call in (
        lambda: run_arena(Guess, [Always(0), "random"], 60, log=tmp_path / "log", resume=True, chance="own"),
        lambda: collect(Guess, ["random"], 4, tmp_path / "data", chance="own"),
    ):
        with pytest.raises(RallyError, match="draw all of its chance from the seed"):
            call()


def test_a_logged_match_resumes(tmp_path):
    run_arena(Doors, ["random"] * 3, 12, log=tmp_path / "log")
    resumed = run_arena(Doors, ["random"] * 3, 24, log=tmp_path / "log", resume=True)
    assert untimed(resumed) == untimed(run_arena(Doors, ["random"] * 3, 24))


@pytest.mark.parametrize("chance", ["seed", "global"])
def test_a_dataset_has_the_reward_of_each_decision(tmp_path, chance):
    import minari

    assert collect(Guess, ["random"], 10, tmp_path / "data", chance=chance) == 60
    for episode in minari.MinariDataset(tmp_path / "data/data"):
        assert episode.rewards.tolist() == (episode.observations[:-1].argmax(1) == episode.actions).tolist()
    assert len(read_dataset(tmp_path / "data", Guess).actions) == 60


@pytest.mark.parametrize(
    "words",
    [
        ("arena", NIM, "search", "random"),
        ("arena", NIM, "random", "random", "--record", "replays"),
        ("arena", NIM, "random", "random", "--judge", "random"),
        ("export", NIM, "random", "--format", "js"),
        ("export", NIM, "random", "--format", "web"),
        ("collect", NIM, "random", "--format", "chat", "--out", "chats.jsonl"),
        ("play", NIM),
    ],
    ids=" ".join,
)
def test_what_needs_the_state_is_refused_with_the_reason(mine, rally, words):
    status, _, err = rally(*words)
    assert (status, "mine.py:Nim is a PettingZoo environment" in err, err.count("\n")) == (2, True, 1), err
    assert [file.name for file in Path().iterdir()] == ["mine.py"]


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("yours.py:env", "there is no file yours.py"),
        ("mine.py:Nimm", "Nimm should be a function or a class that makes an environment"),
        ("mine.py", "name its maker, as in mine.py:env"),
        ("mine.py:STONES", "STONES should be a function or a class"),
        ("no_such.game:env", "No module named 'no_such'"),
    ],
)
def test_a_wrong_name_is_explained(mine, rally, name, cause):
    status, _, err = rally("arena", name, "random", "random")
    assert (status, cause in err) == (2, True), err


def test_the_defaults_suit_a_slow_game_unless_they_are_set():
    from rally_agents.training.planning import plan_run

    given = Config.read({"game": Harvest, "rules": {"moves": 0}}).with_settings(["ppo.minibatch=64"])
    config = plan_run(given).config
    assert (config.ppo.games, config.ppo.minibatch, config.ppo.gamma, config.report.games) == (
        128,
        64,
        0.98,
        8,
    )


def test_a_stored_bot_file_plays_without_its_game():
    bot, env = load_bot(DATA / "formats/pettingzoo_bot_2.safetensors"), Nim(space="nested")
    assert [totals(env, [bot, load_bot("random", seed=seed)]) for seed in range(5)] == [[1, -1]] * 5


@pytest.mark.slow
def test_the_whole_way(mine, rally, monkeypatch, tmp_path):
    import onnxruntime

    game = NIM, "--rule", "space=nested", "--rule", "stake=50"
    assert "Saved runs/mine-1" in succeeds(rally, "train", *game, *BRIEF, "--set", "league.past=1")
    assert "Resuming runs/mine-1" in succeeds(rally, "train", f"./{NIM}", "--resume", "--steps", 60_000)
    succeeds(rally, "train", *game, *BRIEF, "--seeds", "1,2", "--out", "group")
    succeeds(
        rally, "arena", *game, "runs/mine-1", "random", "--games", 40, "--json", "a.json", "--workers", 2
    )
    assert json.loads(Path("a.json").read_text())["bots"][0]["win_rate"] > 0.7
    assert "runs/mine-1" in succeeds(rally, "ladder", "l.json", "add", "runs/mine-1", "random", "--games", 8)
    assert "lower bound" in succeeds(rally, "exploit", *game, "runs/mine-1", *BRIEF)
    succeeds(rally, "collect", *game, "runs/mine-1", "--games", 20, "--out", "data")
    succeeds(rally, "train", *game, *BRIEF, "--set", "imitation.dataset=data", "--start-from", "runs/mine-1")
    succeeds(rally, "export", *game, "runs/mine-1")

    decisions, model = read_dataset("data"), onnxruntime.InferenceSession("mine.onnx")
    inputs = dict(zip((each.name for each in model.get_inputs()), decisions[:2], strict=False))
    assert model.run(["action"], inputs)[0].tolist() == decisions.actions.tolist()

    (elsewhere := tmp_path / "elsewhere").mkdir()
    code = f"""
import sys
from rally_agents import load_bot
from tests.zoo.games import Nim, totals
bots = [load_bot({str(tmp_path / "runs/mine-1")!r}), load_bot("random")]
lead = sum(totals(Nim(space="nested"), bots)[0] for _ in range(50))
print(lead > 20, "torch" in sys.modules, "mine" in sys.modules)
"""
    assert python(code, elsewhere, PYTHONPATH=":".join([str(ROOT), *sys.path])) == "True False False"
    monkeypatch.chdir(elsewhere)
    assert "../group" in succeeds(rally, "compare", "../group", "--games", 8)


@pytest.mark.slow
def test_another_persons_run_or_ladder_runs_no_code_until_it_is_named(mine, rally, monkeypatch, tmp_path):
    from rally_env.core import registry

    succeeds(rally, "train", NIM, *BRIEF, "--out", "run")
    succeeds(rally, "ladder", "l.json", "add", "run", "random", "--games", 8)
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "another"))
    monkeypatch.setattr(registry, "_unlisted", {})
    for words in (("compare", "run"), ("ladder", "l.json"), ("ladder", "new.json", "add", "run")):
        status, _, err = rally(*words)
        assert (status, f"rally --import {NIM}" in err) == (2, True), err
    succeeds(rally, "--import", NIM, "ladder", "l.json")


CRASHING = """
import multiprocessing, pathlib
from mine import Harvest

class Crashing(Harvest):
    def play(self, agent, action):
        if pathlib.Path("run/checkpoints").exists() and {where} and not pathlib.Path("mended").exists():
            return {{}}["turnip"]
        super().play(agent, action)
"""


@pytest.mark.slow
@pytest.mark.parametrize(("threads", "where"), [(1, "True"), (2, "multiprocessing.parent_process()")])
def test_an_exception_is_shown_with_its_own_traceback_and_the_run_goes_on(mine, rally, threads, where):
    write_files({"crashing.py": CRASHING.format(where=where)})
    words = "train", "crashing.py:Crashing", "--out", "run", "--steps", 30_000, "--threads", threads
    status, _, err = rally(*words, "--set", "report.steps=8000", *BRIEF[2:])
    assert status == 2
    assert 'crashing.py", line 8, in play\n    return {}["turnip"]' in err
    assert err.endswith("rally: crashing.py:Crashing raised KeyError: 'turnip'\n")
    assert "rally_agents" not in err
    Path("mended").touch()
    assert "Saved run after" in succeeds(rally, *words, "--resume")


@pytest.mark.slow
def test_a_network_is_refused_at_another_game(tmp_path):
    from rally_agents.training import train

    class Other(Nim):
        pass

    train({"game": Nim, "steps": 1, "report": {"games": 2}}, tmp_path, quiet=True)
    bot = load_bot(tmp_path)
    for call in (
        lambda: totals(Other(), [bot] * 2),
        lambda: totals(Nim(space="discrete", mask="none"), [load_bot("ppo")] * 2),
        lambda: run_arena(Harvest, [bot] * 3),
        lambda: run_arena("machbox", [bot] * 2),
        lambda: run_arena(load_game(Nim, space="image"), [bot] * 2),
    ):
        with pytest.raises(BotError, match=r"plays|was trained for"):
            call()
