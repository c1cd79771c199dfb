"""Bots in other programs. They get the requests of `POST /v1/move`, with only their seat's view."""

import contextlib
import http.client
import json
import os
import shlex
import subprocess
import threading
import weakref
from abc import abstractmethod
from collections import deque
from concurrent.futures import Future
from typing import IO, Any
from urllib.parse import parse_qs, urlsplit

from rally_agents.bots.base import BaseBot, BotError
from rally_env import Game, Variant, View

COMMAND_PREFIX = "cmd:"
PATIENCE = 60.0
"""Seconds to wait for an answer."""
MAX_ANSWER_BYTES = 2**20


class RemoteBot(BaseBot):
    name: str

    @abstractmethod
    def _ask(self, request: dict[str, Any]) -> bytes: ...

    def decide(self, view: View) -> str:
        text = self._ask({"position": view.position(), "seed": int(self._next_seeds()[0]) >> 32})
        try:
            answer = json.loads(text)
        except (ValueError, RecursionError):
            answer = None
        if not isinstance(answer, dict) or not isinstance(answer.get("action"), str):
            raise BotError(f"{self.name} gave no action, but {text.decode(errors='replace').strip():.200}")
        return answer["action"]


class HttpBot(RemoteBot):
    """`http://host:port?bot=NAME`; the path is /v1/move unless given. RALLY_BOT_TOKEN is its token."""

    def __init__(self, url: str) -> None:
        self.name = url
        try:
            self._url = urlsplit(url)
            is_whole = self._url.hostname and self._url.port != 0
        except ValueError:
            is_whole = False
        if not is_whole:
            raise BotError(f"{url} is no URL: it needs a host, and any port must be a number")
        self._bot = parse_qs(self._url.query).get("bot", [self._url.fragment or "ppo"])[0]

    def _ask(self, request: dict[str, Any]) -> bytes:
        url, token = self._url, os.environ.get("RALLY_BOT_TOKEN")
        connect = http.client.HTTPSConnection if url.scheme == "https" else http.client.HTTPConnection
        path = (url.path if url.path.strip("/") else "/v1/move") + (f"?{url.query}" if url.query else "")
        headers = {"Content-Type": "application/json"} | (
            {"Authorization": f"Bearer {token}"} if token else {}
        )
        try:
            with contextlib.closing(connect(str(url.hostname), url.port, timeout=PATIENCE)) as connection:
                connection.request("POST", path, json.dumps({"bot": self._bot, **request}).encode(), headers)
                response = connection.getresponse()
                text = response.read(MAX_ANSWER_BYTES)
        except (OSError, http.client.HTTPException) as error:
            raise BotError(f"{self.name} does not answer: {error}") from None
        if response.status != http.HTTPStatus.OK:
            raise BotError(f"{self.name} answered {response.status}: {text.decode(errors='replace'):.200}")
        return text


class CommandBot(RemoteBot):
    """A program that answers each JSON line with one. It gets no shell, and is restarted if it dies."""

    def __init__(self, command: str) -> None:
        self.name, self._command = COMMAND_PREFIX + command, command
        self._program, self._is_warm = _Program(command), False

    def __reduce__(self) -> tuple[Any, ...]:
        return CommandBot, (self._command,)

    def __copy__(self) -> "CommandBot":
        twin = object.__new__(CommandBot)
        twin.__dict__.update(self.__dict__)
        return twin

    def check(self, variant: Variant) -> None:
        """Ask once, so that no move's clock counts the program's start."""
        if not self._is_warm:
            self._is_warm = True
            with contextlib.suppress(BotError):
                self._ask({"position": Game.deal(variant, 0).position(0), "seed": 0})

    def _ask(self, request: dict[str, Any]) -> bytes:
        try:
            return self._program.send(json.dumps(request).encode() + b"\n").result(PATIENCE)
        except (OSError, EOFError) as error:  # TimeoutError is an OSError
            self._program.stop()
            cause = f"gave no answer in {PATIENCE:g} s" if isinstance(error, TimeoutError) else "has stopped"
            raise BotError(f"{self.name} {cause}") from None


class _Program:
    """Answers are matched to requests by their order, so a late one is not taken for the next."""

    def __init__(self, command: str) -> None:
        self._command, self._lock = command, threading.Lock()
        self._start()

    def send(self, line: bytes) -> Future[bytes]:
        with self._lock:
            if not self.stop.alive:
                self._start()
            answer: Future[bytes] = Future()
            self._waiting.append(answer)
            if not self._reader.is_alive():
                raise EOFError
            self._input.write(line)
            self._input.flush()
        return answer

    def _start(self) -> None:
        try:
            words = self._command if os.name == "nt" else shlex.split(self._command)
            process = subprocess.Popen(words, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        except (OSError, ValueError, IndexError) as error:
            raise BotError(f"cannot start {self._command!r}: {error}") from None
        assert process.stdin is not None
        self._input, self._waiting = process.stdin, deque[Future[bytes]]()
        self.stop = weakref.finalize(self, _end, process)
        self._reader = threading.Thread(target=_relay, args=(process.stdout, self._waiting), daemon=True)
        self._reader.start()


def _relay(output: IO[bytes], waiting: deque[Future[bytes]]) -> None:
    with output:
        while line := output.readline(MAX_ANSWER_BYTES):
            if line.strip() and waiting:
                waiting.popleft().set_result(line)
    while waiting:
        waiting.popleft().set_exception(EOFError())


def _end(process: subprocess.Popen[bytes]) -> None:
    process.kill()
    with contextlib.suppress(OSError), process:
        pass  # leaving the block closes the pipes and waits
