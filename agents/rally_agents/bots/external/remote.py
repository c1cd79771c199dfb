"""Bots in other programs. They get the requests of `POST /v1/move`, with only their seat's view."""

import contextlib
import functools
import http.client
import json
import os
import re
import shlex
import ssl
import time
import warnings
from abc import abstractmethod
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import parse_qs, urlsplit

from rally_agents.bots.base import BaseBot, BotError, movers_view
from rally_agents.bots.external.program import MAX_ANSWER_BYTES, Program, json_object, quoted
from rally_agents.bots.naming import COMMAND_PREFIX
from rally_env import Game, Variant, View
from rally_env.core.state import Position
from rally_env.support.text import printable

PATIENCE = 60.0
"""Seconds to wait for an answer."""
GRACE, GRACE_AT_START = 2.0, 10.0
"""Seconds to wait for the answer after a program has printed something else."""
TOKEN = "RALLY_BOT_TOKEN"

_idle_connections: defaultdict[Any, list[http.client.HTTPConnection]] = defaultdict(list)
_hosts_by_shared_token: defaultdict[str, set[str]] = defaultdict(set)


class OutsideBot(BaseBot):
    """A bot that thinks in another program, and can be told what has happened."""

    name: str
    is_local = False

    @abstractmethod
    def decide(self, view: View, history: Sequence[str] = ()) -> str: ...

    def choose(self, position: Position, history: Sequence[str] = ()) -> str:
        return self.decide(movers_view(position), history)


class RemoteBot(OutsideBot):
    _states: Mapping[int, list[float]] = {}
    """For each seat, the `state` in the last answer, by which a stateless server plays a bot with memory."""

    @abstractmethod
    def _ask(self, request: dict[str, Any]) -> bytes: ...

    def decide(self, view: View, history: Sequence[str] = ()) -> str:
        request = _request(view, int(self._next_seeds()[0]) >> 32, history)
        if (seat := request["position"]["seat"]) in self._states:
            request["state"] = self._states[seat]
        answer = json_object(text := self._ask(request)) or {}
        if not isinstance(action := answer.get("action"), str):
            raise BotError(f"{self.name} gave no action, but {quoted(text)}")
        if isinstance(state := answer.get("state"), list):
            self._states = {**self._states, seat: state}
        return action

    def reset(self, seed: int) -> None:
        super().reset(seed)
        self._states = {}


def _request(view: View, seed: int, history: Sequence[str] = ()) -> dict[str, Any]:
    in_words = {"legal": view.legal_actions(), "text": view.text(), "history": list(history)}
    return {"position": view.position(), "seed": seed, **in_words}


def is_whole_url(url: str) -> bool:
    """Whether it has a host, and any port is a number."""
    try:
        return bool((parts := urlsplit(url)).hostname) and parts.port != 0
    except ValueError:
        return False


