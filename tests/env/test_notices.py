"""What a person at a terminal is told while the rules compile."""

import os
import subprocess
import sys

import pytest

from tests.helpers import ROOT

pty = pytest.importorskip("pty", reason="Windows has no pseudo-terminals", exc_type=ImportError)
pytestmark = pytest.mark.slow

FIRST_USE = """
import subprocess, sys
import numpy as np
from rally_env.core.kernels import SLOT, pick_at_random
pick_at_random(1, np.zeros(1, SLOT), np.ones((1, 3), np.int8), np.zeros(1, np.int64))
"""
WORKER = FIRST_USE.replace("np.int8", "np.int16")  # another signature, so it compiles too


def run(code, cache, stderr):
    environment = {name: value for name, value in os.environ.items() if not name.startswith("_RALLY_SAID")}
    environment["RALLY_CACHE_DIR"] = str(cache)
    return subprocess.run([sys.executable, "-c", code], cwd=ROOT, env=environment, stderr=stderr, check=True)


def lines_on_a_terminal(code, cache):
    screen, terminal = pty.openpty()
    with os.fdopen(screen, "rb", 0) as shown, os.fdopen(terminal, "wb", 0) as stderr:
        run(code, cache, stderr)
        stderr.write(b"end\n")
        return list(iter(lambda: shown.readline().decode().strip(), "end"))


def test_only_the_first_run_says_that_it_compiles_and_its_workers_do_not_repeat_it(tmp_path):
    code = f"{FIRST_USE}subprocess.run([sys.executable, '-c', {WORKER!r}], check=True)"
    (line,) = lines_on_a_terminal(code, tmp_path)
    assert "compiling" in line
    assert "happens once" in line
    assert len(list(tmp_path.iterdir())) == 2
    assert lines_on_a_terminal(FIRST_USE, tmp_path) == []


def test_a_terminal_is_told_of_a_cache_that_cannot_be_written_and_a_pipe_of_nothing(tmp_path):
    (cache := tmp_path / "file").touch()
    _, line = lines_on_a_terminal(FIRST_USE, cache)
    assert f"cannot write {cache}" in line
    assert "RALLY_CACHE_DIR" in line
    assert run(FIRST_USE, cache, subprocess.PIPE).stderr == b""


def test_standard_error_may_be_any_object_that_can_be_written_to(tmp_path):
    logger = "import sys, types; sys.stderr = types.SimpleNamespace(write=len, flush=bool)"
    assert lines_on_a_terminal(logger + FIRST_USE, tmp_path) == []
