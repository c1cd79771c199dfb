"""No command destroys what it did not make, and none works for an output that it cannot write."""

import errno
import json
import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from rally_agents import load_bot, training
from rally_agents.arena import Recording, run_arena
from rally_agents.config import read_config
from rally_agents.export.javascript import package
from rally_agents.export.onnx import export_onnx
from rally_agents.training import resume
from rally_env import RallyError, Replay
from tests.helpers import DATA

TINY = "[ppo]\ngames = 32\nrollout = 16\n[report]\ngames = 4\nfinal_games = 4\n"


@pytest.fixture
def train(rally):
    Path("tiny.toml").write_text(TINY)
    return lambda *more: rally("train", "rabbit", "--config", "tiny.toml", "--steps", 500, *more)


def plant(*names):
    for file in map(Path, names):
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text("seed = 1 # mine")
    return lambda: all(Path(name).read_text() == "seed = 1 # mine" for name in names)


@pytest.mark.slow_after_first
@pytest.mark.parametrize("flag", ["--overwrite", "--resume"])
def test_a_folder_with_a_config_is_not_yet_a_run(train, flag):
    is_whole = plant("site/config.toml", "site/versions.json", "site/checkpoints/thesis.pt", "site/.a.tmp")
    assert train("--out", "site", flag)[0] == 2
    assert is_whole()


@pytest.mark.slow
def test_overwriting_a_run_spares_what_the_user_put_in_it(train):
    train("--out", "run", "--steps", 1000)
    is_whole = plant("run/notes", "run/.a.tmp", "run/checkpoints/best.safetensors", "run/tensorboard/notes")
    assert train("--out", "run", "--overwrite")[0] == 0
    assert is_whole()
    assert len(list(Path("run/checkpoints").iterdir())) == 2


def test_a_run_is_repeated_from_its_own_config_and_resumed_only_with_its_own_seed(train, rally):
    train("--out", "run", "--seed", 3)
    config = Path("run/config.toml").read_text()
    assert rally("train", "rabbit", "--config", "run/config.toml", "--out", "run", "--overwrite")[0] == 0
    assert Path("run/config.toml").read_text() == config
    for flags in (["--seed", 0], ["--set", "seed=0"]):
        assert "has another seed" in rally("train", "rabbit", "--out", "run", "--resume", *flags)[2]


def contents():
    return {file: file.read_bytes() for file in Path().rglob("*") if file.is_file() and file.suffix != ".pyc"}


@pytest.fixture
def inputs(rally, monkeypatch):
    """A folder with one of each kind of input. Returns a check that a command is refused, and harms none."""
    formats = DATA / "formats"
    shutil.copytree(formats / "run_1", "run")
    Path("run/checkpoints").mkdir(exist_ok=True)
    shutil.copy("run/bot.safetensors", "run/checkpoints/000000000001.safetensors")
    for name, stored in {
        "game.json": "rabbit_replay_1.json",
        "log.jsonl": "log_1.jsonl",
        "bot.onnx": "raw_bot_1.onnx",
        "bot.bin": "run_1/bot.safetensors",
    }.items():
        shutil.copy(formats / stored, name)
    Path("c.toml").write_text("seed = 1")
    Path("spared_helper.py").write_text("from tests.guests import First")
    Path("spared_bot.py").write_text("from spared_helper import First")
    Path("program.sh").write_text("exit")
    monkeypatch.setattr(sys, "path", sys.path.copy())

    def is_refused(command, cause="is an input"):
        before = contents()
        status, out, error = rally(*shlex.split(command))
        assert (status, out, error.count("\n")) == (2, "", 1)
        assert cause in error
        return contents() == before

    yield is_refused
    for module in ("spared_helper", "spared_bot"):
        sys.modules.pop(module, None)


ENDLESS = "--games 1e12"


@pytest.mark.parametrize(
    "command",
    [
        "review log.jsonl --line 1 --json log.jsonl",
        "review game.json --json run/../game.json",
        "review game.json --bot run --json run/bot.safetensors",
        "replay game.json --gif game.json",
        f"arena rabbit greedy greedy {ENDLESS} --config c.toml --json c.toml",
        f"arena rabbit a=bot.bin,temperature=1 greedy {ENDLESS} --json bot.bin",
        f"arena rabbit search,guide=run greedy {ENDLESS} --csv run/curve.csv",
        f"arena rabbit run/checkpoints/000000000001.safetensors greedy {ENDLESS} --html run/trainer.pt",
        f"arena rabbit spared_bot:First greedy {ENDLESS} --json spared_bot.py",
        f"arena rabbit spared_bot:First greedy {ENDLESS} --json spared_helper.py",
        f"arena rabbit 'cmd:sh program.sh' greedy {ENDLESS} --json program.sh",
        f"arena rabbit bot.bin --suite {ENDLESS} --json bot.bin",
        f"--import spared_bot.py arena rabbit greedy greedy {ENDLESS} --json spared_bot.py",
        f"ladder new.json add bot.bin greedy {ENDLESS} --json bot.bin",
        "play rabbit --against bot.bin --record bot.bin",
        "play rabbit --config c.toml --record c.toml",
        "train rabbit --start-from run --out run --overwrite",
        "exploit rabbit run --out run --overwrite",
        "exploit rabbit rival=run,temperature=1 --out run --overwrite",
    ],
)
def test_an_output_never_replaces_an_input(inputs, command):
    assert inputs(command)