class HttpBot(RemoteBot):
    """A bot at `http://host:port?bot=NAME`. The path is /v1/move unless the URL has another."""

    def __init__(self, url: str) -> None:
        self.name = url
        if not is_whole_url(url):
            raise BotError(f"{url} is no URL: it needs a host, and any port must be a number")
        self._url = urlsplit(url)
        self._bot = parse_qs(self._url.query).get("bot", [self._url.fragment or "ppo"])[0]
        self._warn_of_shared_token()

    def _token_variables(self) -> list[str]:
        """The environment variables that may hold its token, the most particular first."""
        host = re.sub(r"\W", "_", str(self._url.hostname)).upper()
        return [f"{TOKEN}_{host}_{self._url.port}"] * bool(self._url.port) + [f"{TOKEN}_{host}", TOKEN]

    def _token_variable(self) -> str:
        return next((name for name in self._token_variables() if name in os.environ), TOKEN)

    def _warn_of_shared_token(self) -> None:
        if self._token_variable() == TOKEN and (token := os.environ.get(TOKEN)):
            (hosts := _hosts_by_shared_token[token]).add(self._url.netloc.rpartition("@")[2].lower())
            if len(hosts) > 1:
                warnings.warn(
                    f"{TOKEN} goes to more than one host: {', '.join(sorted(hosts))}. "
                    f"Give each its own, as in {self._token_variables()[0]}",
                    stacklevel=2,
                )

    def _ask(self, request: dict[str, Any]) -> bytes:
        """Post the request on a connection that was kept, or on a new one if the server has closed that."""
        url = self._url
        idle = _idle_connections[os.getpid(), url.scheme, url.netloc]
        connect = http.client.HTTPSConnection if url.scheme == "https" else http.client.HTTPConnection
        try:
            with contextlib.suppress(IndexError, ConnectionError, ssl.SSLError):
                return self._post(idle.pop(), request, idle)
            return self._post(connect(str(url.hostname), url.port, timeout=PATIENCE), request, idle)
        except (OSError, UnicodeError, http.client.HTTPException) as error:
            raise BotError(f"{self.name} does not answer: {printable(error)}") from None

    def _post(
        self, connection: http.client.HTTPConnection, request: dict[str, Any], idle: list[Any]
    ) -> bytes:
        url, token = self._url, os.environ.get(self._token_variable(), "").strip()
        path = (url.path if url.path.strip("/") else "/v1/move") + (f"?{url.query}" if url.query else "")
        headers = {"Content-Type": "application/json"} | (
            {"Authorization": f"Bearer {token}"} if token else {}
        )
        with contextlib.ExitStack() as unless_kept:
            unless_kept.callback(connection.close)
            connection.request("POST", path, json.dumps({"bot": self._bot, **request}).encode(), headers)
            response = connection.getresponse()
            text = response.read(MAX_ANSWER_BYTES)
            if response.isclosed():  # all of it has been read
                unless_kept.pop_all()
                idle.append(connection)
        if response.status != http.HTTPStatus.OK:
            raise BotError(f"{self.name} answered {response.status}: {quoted(text)}")
        return text


class CommandBot(RemoteBot):
    """A program that answers each JSON line with one. It gets no shell, and is restarted if it fails."""

    def __init__(self, command: str, folder: str = ".") -> None:
        self.name, self.command = COMMAND_PREFIX + command, command
        self.folder = Path(folder).absolute() if Path(folder).is_dir() else Path.cwd()
        self._runner = _Runner(command, self.folder)

    def __reduce__(self) -> tuple[Any, ...]:
        return CommandBot, (self.command, str(self.folder))

    @property
    def words(self) -> list[str]:
        """The program and its arguments, any of which may name a file. Of `--flag=value`, only the value."""
        with contextlib.suppress(ValueError):  # starting it will say what is wrong
            words = shlex.split(self.command, posix=os.name != "nt")
            return [word.partition("=")[2] if word.startswith("-") else word.strip('"') for word in words]
        return []

    def __copy__(self) -> "CommandBot":
        twin = object.__new__(CommandBot)
        twin.__dict__.update(self.__dict__)
        return twin

    def prepare(self, variant: Variant) -> None:
        self._runner.warm_up(_request(movers_view(Game.deal(variant, 0).position()), 0))

    def _ask(self, request: dict[str, Any]) -> bytes:
        try:
            return self._runner.ask(request, PATIENCE)
        except BotError as error:
            raise BotError(f"{self.name} {error}") from None


class _Runner:
    """The process that the copies of a `CommandBot` share."""

    def __init__(self, command: str, folder: Path) -> None:
        self._start = functools.partial(Program, command, folder)
        self._program, self._is_warm = self._start(), False
        self._start_seconds: float | None = None
        """How long its first warm-up took; 0 if that failed."""

    def ask(self, request: dict[str, Any], patience: float) -> bytes:
        if not self._program.is_running:
            self._program.stop()
            self._program, self._is_warm = self._start(), False
        is_first, self._is_warm = not self._is_warm, True
        has_failed = self._start_seconds == 0
        return self._program.ask(request, patience, GRACE_AT_START if is_first and not has_failed else GRACE)

    def warm_up(self, request: dict[str, Any]) -> None:
        """Make sure that a process is ready. One that is still busy with an abandoned move is replaced."""
        if self._program.is_busy:
            self._program.stop()
        if (self._is_warm and self._program.is_running) or self._start_seconds == 0:
            return
        started, usual = time.monotonic(), self._start_seconds
        try:
            self.ask(request, PATIENCE if usual is None else min(3 * usual + GRACE_AT_START, PATIENCE))
            self._start_seconds = usual or time.monotonic() - started
        except BotError:
            self._start_seconds = 0
