"""A language model as a player, through any OpenAI-compatible endpoint."""

import difflib
import hashlib
import json
import os
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Self

from pydantic import Field, model_validator
from pydantic_core import from_json

from rally_agents.bots.base import Outage
from rally_agents.bots.credentials import is_secret_name, redacted
from rally_agents.bots.errors import BotError, NoLegalAnswer
from rally_agents.bots.external import MODEL_PREFIX
from rally_agents.bots.external.access import (
    OPENAI_KEY,
    OPENAI_URL,
    is_openai_host,
    is_whole_url,
    refuse_redacted,
    token_variable,
)
from rally_agents.bots.external.answers import read_move
from rally_agents.bots.external.prompts import Message, Prompter
from rally_agents.bots.external.remote import OutsideBot
from rally_env import View
from rally_env.support.extras import require_extra
from rally_env.support.files import read_text
from rally_env.support.outputs import note_inputs
from rally_env.support.schema import Real, Whole, require

if TYPE_CHECKING:
    from rally_agents.bots.external.completions import Completion, Connection

USAGE = "requests", "prompt_tokens", "completion_tokens", "bad_answers"
_FOR_THE_CLIENT = {
    "url",
    "base_url",
    "api_base",
    "headers",
    "default_headers",
    "extra_headers",
    "extra_query",
}


class Endpoint(Prompter):
    """The options of `llm:MODEL`. docs/language-models.md explains them."""

    base_url: str | None = None
    key_variable: str | None = None
    temperature: Annotated[Real, Field(ge=0)] | None = None
    max_tokens: Whole | None = None
    tries: Annotated[Whole, Field(ge=1, le=20)] = 3
    retries: Annotated[Whole, Field(ge=0, le=1000)] = 6
    timeout: Annotated[Real, Field(gt=0, le=10**5)] = 120
    at_once: Annotated[Whole, Field(ge=1, le=256)] = 4
    extra_body: dict[str, Any] = Field(default_factory=dict)
    """Further parameters of each request. Every option that is not one of ours is added to them."""

    @model_validator(mode="before")
    @classmethod
    def _gather(cls, options: Mapping[str, Any]) -> dict[str, Any]:
        """Read `system_file` into `system`, and move the request's own parameters into `extra_body`."""
        known = [*cls.model_fields, "system_file"]
        ours = {key: value for key, value in options.items() if key in known}
        body = _json_value("extra_body", ours.get("extra_body", {}))
        require(isinstance(body, dict), "extra_body: should be a JSON object")
        for key in options.keys() - ours.keys():
            for meant in difflib.get_close_matches(key, known, n=1, cutoff=0.85):
                raise ValueError(f"unknown key {key!r}; did you mean {meant!r}? If not, put it in extra_body")
            body = body | {key: _json_value(key, options[key])}
        if "system_file" in ours:
            require("system" not in ours, "give system or system_file, not both")
            ours["system"] = read_system_prompt(ours.pop("system_file"))
        return ours | {"extra_body": dict(sorted(body.items()))}

    @model_validator(mode="after")
    def _check_parameters(self) -> Self:
        """Refuse a key that would be sent as a parameter, and whatever the player itself must decide."""
        for key, value in self.extra_body.items():
            require(
                not (key in _FOR_THE_CLIENT or (is_secret_name(key) and not isinstance(value, bool))),
                f"unknown key {key!r}; name the endpoint with base_url, and its key with key_variable",
            )
            is_ours = key in ("model", "messages") or (key == "response_format" and self.constrain)
            is_ours |= key == "stream" and bool(value)
            require(not is_ours, f"{key}: cannot be passed on, since the player itself decides it")
        return self

    @property
    def parameters(self) -> dict[str, Any]:
        """What each request has besides the model and the messages."""
        return self.model_dump(include={"temperature", "max_tokens"}, exclude_none=True) | self.extra_body

    def options_of_play(self) -> list[str]:
        """Each option that changes how the model plays, as `key=value`. A system prompt is a digest."""
        plain = {"temperature", "max_tokens", "tries", "history", "constrain"}
        options = self.model_dump(include=plain, exclude_defaults=True) | self.extra_body
        if self.system is not None:
            options["system"] = hashlib.sha256(ascii(self.system).encode()).hexdigest()[:16]
        return [f"{key}={json.dumps(value, sort_keys=True)}" for key, value in options.items()]