@pytest.mark.skipif(os.name == "nt", reason="needs links")
@pytest.mark.parametrize("link", [Path.symlink_to, Path.hardlink_to])
def test_a_link_to_a_file_is_that_file(inputs, link):
    link(Path("alias"), "game.json")
    assert inputs("review game.json --json alias")
    assert inputs("review alias --json game.json")
    assert inputs(f"arena rabbit greedy greedy {ENDLESS} --json alias --csv game.json", "two outputs")
    link(Path("weights.json"), "bot.bin")
    assert inputs("export rabbit bot.bin --out weights.onnx")


@pytest.mark.parametrize(
    "command",
    [
        "arena rabbit greedy greedy --json a --log run/../a",
        "arena rabbit greedy greedy --json a --csv a/b",
        "arena rabbit greedy greedy --json a --record a",
        "arena rabbit greedy greedy --log a/deal-000003-bots-1-0.json --record a",
        "ladder new.json add greedy random --html ./new.json",
    ],
)
def test_no_two_outputs_are_one_file(inputs, command):
    assert inputs(f"{command} {ENDLESS}", "two outputs")


def test_a_report_does_not_replace_a_ladders_member(inputs, rally):
    rally("ladder", "l.json", "add", "bot.bin", "random", "--games", 2)
    before = contents()
    assert "bot.bin is an input" in rally("ladder", "l.json", "--csv", "bot.bin")[2]
    assert contents() == before


def test_a_report_may_lie_beside_inputs_and_replace_an_earlier_one(inputs, rally):
    command = "arena rabbit run greedy --games 2 --json run/report.json --record run"
    assert [rally(*command.split())[0] for _ in range(2)] == [0, 0]


def test_public_calls_spare_their_inputs_too(inputs):
    before, bot = contents(), load_bot("bot.onnx")
    with pytest.raises(RallyError, match="is an input"):
        export_onnx("bot.onnx", bot.trained_for, "bot.onnx")
    with pytest.raises(RallyError, match="is a bot file"):
        export_onnx(bot, bot.trained_for, "bot.onnx")
    with pytest.raises(RallyError, match="is an input"):
        training.train({"game": "rabbit", "start_from": "run"}, "run", overwrite=True)
    with pytest.raises(RallyError, match="in the way"):
        Replay.load("game.json").save_gif("game.json")
    assert contents() == before


@pytest.mark.slow_after_first
@pytest.mark.parametrize("flags", [["--out", "a.onnx"], ["--format", "js"]], ids=["onnx", "js"])
def test_an_export_that_fails_part_way_leaves_the_earlier_one(rally, monkeypatch, flags):
    monkeypatch.setattr(package, "rules_module", lambda engine: b"not compiled here")
    assert rally("export", "rabbit", "easy", *flags)[0] == 0
    before, replace = contents(), Path.replace

    def failing(source, destination):
        if destination.name in ("a.onnx", "weights.bin") and faults:
            raise faults.pop()
        return replace(source, destination)

    faults = [OSError(errno.ENOSPC, "No space left on device")]
    monkeypatch.setattr(Path, "replace", failing)
    assert "No space left" in rally("export", "rabbit", "ppo", "--rule", "risk=true", *flags)[2]
    assert contents() == before


def test_resuming_without_the_trainers_state_keeps_the_bot(train):
    train("--out", "run")
    Path("run/trainer.pt").unlink()
    trained = Path("run/bot.safetensors").read_bytes()
    assert "--start-from" in train("--out", "run", "--resume", "--steps", 2000)[2]
    assert Path("run/bot.safetensors").read_bytes() == trained


def test_a_bare_resume_takes_the_latest_run_and_the_configs_budget(train, rally):
    train(), train()
    shutil.rmtree("runs/rabbit-1")
    assert "rabbit-3" in train()[1]
    os.utime("runs/rabbit-2/trainer.pt", (2**32, 2**32))
    Path("more.toml").write_text("steps = 1024")
    shown = rally("train", "rabbit", "--resume", "--config", "more.toml")[1]
    done = int(shown.split("rabbit-2 after ")[1].split()[0].replace(",", ""))
    assert 1024 <= done < 1024 + 32 * 16, "it stops after the update that reaches the budget"


@pytest.mark.slow
def test_a_league_resumes_from_another_folder(train, rally, monkeypatch):
    train("--out", "rival")
    Path("tiny.toml").write_text(TINY + 'panel = ["rival"]\n[league]\nopponents = ["rival"]')
    train("--out", "a/run")
    monkeypatch.chdir("a")
    for steps in (1500, 3000):
        assert (
            "Win rate against rival"
            in rally("train", "rabbit", "--out", "run", "--resume", "--steps", steps)[1]
        )


