"""Going through one of the manual's walks as a reader would, but at a small size."""

import contextlib
import os
import re
import subprocess

from tests.helpers import ROOT, free_port, running

WALKS = sorted((ROOT / "docs/walks").glob("*.md"))
SMALLER = {r"--minutes \d+": "--steps 1e5", r"--games \d+": "--games 4"}


def walk(page, folder, commands):
    """Returns the output. The folder `commands` has all that the page would install."""
    text, printed = page.read_text(encoding="utf-8"), []
    for pattern, small in {**SMALLER, r"\b8000\b": str(free_port())}.items():
        text = re.sub(pattern, small, text)
    options = {
        "env": os.environ | {"PATH": f"{commands}{os.pathsep}{os.environ['PATH']}", "no_proxy": "*"},
        "text": True,
    }
    with contextlib.ExitStack() as servers:
        for language, code in re.findall(r"```(\w+)\n(.*?)```", text, re.DOTALL):
            if named := re.match(r"# (\w+\.py)\n", code):
                (folder / named[1]).write_text(code)
            elif code.startswith("rally serve"):
                server = servers.enter_context(
                    running(code.split(), folder, stdout=subprocess.PIPE, **options)
                )
                printed.append(server.stdout.readline())
            elif not code.startswith("pip install"):
                shell = ["python" if language == "python" else "sh", "-c", code]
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
    }
    assert words[page.stem] in printed
    assert '"error"' not in printed
