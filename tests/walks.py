"""Going through one of the manual's walks as a reader would, but at a small size."""

import contextlib
import os
import re
import shutil
import subprocess

from tests.helpers import ROOT, free_port, running

OWN_GAME = ROOT / "docs/new-games.md"
WALKS = [*sorted((ROOT / "docs/walks").glob("*.md")), OWN_GAME, ROOT / "docs/pettingzoo.md"]
SMALLER = {
    r"--minutes \d+": "--steps 1e5",
    r"--games \d+": "--games 4",
    r"(--vary \w+=\d+,\d+),\d+": r"\1 --steps 2e3 --runs 2 --games 8 --rule length=10 --rule max_rounds=9",
}


def walk(page, folder, commands):
    """Returns the output. The folder `commands` has all that the page would install."""
    text, printed = page.read_text(encoding="utf-8"), []
    for pattern, small in {**SMALLER, r"\b8000\b": str(free_port())}.items():
        text = re.sub(pattern, small, text)
    options = {
        "env": os.environ | {"PATH": f"{commands}{os.pathsep}{os.environ['PATH']}", "no_proxy": "*"},
        "text": True,
    }
    shutil.copytree(ROOT / "configs", folder / "configs", dirs_exist_ok=True)
    with contextlib.ExitStack() as servers:
        for language, code in re.findall(r"```(sh|python)\n(.*?)```", text, re.DOTALL):
            if named := re.match(r"# (\w+\.py)(, continued)?\n", code):
                with (folder / named[1]).open("a" if named[2] else "w", encoding="utf-8") as file:
                    file.write(code)
            elif code.startswith("rally serve"):
                server = servers.enter_context(
                    running(code.split(), folder, stdout=subprocess.PIPE, **options)
                )
                printed.append(server.stdout.readline())
            elif not code.startswith("pip install"):
                shell = ["python", "-c", code] if language == "python" else ["sh", "-ec", code]
                done = subprocess.run(shell, cwd=folder, capture_output=True, **options)
                assert (done.returncode, bool(done.stdout)) == (0, True), f"{code}\n{done.stderr}"
                printed.append(done.stdout)
    return "".join(printed)


def check_walk(page, folder, commands):
    printed = walk(page, folder, commands)
    words = {
        "train": "Round 1, seat 0 (runs/first)",
        "benchmark": "{'error': 0, 'time': 0, 'illegal': 0}",
        "front-end": '"turn"',
        "pettingzoo": "ann sees 13 stones",
        "playtest": "What changes with hand_size=3",
        "new-games": "No fault found.",
    }
    assert words[page.stem] in printed
    assert '"error"' not in printed
