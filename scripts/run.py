"""Run a command in the project's own virtual environment, which is first made and filled if need be.

    python3 scripts/run.py rally train machbox
    python3 scripts/run.py pytest

This needs only Python. It installs the versions in constraints.txt into .venv, and nowhere else.
A .venv that is there already, such as one that uv made, is used as it is and never made again.
"""

from __future__ import annotations  # so that an old Python gets as far as the message about its version

import glob
import hashlib
import json
import os
import re
import shutil
import signal
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
HOME = ROOT / ".venv"
COMMANDS = HOME / ("Scripts" if os.name == "nt" else "bin")
PYTHON = str(COMMANDS / "python")
CONSTRAINTS = ROOT / "constraints.txt"
OLDEST, NEWEST = (3, 11), (3, 14)
"""The versions of Python for which everything in constraints.txt has wheels."""
DESCRIBE_PYTHON = """
import importlib.util, json, sys, sysconfig
has_pip = bool(importlib.util.find_spec("pip"))
print(json.dumps([sys.version_info[:2], sysconfig.get_path("purelib"), has_pip]))
"""
EXTRAS = {
    "train": r"train|exploit|playtest|.*\.zip",
    "serve": r"serve",
    "export": r"export|.*\.onnx|(network\.)?module",
    "js": r"js|web",
    "render": r"--gif",
    "cluster": r"--cluster",
    "minari": r"collect|(imitation\.)?dataset",
    "figures": r"--figure",
    "openai": r"llm:.*",
    "hub": r"hub|hf://.*",
}
"""An extra is needed if its pattern matches a word of a `rally` command, or of a file that it names."""


def extras_for(command: list[str]) -> list[str]:
    """Return the extras that a `rally` command needs. Any other command gets the developers' tools."""
    if command[0] != "rally":
        return ["dev"]
    words = [word for argument in command[1:] for word in re.split("[=,]", argument)]
    for word in words.copy():
        runs = "runs/*" if word == "--resume" else glob.escape(word)
        words += glob.glob(f"{runs}/bot.onnx") + glob.glob(f"{runs}.zip")  # noqa: PTH207
        if word.endswith(".toml") and Path(word).is_file():
            words += re.findall(r"module|dataset|\.onnx|\.zip|llm:|hf://", Path(word).read_text("latin-1"))
    return sorted(extra for extra, sign in EXTRAS.items() if any(re.fullmatch(sign, word) for word in words))


def check_version(version: tuple[int, ...], whose: str, advice: str) -> None:
    if not OLDEST <= version <= NEWEST:
        oldest, newest, found = (".".join(map(str, each)) for each in (OLDEST, NEWEST, version))
        sys.exit(f"The pinned packages need Python {oldest} to {newest}, and {whose} {found}. {advice}")


def prepare_environment() -> None:
    """Make .venv if there is none, check that its Python installs into it, and give it pip."""
    # `venv.create` writes through the links in an existing environment, over the Python that they lead to.
    if not os.path.lexists(HOME) or (HOME.is_dir() and not any(HOME.iterdir())):
        check_version(sys.version_info[:2], "this is", "Run this script with one of those.")
        venv.create(HOME.resolve(), symlinks=os.name != "nt")
    start_again = "Move it away, and this script makes a new one."
    try:
        version, packages, has_pip = json.loads(subprocess.check_output([PYTHON, "-c", DESCRIBE_PYTHON]))
    except (OSError, ValueError, subprocess.CalledProcessError):
        sys.exit(f"{HOME} has no Python that runs. {start_again}")
    is_link_to_a_python = HOME.is_symlink() and not (HOME / "pyvenv.cfg").exists()
    if is_link_to_a_python or HOME.resolve() not in Path(packages).resolve().parents:
        sys.exit(f"{HOME} is not a virtual environment: it would install into {packages}. {start_again}")
    check_version(tuple(version), f"{HOME} has", start_again)
    if not has_pip and subprocess.run([PYTHON, "-m", "ensurepip"], stdout=sys.stderr).returncode:
        sys.exit(f"{HOME} has no pip. Run `uv pip install pip`, or install your system's python3-venv.")


def check_pip_settings() -> None:
    """Refuse a pip.conf or a PIP_ variable that would send the packages somewhere else."""
    settings = subprocess.run([PYTHON, "-m", "pip", "config", "list"], capture_output=True, text=True).stdout
    for setting in re.findall(r"(?m)^(?:global|install|:env:)\.(?:target|prefix|root|python)='.+'", settings):
        sys.exit(f"pip is set to install outside {HOME}, by {setting}. Remove that setting.")


def install(extras: list[str]) -> None:
    """Install the project with these extras, unless a receipt in .venv shows that it has them."""
    digest = hashlib.sha256(
        b"".join(map(Path.read_bytes, (ROOT / "pyproject.toml", CONSTRAINTS)))
    ).hexdigest()
    receipts = {extra: HOME / f"installed-{extra}" for extra in ("base", *extras)}
    has = [file for file in HOME.glob("installed-*") if file.read_text() == digest]
    if HOME / "installed-dev" in has or set(receipts.values()) <= set(has):
        return
    package = f"[{','.join(extras)}]" if extras else ""
    prepare_environment()
    check_pip_settings()
    print(f"Installing rally-env{package} into {HOME}.", file=sys.stderr)
    pip = [PYTHON, "-m", "pip", "install", "--disable-pip-version-check", "--no-user"]
    # pip shows its progress on standard error, since standard output is the command's own.
    if subprocess.run(
        [*pip, "-c", CONSTRAINTS.name, "-e", f".{package}"], cwd=ROOT, stdout=sys.stderr
    ).returncode:
        sys.exit("The installation failed; pip says why above.")
    for receipt in receipts.values():
        receipt.write_text(digest)


def main(command: list[str]) -> None:
    if not command:
        sys.exit(__doc__)
    install(extras_for(command))
    os.environ["PATH"] = f"{COMMANDS}{os.pathsep}{os.environ.get('PATH', '')}"
    program = shutil.which(command[0])
    if program is None:
        sys.exit(f"There is no command {command[0]!r}.")
    if os.name == "nt":  # on Windows, exec does not wait for the command
        # The command gets Ctrl-C too, and may need time to save.
        signal.signal(signal.SIGINT, lambda *_: None)
        sys.exit(subprocess.run([program, *command[1:]]).returncode)
    os.execv(program, command)


if __name__ == "__main__":
    main(sys.argv[1:])
