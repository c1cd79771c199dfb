"""Bots in other programs. They get the requests of `POST /v1/move`, with only their seat's view."""

import contextlib
import copy
import functools
import os
import shlex
import time
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from http import HTTPStatus
from pathlib import Path
from typing import Any, Self
from urllib.parse import parse_qs, unquote, urlsplit

import urllib3

from rally_agents.bots.base import BaseBot, Outage, movers_view
from rally_agents.bots.credentials import masked, redacted, secrets_in
from rally_agents.bots.errors import BotError
from rally_agents.bots.external import COMMAND_PREFIX
from rally_agents.bots.external.access import is_whole_url, read_token, refuse_redacted, token_variable
from rally_agents.bots.external.program import (
    MAX_ANSWER_BYTES,
    Program,
    json_object,
    quoted,
    secrets_of,
    split_settings,
)
from rally_env import Game, Variant, View
from rally_env.core.state import Position

PATIENCE = 60.0
"""Seconds to wait for an answer."""
GRACE, GRACE_AT_START = 2.0, 10.0
"""Seconds to wait for the answer after a program has printed something else."""


class OutsideBot(BaseBot):
    """A bot that thinks in another program, and can be told what has happened."""

    name: str
    """It holds no secret."""
    is_local = False

    @abstractmethod
    def decide(self, view: View, history: Sequence[str] = ()) -> str: ...

    def choose(self, position: Position, history: Sequence[str] = ()) -> str:
        return self.decide(movers_view(position), history)


class RemoteBot(OutsideBot):
    """Each request has all that a server needs to play the bot as it plays in one process."""

    _states: Mapping[int, list[float]] = {}
    """For each seat, the `state` in the last answer, by which a stateless server plays a bot with memory."""
    _made: Mapping[int, int] = {}
    """For each seat, its decisions in this game."""
    _turn = 0
    _start: tuple[int, Mapping[int, list[float]]] = 0, {}
    """The count of decisions and the states that `reset` goes back to."""

    @abstractmethod
    def _ask(self, request: dict[str, Any]) -> bytes: ...

    @abstractmethod
    def _secrets(self) -> set[str]:
        """What the other side is given and may quote, but no report may hold."""

    def decide(self, view: View, history: Sequence[str] = ()) -> str:
        request = _request(view, history)
        seat, turn = request["position"]["seat"], request["position"]["turn"]
        if turn < self._turn:  # a new game has begun without a `reset`
            self._states, self._made = {}, {}
        request["seat_seed"], request["decision"] = self._seed, self._made.get(seat, self._start[0])
        request["seed"] = int(self._next_seeds()[0]) >> 32
        self._turn, self._made = turn, {**self._made, seat: request["decision"] + 1}
        if seat in self._states:
            request["state"] = self._states[seat]
        answer = json_object(text := self._ask(request)) or {}
        if not isinstance(action := answer.get("action"), str):
            raise BotError(f"{self.name} gave no action, but {quoted(text, self._secrets())}")
        if isinstance(state := answer.get("state"), list):
            self._states = {**self._states, seat: state}
        return action if action in request["legal"] else masked(action, self._secrets())

    def reset(self, seed: int) -> None:
        super().reset(seed)
        self._turn, self._made, (self._decisions, self._states) = 0, {}, self._start

    def given(self, state: Sequence[float] | None, seat: int, decision: int = 1) -> Self:
        """A copy that goes on from this decision of a seat, with this memory, even after `reset`."""
        twin = copy.copy(self)
        twin._start = decision, {} if state is None else {seat: list(state)}
        twin.reset(self._seed)
        return twin

    def state_of(self, game: int, seat: int) -> list[float] | None:
        """The `state` of its last answer for a seat. A copy plays one game at a time."""
        return self._states.get(seat)


def _request(view: View, history: Sequence[str] = ()) -> dict[str, Any]:
    in_words = {"legal": view.legal_actions(), "text": view.text(), "history": list(history)}
    return {"position": view.position(), "seed": 0, "seat_seed": 0, "decision": 0, **in_words}


