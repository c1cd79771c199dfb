"""Getting one chat completion from an OpenAI-compatible endpoint. The `openai` client retries and waits."""

import contextlib
import functools
import json
import os
import re
import time
from typing import Any, NamedTuple
from urllib.parse import urlsplit

import httpx2
import openai

from rally_agents.bots.base import Outage
from rally_agents.bots.credentials import masked, secrets_in
from rally_agents.bots.external.access import read_token
from rally_env.support.text import printable

MAX_BODY_BYTES = 32 * 2**20
FINISHED = {None, "stop", "stop_sequence", "eos", "eos_token", "end_turn", "complete", "completed"}
"""The finish reasons of a reply that the model itself brought to an end."""
_TOO_LONG = {"length", "max_tokens", "model_length", "model_context_window_exceeded", "token_limit_reached"}
_FILTERED = {"content_filter", "content_filtered", "guardrail_intervened", "refusal", "sensitive"}
_FILTERED |= {"safety", "recitation", "blocklist", "prohibited_content", "spii"}
_TOOL_CALLS = {"tool_calls", "tool_call", "tool_use", "function_call", "malformed_function_call"}
UNFINISHED = {"repetition", *_TOO_LONG, *_FILTERED, *_TOOL_CALLS}
"""The finish reasons of a bad answer. Any reason in neither set, such as `abort`, is the provider's fault."""
_SHORTEST_KEY = 8
"""A shorter key is a stand-in, and may well be a part of a move's name."""


class Completion(NamedTuple):
    reply: str
    reasoning: str
    """The thinking that the server has set apart from the reply, if any."""
    finish_reason: str | None
    tokens: dict[str, int]

    @property
    def is_cut_off(self) -> bool:
        return self.finish_reason in UNFINISHED


class Connection(NamedTuple):
    """Where an endpoint is, what it is sent, and how patient to be with it."""

    url: str
    key_variable: str
    has_account: bool
    """Whether it also gets the organisation, the project and the headers that `OPENAI_…` variables name."""
    timeout: float
    retries: int

    def complete(self, request: dict[str, Any]) -> Completion:
        """Send a request. Raises Outage if no attempt succeeds."""
        key = read_token(self.key_variable)
        secrets = {key, *secrets_in(self.url)}
        create = _client(self, key, os.getpid()).chat.completions.with_raw_response.create
        try:
            response = create(model=request["model"], messages=request["messages"], extra_body=request)
            reply, reasoning, finish_reason, tokens = _read_completion(response.content)
        except openai.APIError as error:
            raise Outage(f"{printable(masked(self._cause(error), secrets)):.400}") from None
        reply, reasoning = (masked(text, secrets, _SHORTEST_KEY) for text in (reply, reasoning))
        return Completion(reply, reasoning, finish_reason, tokens)

    def _cause(self, error: openai.APIError) -> str:
        if isinstance(error, openai.APITimeoutError):
            return f"no whole reply within the timeout of {self.timeout:g} s"
        if not isinstance(error, openai.APIStatusError):
            return f"{error} {error.__cause__ or ''}".strip()
        if error.response.is_redirect:
            return "it redirects elsewhere, where its key must not follow: name the URL that answers"
        if isinstance(error, openai.AuthenticationError):
            return f"give its key in {self.key_variable}, or name a key_variable (status 401: {error.body})"
        return f"status {error.status_code}: {error.body}"


@functools.lru_cache(maxsize=16)
def _client(connection: Connection, key: str, process: int) -> openai.OpenAI:
    """A forked process gets its own client, so that it shares no socket with its parent."""
    key, parts = key or "no-key", urlsplit(connection.url)  # a local server takes any key
    headers: dict[str, Any] = {}
    if not connection.has_account:
        custom = re.findall(r"^\s*([^:\n]*?)\s*:", os.environ.get("OPENAI_CUSTOM_HEADERS", ""), re.MULTILINE)
        names = {"OpenAI-Organization", "OpenAI-Project", *custom}
        headers = {name: openai.Omit() for name in names if name.lower() != "authorization"}
        headers["Authorization"] = f"Bearer {key}"
    return openai.OpenAI(
        base_url=parts._replace(query="", fragment="").geturl(),
        api_key=key,
        timeout=connection.timeout,
        max_retries=connection.retries,
        default_headers=headers,
        http_client=_WholeReplies(params=parts.query, follow_redirects=False),
    )


class _WholeReplies(openai.DefaultHttpxClient):
    """Reads each reply to its end, so that the `openai` client also retries what fails after a status of 200.

    A provider may send that status at once, then spaces for as long as it likes, and then an error.
    """

    def send(self, request: httpx2.Request, **options: Any) -> httpx2.Response:
        deadline, body = time.monotonic() + request.extensions["timeout"]["read"], bytearray()
        options["stream"] = True
        with contextlib.closing(super().send(request, **options)) as response:
            for chunk in response.iter_bytes():
                body += chunk
                if time.monotonic() > deadline:
                    raise httpx2.ReadTimeout("the reply has not ended")
                if len(body) > MAX_BODY_BYTES:
                    raise httpx2.ReadError(f"the reply is longer than {MAX_BODY_BYTES // 2**20} MB")
        status, content = response.status_code, bytes(body)
        if response.is_success and (failure := _providers_failure(content)):
            status, content = httpx2.codes.BAD_GATEWAY.value, failure.encode(errors="replace")
        response.headers.pop("Content-Encoding", None)  # the body has been decoded
        return httpx2.Response(status, headers=response.headers, content=content, request=request)


_MALFORMED = AttributeError, LookupError, TypeError, ValueError, OverflowError, RecursionError


def _providers_failure(body: bytes) -> str | None:
    with contextlib.suppress(*_MALFORMED):
        data = json.loads(body)
        if error := data.get("error") or (choice := data["choices"][0]).get("error"):
            return f"it answered with an error: {error}"
        if (reason := _finish_reason(choice)) not in FINISHED | UNFINISHED:
            return f"the reply broke off, with the finish reason {reason!r}"
    return None


def _read_completion(body: bytes) -> Completion:
    try:
        data = json.loads(body)
        choice, usage = data["choices"][0], data.get("usage") or {}
        message = choice["message"]
        reasoning = message.get("reasoning_content") or message.get("reasoning")
        return Completion(
            _text(message.get("content")),
            _text(reasoning) or _text(message.get("content"), "thinking"),
            _finish_reason(choice),
            {name: int(usage.get(name) or 0) for name in ("prompt_tokens", "completion_tokens")},
        )
    except _MALFORMED:
        raise Outage("it gave no chat completion; check its URL and key") from None


def _finish_reason(choice: dict[str, Any]) -> str | None:
    """In lower case, and without any detail after a colon."""
    return (choice.get("finish_reason") or "").partition(":")[0].lower() or None


def _text(content: Any, kind: str = "text") -> str:
    """The text of one kind in a message's content, which is a string or a list of typed parts."""
    if isinstance(content, list):
        return "".join(_text(part[kind]) for part in content if part["type"] == kind)
    is_wanted = isinstance(content, str) and kind == "text"
    return content.encode(errors="replace").decode() if is_wanted else ""  # without halves of characters