class LanguageModel(OutsideBot):
    """Asks a model for each move in a new chat, and asks again if the reply settles on no legal one."""

    transcript: list[list[dict[str, Any]]] | None = None
    """Set this to a list, and it gets the exchanges of each decision of the game under way."""

    def __init__(self, model: str, endpoint: Endpoint) -> None:
        require_extra("openai", "openai")
        if not model:
            raise BotError(f"{MODEL_PREFIX} needs a model's name after it")
        self.model, self.endpoint, self.at_once = model, endpoint, endpoint.at_once
        self._url = _checked_url(model, endpoint.base_url or os.environ.get(OPENAI_URL, ""))
        if endpoint.key_variable is not None and endpoint.key_variable not in os.environ:
            raise BotError(
                f"{MODEL_PREFIX}{model}: key_variable: should name an environment variable that is set"
            )
        self.name = redacted(",".join([MODEL_PREFIX + model, *endpoint.options_of_play()]))
        self.reset(0)

    def reset(self, seed: int) -> None:
        self.usage: Counter[str] = Counter(dict.fromkeys(USAGE, 0))
        self._history: list[str] = []
        self.transcript = None if self.transcript is None else []

    def decide(self, view: View, history: Sequence[str] = ()) -> str:
        self._history = self.endpoint.latest([*self._history, *history])
        if len(legal := view.legal_actions()) == 1:
            return legal[0]
        messages = self.endpoint.messages(view, self._history)
        exchanges: list[dict[str, Any]] = []
        if self.transcript is not None:
            self.transcript.append(exchanges)
        for _ in range(self.endpoint.tries):
            completion = self._complete(messages, legal)
            exchanges.append(exchange := _exchange(messages, completion, view))
            if exchange["action"] is not None:
                return exchange["action"]
            self.usage["bad_answers"] += 1
            messages = self.endpoint.again(messages, completion.reply, exchange["error"], legal)
        raise NoLegalAnswer(f"no legal move in {len(exchanges)} answers; in the last, {exchange['error']}")

    def _complete(self, messages: list[Message], legal: list[str]) -> "Completion":
        endpoint = self.endpoint
        request = {"model": self.model, "messages": messages, **endpoint.parameters}
        if endpoint.constrain:
            request["response_format"] = endpoint.response_format(legal)
        try:
            completion = self._connection().complete(request)
        except Outage as error:
            raise Outage(f"the endpoint of {self.name} failed: {error}") from None
        self.usage.update(completion.tokens, requests=1)
        return completion

    def _connection(self) -> "Connection":
        """OpenAI's key goes to no other host than its own, unless `key_variable` names it."""
        from rally_agents.bots.external.completions import Connection  # only now: it needs the extra

        endpoint, is_home, own = self.endpoint, is_openai_host(self._url), token_variable(self._url)
        variable = endpoint.key_variable or (OPENAI_KEY if is_home and own not in os.environ else own)
        has_account = is_home and variable == OPENAI_KEY
        return Connection(self._url, variable, has_account, endpoint.timeout, endpoint.retries)


def read_system_prompt(file: str | Path) -> str:
    """The text of a file that replaces the system message."""
    note_inputs(path := Path(file).expanduser())
    return read_text(path).strip()


def _exchange(messages: list[Message], completion: "Completion", view: View) -> dict[str, Any]:
    """A request and its reply, with the `action` that was read or else the `error`."""
    action = error = None
    try:
        if completion.is_cut_off:
            raise NoLegalAnswer(f"the answer was cut off ({completion.finish_reason})")
        action = read_move(completion.reply, view.legal_actions(), view.variant.action_names)
    except NoLegalAnswer as cause:
        error = str(cause)
    return {"messages": messages, **completion._asdict(), "action": action, "error": error}


def _json_value(key: str, text: Any) -> Any:
    """An option's value as JSON, or as the text itself if it is a plain word."""
    if not isinstance(text, str):
        return text
    try:
        return from_json(text.lower() if text.lower() in ("true", "false") else text, allow_inf_nan=False)
    except ValueError as error:
        is_word = not re.match(r"""[\[{"']|[+-]?\.?\d[\d.,_]*$|$""", text)
        require(is_word, f"{key}: should be a word or valid JSON ({error})")
        return text


def _checked_url(model: str, url: str) -> str:
    """The URL, if it is a whole one. The error does not quote it, since it may hold a password."""
    refuse_redacted(url := url.strip())
    if is_whole_url(url):
        return url
    raise BotError(
        f"{MODEL_PREFIX}{model} needs the URL of its endpoint, for there is no default: set {OPENAI_URL}, "
        f"or name it as {MODEL_PREFIX}{model},base_url=http://127.0.0.1:8080/v1"
    )
