"""Run a command in the project's own virtual environment, which is first made and filled if need be.

    python3 scripts/run.py rally train machbox
    python3 scripts/run.py pytest

This needs only Python. It installs the versions in constraints.txt into .venv.
"""

import hashlib
import os
import shutil
import signal
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
HOME = ROOT / ".venv"
COMMANDS = HOME / ("Scripts" if os.name == "nt" else "bin")
CONSTRAINTS = ROOT / "constraints.txt"


def install(extra: str) -> None:
    digest = hashlib.sha256(
        b"".join(map(Path.read_bytes, (ROOT / "pyproject.toml", CONSTRAINTS)))
    ).hexdigest()
    receipt = HOME / f"installed-{extra}"
    if receipt.exists() and receipt.read_text() == digest:
        return
    print(f"Installing rally-env[{extra}] into {HOME}. The first time takes a few minutes.", file=sys.stderr)
    if not shutil.which("pip", path=COMMANDS):
        venv.create(HOME, with_pip=True)
    pip = [str(COMMANDS / "python"), "-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
    if subprocess.run([*pip, "-c", CONSTRAINTS.name, "-e", f".[{extra}]"], cwd=ROOT).returncode:
        sys.exit("The installation failed; pip says why above.")
    receipt.write_text(digest)


def main(command: list[str]) -> None:
    if not command:
        sys.exit(__doc__)
    if sys.hexversion < 0x030B0000:
        sys.exit("rally-env needs Python 3.11 or later.")
    install("all" if command[0] == "rally" else "dev")
    os.environ["PATH"] = f"{COMMANDS}{os.pathsep}{os.environ.get('PATH', '')}"
    if (program := shutil.which(command[0])) is None:
        sys.exit(f"There is no command {command[0]!r}.")
    if os.name == "nt":  # there, exec does not wait
        signal.signal(
            signal.SIGINT, lambda *_: None
        )  # the command gets Ctrl-C too, and may need time to save
        sys.exit(subprocess.run([program, *command[1:]]).returncode)
    os.execv(program, command)


if __name__ == "__main__":
    main(sys.argv[1:])
