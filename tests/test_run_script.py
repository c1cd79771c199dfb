"""scripts/run.py writes only into .venv. Each test has a clone, and a stand-in for the user's Python."""

import os
import runpy
import shutil
import subprocess
import sys
import venv

import pytest

from tests.helpers import ROOT

pytestmark = pytest.mark.skipif(os.name == "nt", reason="needs links and sh")


@pytest.fixture
def home(tmp_path):
    """The path of a clone's .venv, which does not exist yet."""
    (tmp_path / "clone/scripts").mkdir(parents=True)
    for name in ("scripts/run.py", "pyproject.toml", "constraints.txt"):
        shutil.copy(ROOT / name, tmp_path / "clone" / name)
    return tmp_path / "clone/.venv"


def complaint(home, **variables):
    """No package can be fetched, so the script always fails: at the latest when pip begins to install."""
    command = [sys.executable, home.parent / "scripts/run.py", "rally", "--version"]
    offline = {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": "", "PIP_CONFIG_FILE": os.devnull}
    done = subprocess.run(command, env=os.environ | offline | variables, capture_output=True, text=True)
    return done.stderr.splitlines()[-1]


def link_to_a_python(home, script):
    """Make .venv as uv does, of links and with no pip. Returns a check that their target is unharmed."""
    python, content = home.parent.parent / "python", f"#!/bin/sh\n{script}\n"
    python.write_text(content)
    python.chmod(0o755)
    (home / "bin").mkdir(parents=True)
    (home / "pyvenv.cfg").write_text(f"home = {python.parent}\n")
    for name in ("python", "python3", f"python3.{sys.version_info.minor}"):
        (home / "bin" / name).symlink_to(python)
    return lambda: python.read_bytes() == content.encode()


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        ("exit 1", "has no Python that runs"),
        ("""echo '[[3, 12], "/elsewhere/site-packages", true]'""", "would install into /elsewhere"),
        ("""echo '[[3, 15], "HOME/lib", true]'""", "need Python 3.11 to 3.14, and HOME has 3.15"),
        ("""echo '[[3, 10], "HOME/lib", true]'""", "need Python 3.11 to 3.14, and HOME has 3.10"),
        ("""[ "$1" = -c ] && echo '[[3, 12], "HOME/lib", false]'""", "uv pip install pip"),
    ],
)
def test_an_environment_that_will_not_do_is_refused_and_not_made_again(home, script, cause):
    is_unharmed = link_to_a_python(home, script.replace("HOME", str(home)))
    assert cause.replace("HOME", str(home)) in complaint(home)
    assert is_unharmed()


@pytest.mark.slow
def test_an_environment_without_pip_gets_one_that_installs_only_there(home, tmp_path):
    venv.create(home, symlinks=False)  # of copies, so that a failure here cannot harm the real Python
    settings = (home / "pyvenv.cfg").stat().st_mtime_ns
    assert "pip says why" in complaint(home)
    assert list(home.glob("lib/*/site-packages/pip"))
    assert (home / "pyvenv.cfg").stat().st_mtime_ns == settings
    assert "install outside" in complaint(home, PIP_TARGET=str(tmp_path / "elsewhere"))


@pytest.mark.parametrize("page", ["README.md", "CONTRIBUTING.md"])
def test_the_docs_name_the_versions_of_python_that_the_script_takes(page):
    script = runpy.run_path(str(ROOT / "scripts/run.py"))
    versions = "Python {}.{} to {}.{}".format(*script["OLDEST"], *script["NEWEST"])
    assert versions in (ROOT / page).read_text(encoding="utf-8")
