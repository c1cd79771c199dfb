"""The package as a stranger gets it: in a fresh environment, outside the checkout."""

import json
import os
import re
import shutil
import subprocess
import sys
import venv

import httpx
import pytest

from tests.helpers import ROOT, running
from tests.walks import WALKS, check_walk

pytestmark = [pytest.mark.slow, pytest.mark.skipif(os.name == "nt", reason="uses POSIX paths")]

BASE = """
import importlib.util, gymnasium, pettingzoo, rally_agents, rally_env
assert "site-packages" in rally_env.__file__ and not importlib.util.find_spec("torch")
for game in (version.replace("_", "-") for version in rally_env.game_ids()):
    pettingzoo.make("aec", f"rally/{game}").reset(seed=0)
    gymnasium.make(f"rally/{game.capitalize()}", opponents=["ppo", "search"], seat=1).reset(seed=0)
"""


class Home:
    def __init__(self, folder):
        self.folder = folder
        venv.create(folder / "venv", with_pip=True)

    def run(self, program, *arguments, status=0):
        command = [str(word) for word in (self.folder / "venv/bin" / program, *arguments)]
        done = subprocess.run(command, cwd=self.folder, capture_output=True, text=True)
        assert done.returncode == status, done.stderr[-3000:]
        return done

    def install(self, requirement):
        self.run("pip", "install", "--no-compile", "-c", ROOT / "constraints.txt", requirement)


def wheel_in(folder):
    subprocess.run([sys.executable, "-m", "pip", "wheel", "-q", "--no-deps", "-w", folder, ROOT], check=True)
    return next(folder.glob("*.whl")).as_uri()


def test_a_stranger_installs_it_and_takes_the_walks(tmp_path):
    home, wheel = Home(tmp_path), wheel_in(tmp_path)
    home.install(f"rally-env @ {wheel}")
    home.run("python", "-c", BASE)
    home.run("rally", "arena", "machbox", "ppo", "greedy", "--games", 50, "--workers", 2, "--json", "r.json")
    assert json.loads((tmp_path / "r.json").read_text())["bots"][0]["win_rate"] > 0.8
    for extra, command in {
        "train": ["train", "rabbit"],
        "serve": ["serve"],
        "export": ["export", "rabbit"],
    }.items():
        (line,) = home.run("rally", *command, status=2).stderr.splitlines()
        assert f"[{extra}]" in line

    assert "[js]" in home.run("rally", "export", "rabbit", "--format", "js", status=2).stderr

    for page in WALKS:
        extras = re.search(r'pip install "?\.([][,\w]*)', page.read_text(encoding="utf-8"))[1]
        home.install(f"rally-env{extras} @ {wheel}")
        check_walk(page, tmp_path, tmp_path / "venv/bin")
    serve = [tmp_path / "venv/bin/rally", "serve", "--port", 0]
    with running(serve, tmp_path, stdout=subprocess.PIPE, text=True) as server:
        url = server.stdout.readline().split()[2]
        assert all(
            httpx.get(url + path, trust_env=False).is_success for path in ("", "page/rabbit/lake.js", "docs")
        )


@pytest.mark.skipif(not (shutil.which("git") and (ROOT / ".git").exists()), reason="needs a git checkout")
def test_a_git_url_installs_with_the_shipped_weights(tmp_path):
    home = Home(tmp_path)
    home.install(f"git+{ROOT.as_uri()}")
    home.run("rally", "arena", "rabbit", "ppo", "random", "--games", 20, "--json", "r.json")
    assert json.loads((tmp_path / "r.json").read_text())["bots"][0]["win_rate"] > 0.8
