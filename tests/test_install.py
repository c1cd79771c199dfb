"""The package as a stranger gets it: in a fresh environment, outside the checkout."""

import json
import os
import re
import shutil
import subprocess
import sys
import venv
import zipfile

import httpx
import pytest

from tests.helpers import ROOT, running
from tests.walks import WALKS, check_walk

pytestmark = [pytest.mark.slow, pytest.mark.skipif(os.name == "nt", reason="uses POSIX paths")]
needs_git = pytest.mark.skipif(not (shutil.which("git") and (ROOT / ".git").exists()), reason="needs git")

BASE = """
import importlib.util, gymnasium, pettingzoo, rally_agents, rally_env
assert "site-packages" in rally_env.__file__ and not importlib.util.find_spec("torch")
for game in (version.replace("_", "-") for version in rally_env.game_ids()):
    pettingzoo.make("aec", f"rally/{game}").reset(seed=0)
    gymnasium.make(f"rally/{game.capitalize()}", opponents=["ppo", "search"], seat=1).reset(seed=0)
"""


class Home:
    """A virtual environment, and the folder in which its commands run."""

    def __init__(self, folder):
        self.folder, self.commands = folder, folder / "venv/bin"
        venv.create(folder / "venv", with_pip=True)

    def run(self, program, *arguments, status=0, typed=""):
        command = [str(word) for word in (self.commands / program, *arguments)]
        done = subprocess.run(command, cwd=self.folder, input=typed, capture_output=True, text=True)
        assert done.returncode == status, done.stderr[-3000:]
        return done

    def rally(self, line, **options):
        return self.run("rally", *line.split(), **options)

    def install(self, requirement):
        self.run("pip", "install", "--no-compile", "-c", ROOT / "constraints.txt", requirement)

    def read(self, name):
        return json.loads((self.folder / name).read_text(encoding="utf-8"))


@pytest.fixture(autouse=True)
def _no_checkout_on_the_path(monkeypatch):
    monkeypatch.delenv("PYTHONPATH", raising=False)


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    subprocess.run([sys.executable, "-m", "pip", "wheel", "-q", "--no-deps", "-w", folder, ROOT], check=True)
    return next(folder.glob("*.whl"))


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    """The tests share one, since torch takes minutes to install. Only the first needs it to be empty."""
    return Home(tmp_path_factory.mktemp("home"))


def test_the_wheel_has_every_file_of_both_packages(wheel):
    """The build leaves out whatever .gitignore matches, which could be weights, a page or a card."""
    ours = {
        file.relative_to(package.parent).as_posix()
        for package in (ROOT / "rally_env", ROOT / "agents/rally_agents")
        for file in package.rglob("[!.]*")
        if file.is_file() and "__pycache__" not in file.parts
    }
    with zipfile.ZipFile(wheel) as archive:
        assert {name for name in archive.namelist() if ".dist-info/" not in name} == ours


def test_without_extras_it_plays_and_names_the_extra_that_a_command_needs(home, wheel):
    home.install(f"rally-env @ {wheel.as_uri()}")
    home.run("python", "-c", BASE)
    home.rally("arena machbox ppo greedy --games 50 --workers 2 --json base.json")
    assert home.read("base.json")["bots"][0]["win_rate"] > 0.8
    for extra, command in {"train": "train rabbit", "serve": "serve", "export": "export rabbit"}.items():
        (line,) = home.rally(command, status=2).stderr.splitlines()
        assert f"[{extra}]" in line
    assert "[js]" in home.rally("export rabbit --format js", status=2).stderr


def test_a_stranger_takes_the_walks(home, wheel):
    for page in WALKS:
        extras = re.search(r'pip install "?\.([][,\w]*)', page.read_text(encoding="utf-8"))[1]
        home.install(f"rally-env{extras} @ {wheel.as_uri()}")
        check_walk(page, home.folder, home.commands)
    serve = [home.commands / "rally", "serve", "--port", 0]
    with running(serve, home.folder, stdout=subprocess.PIPE, text=True) as server:
        url = server.stdout.readline().split()[2]
        assert all(
            httpx.get(url + path, trust_env=False).is_success for path in ("", "page/rabbit/lake.js", "docs")
        )


@pytest.mark.parametrize("source", ["wheel", pytest.param("git", marks=needs_git)])
def test_it_trains_plays_and_exports(home, wheel, source):
    home.install(f"rally-env[train,export,js] @ {wheel.as_uri()}")
    if source == "git":  # the extras stay, since an older pip takes none before a git+file URL
        home.run("pip", "uninstall", "--yes", "rally-env")
        home.install(f"git+{ROOT.as_uri()}")
    train_play_and_export(home, source)


def train_play_and_export(home, out):
    run = f"{out}/run"
    home.rally(f"train rabbit --steps 2e5 --set ppo.games=128 --out {run}")
    home.rally(f"arena rabbit {run} ppo random --games 100 --seed 1 --json {out}/match.json")
    trained, shipped, _ = (row[2] for row in home.read(f"{out}/match.json")["pairwise"])
    assert min(trained["rate"], shipped["rate"]) > 0.8
    home.rally(f"play rabbit --against {run} --seed 1 --record {out}/game.json", typed="call\nquit\n")
    assert len(home.read(f"{out}/game.json")["moves"]) > 1
    for kind, name in {"onnx": "bot.onnx", "js": "package", "web": "site"}.items():
        home.rally(f"export rabbit {run} --format {kind} --out {out}/{name}")
    for name in ("bot.onnx", "package/rules.wasm", "site/index.html"):
        assert (home.folder / out / name).stat().st_size
