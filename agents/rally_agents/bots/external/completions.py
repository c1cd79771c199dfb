"""Getting one chat completion from an OpenAI-compatible endpoint, within a time limit and with retries."""

import contextlib
import functools
import json
import os
import random
import re
import threading
import time
from concurrent.futures import Future
from dataclasses import dataclass
from typing import Any, NamedTuple
from urllib.parse import parse_qsl, unquote, urlsplit

from rally_agents.bots.base import Outage
from rally_env.support.text import printable

OPENAI_KEY = "OPENAI_API_KEY"
MAX_BODY_BYTES = 32 * 2**20
FIRST_PAUSE, LONGEST_PAUSE = 0.5, 60.0
"""Seconds before a retry. The pause doubles each time, unless the server names one."""
FINISHED = {None, "stop", "eos", "eos_token", "end_turn", "stop_sequence"}
"""The finish reasons of a reply that the model itself brought to an end."""
UNFINISHED = {
    "length",
    "max_tokens",
    "model_length",
    "content_filter",
    "refusal",
    "tool_calls",
    "function_call",
}
"""The finish reasons of a bad answer. Any reason in neither set is taken for a failure of the provider."""
_PASSING_STATUSES = {408, 409, 429, *range(500, 600)}
_SHORTEST_SECRET = 8
"""A shorter key is a stand-in, and may well be a part of a move's name."""


class Completion(NamedTuple):
    reply: str
    reasoning: str
    """The thinking that the server has set apart from the reply, if any."""
    finish_reason: str | None
    tokens: dict[str, int]


class _Failure(Exception):
    """An attempt has failed through no fault of the model."""

    def __init__(self, cause: object, may_pass: bool = True, pause: float | None = None) -> None:
        super().__init__(cause)
        self.may_pass, self.pause = may_pass, pause


@dataclass(frozen=True, repr=False)
class Connection:
    """Where an endpoint is, and how patient to be with it."""

    url: str
    key_variable: str
    timeout: float
    retries: int

    def complete(self, request: dict[str, Any]) -> Completion:
        """Send a request, and again after a failure that may pass. Raises Outage if none succeeds."""
        attempt = 0
        while True:
            try:
                reply, reasoning, finish_reason, tokens = _read_completion(self._post_in_time(request))
                return Completion(self._masked(reply), self._masked(reasoning), finish_reason, tokens)
            except _Failure as failure:
                if not failure.may_pass or attempt == self.retries:
                    raise Outage(f"{printable(self._masked(str(failure), shortest=1)):.300}") from None
                usual = FIRST_PAUSE * 2**attempt * random.SystemRandom().uniform(0.75, 1)
                time.sleep(min(failure.pause or usual, LONGEST_PAUSE))
            attempt += 1

    @property
    def _key(self) -> str:
        """Read at each use, so that it does not travel with the bot. A local server takes any."""
        return os.environ.get(self.key_variable, "").strip() or "no-key"

    def _post_in_time(self, request: dict[str, Any]) -> bytes:
        """The client's own time-out is for each read, so a server that trickles could outlast it."""
        body: Future[bytes] = Future()
        client = _client(self.url, self._key, is_openai_key=self.key_variable == OPENAI_KEY)

        def post() -> None:
            try:
                body.set_result(_post(client, request, self.timeout))
            except Exception as error:
                body.set_exception(error)

        threading.Thread(target=post, daemon=True).start()
        try:
            return body.result(self.timeout)
        except TimeoutError:
            raise _Failure(f"no whole reply within the timeout of {self.timeout:g} s") from None

    def _masked(self, text: str, shortest: int = _SHORTEST_SECRET) -> str:
        """The text without our secrets, which a server may quote, and without halves of characters."""
        url = urlsplit(self.url)
        secrets = {self._key, url.query, url.password or "", unquote(url.password or "")}
        secrets |= {value for _, value in parse_qsl(url.query) if len(value) >= _SHORTEST_SECRET}
        for secret in sorted(secrets, key=len, reverse=True):
            text = text.replace(secret, "…") if len(secret) >= shortest else text
        return text.encode(errors="replace").decode()


@functools.lru_cache(maxsize=16)
def _client(url: str, key: str, is_openai_key: bool) -> Any:
    """A client that sends the headers of the user's OpenAI account only along with that account's key."""
    import openai

    headers: dict[str, Any] = {}
    if not is_openai_key:
        custom = re.findall(r"^\s*([^:\n]*?)\s*:", os.environ.get("OPENAI_CUSTOM_HEADERS", ""), re.MULTILINE)
        names = {"OpenAI-Organization", "OpenAI-Project", *custom}
        headers = {name: openai.Omit() for name in names if name.lower() != "authorization"}
        headers["Authorization"] = f"Bearer {key}"
    parts = urlsplit(url)
    return openai.OpenAI(
        base_url=parts._replace(query="", fragment="").geturl(),
        api_key=key,
        max_retries=0,
        default_headers=headers,
        http_client=openai.DefaultHttpxClient(params=parts.query),
    )


def _post(client: Any, request: dict[str, Any], timeout: float) -> bytes:
    import openai

    deadline, body = time.monotonic() + timeout, bytearray()
    create = client.chat.completions.with_streaming_response.create
    try:
        with create(
            model=request["model"], messages=request["messages"], extra_body=request, timeout=timeout
        ) as response:
            for chunk in response.iter_bytes():
                body += chunk
                if time.monotonic() > deadline:
                    raise TimeoutError
                if len(body) > MAX_BODY_BYTES:
                    raise _Failure(f"the reply is longer than {MAX_BODY_BYTES // 2**20} MB")
    except openai.APIStatusError as error:
        raise _Failure(
            error, error.status_code in _PASSING_STATUSES, _pause(error.response.headers)
        ) from None
    except Exception as error:  # while a body is read, the client passes on its HTTP library's own errors
        raise TimeoutError if time.monotonic() > deadline else _Failure(error) from None
    return bytes(body)


def _pause(headers: Any) -> float | None:
    """The seconds that a server asks us to wait."""
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1)):
        with contextlib.suppress(ValueError):
            if (seconds := float(headers.get(name, "")) * unit) > 0:
                return seconds
    return None


def _read_completion(body: bytes) -> Completion:
    """Some providers send the status 200 before they know that they will fail, and then say so here."""
    try:
        data = json.loads(body)
        if error := data.get("error") or (choice := data["choices"][0]).get("error"):
            raise _Failure(error)
        reason = (choice.get("finish_reason") or "").lower() or None
        if reason not in FINISHED | UNFINISHED:
            raise _Failure(f"the reply broke off, with the finish reason {reason!r}")
        message, usage = choice["message"], data.get("usage") or {}
        reasoning = message.get("reasoning_content") or message.get("reasoning")
        return Completion(
            _text(message.get("content")),
            _text(reasoning) or _text(message.get("content"), "thinking"),
            reason,
            {name: int(usage.get(name) or 0) for name in ("prompt_tokens", "completion_tokens")},
        )
    except (AttributeError, LookupError, TypeError, ValueError, OverflowError, RecursionError):
        raise _Failure("it gave no chat completion; check its URL and key", may_pass=False) from None


def _text(content: Any, kind: str = "text") -> str:
    """The text of one kind in a message's content, which is a string or a list of typed parts."""
    if isinstance(content, list):
        return "".join(_text(part[kind]) for part in content if part["type"] == kind)
    return content if isinstance(content, str) and kind == "text" else ""
