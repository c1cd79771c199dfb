import shutil
import subprocess
import sys

import pytest

from rally_agents import load_bot
from rally_agents.serving.messages import EXAMPLES
from tests.helpers import ROOT

pytestmark = [pytest.mark.slow, pytest.mark.skipif(not shutil.which("cc"), reason="needs a C compiler")]


def test_the_c_example_prints_the_bots_move_or_says_why_there_is_none(tmp_path):
    flags = "-std=c11", "-Wall", "-Wextra", "-Werror"
    subprocess.run(
        ["cc", *flags, "-o", program := tmp_path / "ask_bot", ROOT / "examples/ask_bot.c"], check=True
    )

    def ask(*command):
        return subprocess.run([program, *command], capture_output=True, text=True, timeout=300)

    rally_bot = sys.executable, "-m", "rally_agents", "bot"
    moved = ask(*rally_bot, "medium")
    assert (moved.returncode, moved.stdout) == (0, load_bot("medium").choose(EXAMPLES[0]) + "\n")
    for failed, cause in (
        (ask(*rally_bot, "solver"), "there is no 'solver'"),
        (ask("./nothing"), "has stopped"),
    ):
        assert (failed.returncode, failed.stdout, cause in failed.stderr) == (1, "", True)
