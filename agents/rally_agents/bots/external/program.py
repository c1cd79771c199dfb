"""Running a bot's program as a process that answers lines, and stopping it with all its children."""

import contextlib
import json
import os
import queue
import re
import shlex
import subprocess
import sys
import threading
import time
import weakref
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import IO, Any

from rally_agents.bots.credentials import is_secret_name, masked, redacted, secrets_in
from rally_agents.bots.errors import BotError
from rally_agents.bots.external.access import environment_without_secrets
from rally_env.support.text import printable

MAX_ANSWER_BYTES = 2**20
_KEEPER = ["/bin/sh", "-c", "read _; kill -9 0"]
"""A shell that leads the program's process group, and kills the group when our end of its pipe closes."""
_SETTING = re.compile(r"""\s*(\w+)=("[^"]*"|'[^']*'|\S*)\s+""")


class Program:
    """A process that is asked one thing at a time. If it fails to answer, it is stopped for good."""

    def __init__(self, command: str, folder: Path) -> None:
        self._lock, self._secrets = threading.Lock(), secrets_of(command)
        self._requests: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        self._lines: queue.Queue[bytes] = queue.Queue(64)
        self._process, keeper = _start(command, folder)
        self.stop = weakref.finalize(self, _end, self._process, keeper, self._requests)
        assert self._process.stdin and self._process.stdout and self._process.stderr  # noqa: PT018
        for work in (
            partial(_feed, self._process.stdin, self._requests),
            partial(_relay, self._process.stdout, self._lines.put),
            partial(_relay, self._process.stderr, partial(_show, self._secrets)),
        ):
            threading.Thread(target=work, daemon=True).start()

    @property
    def is_running(self) -> bool:
        return self.stop.alive and self._process.poll() is None

    @property
    def is_busy(self) -> bool:
        return self._lock.locked()

    def ask(self, request: dict[str, Any], patience: float, grace: float) -> bytes:
        """Send a request, and wait for a line of JSON. After any other line, wait only `grace` seconds
        more."""
        with self._lock:
            for _ in range(self._lines.qsize()):  # what came unasked answers nothing
                if not self._lines.get():
                    self._lines.put(b"")
            self._requests.put(json.dumps(request).encode() + b"\n")
            try:
                return self._answer(patience, grace)
            except BaseException:  # a late answer must not be taken for the next
                self.stop()
                raise

    def _answer(self, patience: float, grace: float) -> bytes:
        deadline, cause = time.monotonic() + patience, f"gave no answer in {patience:g} s"
        with contextlib.suppress(queue.Empty):
            while (left := deadline - time.monotonic()) > 0:
                if not (line := self._lines.get(timeout=left)):
                    raise BotError("has stopped")
                if json_object(line) is not None:
                    return line
                if line.strip():
                    deadline = min(deadline, time.monotonic() + grace)
                    other = quoted(line, self._secrets)
                    cause = f"gave no action, but {other}; other output belongs on standard error"
        raise BotError(cause)


def json_object(text: bytes) -> dict[str, Any] | None:
    with contextlib.suppress(ValueError, RecursionError):
        if isinstance(parsed := json.loads(text), dict):
            return parsed
    return None


def quoted(text: bytes, secrets: Iterable[str]) -> str:
    return printable(masked(text.decode(errors="replace").strip(), secrets)[:200])


def split_settings(command: str) -> tuple[dict[str, str], str]:
    """Split off the variables that a line sets at its start, as in `KEY=$OUR_KEY bot`, with their values."""
    settings = {}
    while found := _SETTING.match(command):
        value = found[2].strip("'\"")
        if value.startswith("$") and (value := os.path.expandvars(value)).startswith("$"):
            raise BotError(f"{found[1]}: the environment variable that it names is not set")
        settings[found[1]], command = value, command[found.end() :]
    return settings, command


def secrets_of(command: str) -> set[str]:
    """The secrets that a program is given, and so may quote."""
    settings = split_settings(command)[0]
    return secrets_in(command) | {value for name, value in settings.items() if is_secret_name(name)}


def _start(line: str, folder: Path) -> tuple[subprocess.Popen[bytes], subprocess.Popen[bytes] | None]:
    settings, command = split_settings(line)
    options: dict[str, Any] = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    options |= {"cwd": folder, "env": environment_without_secrets() | settings}
    keeper = None
    try:
        if os.name == "nt":
            return subprocess.Popen(command, **options), None
        words = shlex.split(command)
        keeper = subprocess.Popen(_KEEPER, stdin=subprocess.PIPE, process_group=0)
        return subprocess.Popen(words, process_group=keeper.pid, **options), keeper
    except (OSError, ValueError, IndexError) as error:
        if keeper:
            keeper.communicate()
        raise BotError(f"cannot start {redacted(line)!r}: {redacted(str(error))}") from None


def _feed(stream: IO[bytes], requests: queue.SimpleQueue[bytes]) -> None:
    with contextlib.suppress(OSError), stream:
        while request := requests.get():
            stream.write(request)
            stream.flush()


def _relay(stream: IO[bytes], take: Callable[[bytes], None]) -> None:
    """Pass each line of a stream to `take`, and an empty one when the stream ends."""
    with stream:
        while line := stream.readline(MAX_ANSWER_BYTES):
            take(line)
    take(b"")


def _show(secrets: Iterable[str], line: bytes) -> None:
    if line:
        print(
            printable(masked(line.decode(errors="replace").rstrip().expandtabs(), secrets)), file=sys.stderr
        )


def _end(process: subprocess.Popen[bytes], keeper: subprocess.Popen[bytes] | None, requests: Any) -> None:
    requests.put(b"")
    if keeper:
        keeper.communicate(b"\n")
    else:
        subprocess.run(["taskkill", "/T", "/F", "/PID", str(process.pid)], capture_output=True)
    process.kill()
    process.wait()