class HttpBot(RemoteBot):
    """A bot at `http://host:port?bot=NAME`. The path is /v1/move unless the URL has another."""

    def __init__(self, url: str) -> None:
        refuse_redacted(url)
        if not is_whole_url(url) or "#" in url:  # it is not quoted, since its password may be misread too
            raise BotError(
                "a bot's URL is http://host:port?bot=NAME, with no space or #, and a number as port"
            )
        self.name, self._url, parts = redacted(url), url, urlsplit(url)
        self._user, _, host = parts.netloc.rpartition("@")
        path = parts.path if parts.path.strip("/") else "/v1/move"
        self._target = parts._replace(netloc=host, path=path).geturl()
        names = parse_qs(parts.query).get("bot")
        self._bot = {"bot": names[0]} if names else {}

    def _secrets(self) -> set[str]:
        return {*secrets_in(self._url), self._authorization().partition(" ")[2]}

    def _authorization(self) -> str:
        if token := read_token(token_variable(self._url)):
            return f"Bearer {token}"
        if not self._user:
            return ""
        user = unquote(self._user if ":" in self._user else f"{self._user}:")
        return urllib3.make_headers(basic_auth=user, basic_auth_encoding="utf-8")["authorization"]

    def _ask(self, request: dict[str, Any]) -> bytes:
        headers = {"Authorization": given} if (given := self._authorization()) else {}
        try:
            with _connections(os.getpid()).request(
                "POST",
                self._target,
                json=self._bot | request,
                headers=headers,
                timeout=PATIENCE,
                redirect=False,
                preload_content=False,
            ) as response:
                text = response.read(MAX_ANSWER_BYTES)
        except urllib3.exceptions.HTTPError as error:
            cause = error.reason if isinstance(error, urllib3.exceptions.MaxRetryError) else error
            raise BotError(
                f"{self.name} does not answer: {quoted(str(cause).encode(), self._secrets())}"
            ) from None
        if response.status in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN):  # our fault, so no forfeit
            variable = token_variable(self._url)
            raise Outage(f"{self.name} answered {response.status}: give its token in {variable}")
        if response.status != HTTPStatus.OK:
            raise BotError(f"{self.name} answered {response.status}: {quoted(text, self._secrets())}")
        return text


class _RetryIfClosed(urllib3.Retry):
    """A server may close a kept connection just as we use it. A bot that is too slow gets no second try."""

    def increment(self, *arguments: Any, **options: Any) -> Self:
        if isinstance(error := options.get("error"), urllib3.exceptions.TimeoutError):
            raise error
        return super().increment(*arguments, **options)


@functools.cache
def _connections(process: int) -> urllib3.PoolManager:
    """A forked process gets its own pool, so that it shares no socket with its parent."""
    retries = _RetryIfClosed(1, allowed_methods=None, respect_retry_after_header=False)
    return urllib3.PoolManager(num_pools=256, maxsize=64, retries=retries)


class CommandBot(RemoteBot):
    """A program that answers each JSON line with one. It gets no shell, and is restarted if it fails."""

    def __init__(self, command: str, folder: str = ".") -> None:
        refuse_redacted(COMMAND_PREFIX + command)
        self.name, self.command = redacted(COMMAND_PREFIX + command), command
        self._runner = _Runner(command, Path(folder))

    @property
    def folder(self) -> Path:
        return self._runner.folder

    @property
    def words(self) -> list[str]:
        """The program and its arguments, any of which may name a file. Of `--flag=value`, only the value."""
        with contextlib.suppress(ValueError):  # starting it will say what is wrong
            words = shlex.split(split_settings(self.command)[1], posix=os.name != "nt")
            return [word.partition("=")[2] if word.startswith("-") else word.strip('"') for word in words]
        return []

    def prepare(self, variant: Variant) -> None:
        self._runner.warm_up(_request(movers_view((game := Game.deal(variant, 0)).position(game.to_move))))

    def _secrets(self) -> set[str]:
        return secrets_of(self.command)

    def _ask(self, request: dict[str, Any]) -> bytes:
        try:
            return self._runner.ask(request, PATIENCE)
        except BotError as error:
            raise BotError(f"{self.name} {error}") from None


class _Runner:
    """The process that the copies of a `CommandBot` share."""

    def __init__(self, command: str, folder: Path) -> None:
        self._command, self.folder = command, folder.absolute() if folder.is_dir() else Path.cwd()
        self._program, self._is_warm = Program(command, self.folder), False
        self._start_seconds: float | None = None
        """How long its first warm-up took; 0 if that failed."""

    def __reduce__(self) -> tuple[Any, ...]:
        return _Runner, (self._command, self.folder)

    def ask(self, request: dict[str, Any], patience: float) -> bytes:
        if not self._program.is_running:
            self._program.stop()
            self._program, self._is_warm = Program(self._command, self.folder), False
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