@pytest.mark.slow
def test_a_run_resumes_without_the_device_that_it_began_on(train):
    train("--out", "run")
    (config := Path("run/config.toml")).write_text(
        config.read_text().replace('device = "auto"', 'device = "cuda:99"')
    )
    with pytest.warns(UserWarning, match="cuda:99"):
        resume("run", steps=1000, quiet=True)
    assert train("--out", "run", "--resume", "--steps", 2000, "--device", "cpu")[0] == 0
    assert read_config(config).device == "cpu"


@pytest.mark.slow_after_first
@pytest.mark.parametrize(
    ("mine", "more"), [("rabbit.json", []), ("rabbit.onnx", []), ("a.json", ["--out", "a.onnx"])]
)
def test_an_export_replaces_only_its_own_files(rally, mine, more):
    is_whole = plant(mine)
    assert f"{mine} is in the way" in rally("export", "rabbit", *more)[2]
    assert is_whole()
    assert [file.name for file in Path().iterdir()] == [mine]
    Path(mine).unlink()
    assert [rally("export", "rabbit", *more)[0] for _ in range(2)] == [0, 0]


def test_recording_replaces_only_replays(tmp_path):
    for _ in range(2):
        kept = run_arena("rabbit", ["greedy"] * 2, 2, record=Recording(tmp_path))["replays"]
    is_whole = plant(kept[0])
    with pytest.raises(RallyError, match="in the way"):
        run_arena("rabbit", ["greedy"] * 2, 2, record=tmp_path)
    assert is_whole()


@pytest.mark.parametrize(
    "command",
    [
        "arena rabbit greedy greedy --games 1e12 --json file/a",
        "arena rabbit greedy greedy --games 1e12 --record file",
        "arena rabbit greedy greedy --games 1e12 --json a --csv ./a",
        "train rabbit --minutes 1e6 --out file/run",
        "play rabbit --record file/a",
        "export rabbit --out file/a.onnx",
        "replay game.json --gif file/a.gif",
    ],
)
def test_an_output_that_cannot_be_written_is_refused_before_the_work(rally, command):
    plant("file")
    shutil.copy(DATA / "formats/rabbit_replay_1.json", "game.json")
    status, out, error = rally(*command.split())
    assert (status, out, error.count("\n")) == (2, "", 1)


def test_other_peoples_words_reach_the_terminal_as_text(rally):
    noise = "\x1b[2J\x1b]0;hello\x07\x9b"
    Path("loud.py").write_text(
        f"class Loud:\n    def choose(self, position):\n        raise OSError({noise!r})"
    )
    replay = json.loads((DATA / "formats/rabbit_replay_1.json").read_text())
    Path("game.json").write_text(json.dumps(replay | {"players": [noise, noise]}))
    for command in (
        "arena rabbit loud:Loud greedy --games 2",
        "play rabbit --against loud:Loud --seat 1",
        "replay game.json",
    ):
        shown = "".join(rally(*command.split())[1:])
        assert r"\x1b[2J" in shown
        assert not set(shown) & set("\x1b\x07\x9b")


@pytest.mark.slow
def test_a_console_that_lacks_a_character_does_not_crash(tmp_path):
    replay = Replay.load(DATA / "formats/rabbit_replay_1.json")
    replay.model_copy(update={"players": ["é·", "b"]}).save(tmp_path / "game.json")
    command = [sys.executable, "-m", "rally_agents", "replay", tmp_path / "game.json"]
    assert rb"\xe9\xb7" in subprocess.check_output(command, env=os.environ | {"PYTHONIOENCODING": "cp932"})


@pytest.mark.parametrize(
    "command",
    [
        f"arena rabbit greedy greedy {ENDLESS} --json log.jsonl",
        f"arena rabbit greedy greedy {ENDLESS} --csv game.json",
        f"arena rabbit greedy greedy {ENDLESS} --html bot.bin",
        f"arena rabbit greedy greedy {ENDLESS} --csv run/curve.csv",
        f"ladder new.json add greedy random {ENDLESS} --json run/versions.json",
        "review game.json --json log.jsonl",
        "replay game.json --gif bot.onnx",
        "play rabbit --record log.jsonl",
    ],
)
def test_no_output_replaces_games_or_results_of_another_kind(inputs, command):
    assert inputs(command, "is in the way: it holds")


@pytest.mark.slow
@pytest.mark.skipif(os.name == "nt", reason="needs /dev/stdout")
@pytest.mark.parametrize(
    "command",
    [
        "arena rabbit loud.py:Loud greedy --games 2 --log /dev/stdout",
        "collect rabbit loud.py:Loud --games 1 --format chat --out /dev/stdout",
    ],
)
def test_a_bot_that_prints_stays_out_of_an_output_on_standard_output(tmp_path, command):
    (tmp_path / "loud.py").write_text(
        "print('loaded')\nclass Loud:\n"
        "    def choose(self, position):\n        return print('chose') or 'call'"
    )
    line = [sys.executable, "-m", "rally_agents", *command.split(), "--rule=max_rounds=2"]
    ended = subprocess.run(line, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert len(list(map(json.loads, ended.stdout.splitlines()))) >= 2
    assert {"loaded", "chose"} <= set(ended.stderr.split())
