"""Run a command in the project's own virtual environment, which is first made and filled if need be.

    python3 scripts/run.py rally train machbox
    python3 scripts/run.py pytest

This needs only Python. It installs the versions in constraints.txt into .venv.
"""

import glob
import hashlib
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
CONSTRAINTS = ROOT / "constraints.txt"
EXTRAS = {
    "train": r"train|exploit|.*\.zip",
    "serve": r"serve",
    "export": r"export|.*\.onnx|(network\.)?module",
    "js": r"js",
    "render": r"--gif",
    "cluster": r"--cluster",
    "openai": r"llm:.*",
}
"""The words of a `rally` command, or of the files that it names, that call for each extra."""


def extras_for(command: list[str]) -> list[str]:
    """A `rally` command gets only those that it needs; any other command gets the developers' tools."""
    if command[0] != "rally":
        return ["dev"]
    words = [word for argument in command[1:] for word in re.split("[=,]", argument)]
    for word in words.copy():
        runs = "runs/*" if word == "--resume" else glob.escape(word)
        words += glob.glob(f"{runs}/bot.onnx") + glob.glob(f"{runs}.zip")  # noqa: PTH207
        if word.endswith(".toml") and Path(word).is_file():
            words += re.findall(r"module|\.onnx|\.zip|llm:", Path(word).read_text("latin-1"))
    return sorted(extra for extra, sign in EXTRAS.items() if any(re.fullmatch(sign, word) for word in words))


def install(extras: list[str]) -> None:
    digest = hashlib.sha256(
        b"".join(map(Path.read_bytes, (ROOT / "pyproject.toml", CONSTRAINTS)))
    ).hexdigest()
    receipts = {extra: HOME / f"installed-{extra}" for extra in ("base", *extras)}
    has = [file for file in HOME.glob("installed-*") if file.read_text() == digest]
    if HOME / "installed-dev" in has or set(receipts.values()) <= set(has):
        return
    package = f"[{','.join(extras)}]" if extras else ""
    print(f"Installing rally-env{package} into {HOME}.", file=sys.stderr)
    if not shutil.which("pip", path=COMMANDS):
        venv.create(HOME, with_pip=True)
    pip = [str(COMMANDS / "python"), "-m", "pip", "install", "--disable-pip-version-check"]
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
    if sys.hexversion < 0x030B0000:
        sys.exit("rally-env needs Python 3.11 or later.")
    install(extras_for(command))
    os.environ["PATH"] = f"{COMMANDS}{os.pathsep}{os.environ.get('PATH', '')}"
    if (program := shutil.which(command[0])) is None:
        sys.exit(f"There is no command {command[0]!r}.")
    if os.name == "nt":  # there, exec does not wait
        # The command gets Ctrl-C too, and may need time to save.
        signal.signal(signal.SIGINT, lambda *_: None)
        sys.exit(subprocess.run([program, *command[1:]]).returncode)
    os.execv(program, command)


if __name__ == "__main__":
    main(sys.argv[1:])
