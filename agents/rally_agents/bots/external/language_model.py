"""A language model as a player, through any OpenAI-compatible endpoint."""

import functools
import os
import re
from collections import Counter
from collections.abc import Sequence
from typing import Annotated, Any
from urllib.parse import urlsplit

from pydantic import Field

from rally_agents.bots.base import BotError, NoLegalAnswer, Outage
from rally_agents.bots.external.answers import move_in
from rally_agents.bots.external.remote import OutsideBot, is_whole_url
from rally_agents.bots.naming import MODEL_PREFIX, URL_PREFIXES
from rally_env import View
from rally_env.support.extras import require_extra
from rally_env.support.schema import Model, Real, Whole
from rally_env.support.text import printable

BASE_URL = "OPENAI_BASE_URL"
REMEMBERED = 30
"""The sentences of history in a prompt."""
USAGE = "requests", "prompt_tokens", "completion_tokens", "bad_answers"
_SHORTEST_SECRET = 8
"""A shorter key is a stand-in, and may well be a part of a move's name."""
_TASK = "You play to win. Each message asks for one action. "
_FORMAT = "Think briefly if you like, and end with a line of the form MOVE: <action>"


class Endpoint(Model):
    """The options of `llm:MODEL`. docs/language-models.md explains them."""

    base_url: str | None = None
    key_variable: str = "OPENAI_API_KEY"
    temperature: Annotated[Real, Field(ge=0)] | None = None
    max_tokens: Annotated[Whole, Field(ge=1)] | None = None
    tries: Annotated[Whole, Field(ge=1, le=20)] = 3
    retries: Annotated[Whole, Field(ge=0, le=1000)] = 6
    timeout: Annotated[Real, Field(gt=0, le=10**5)] = 120
    at_once: Annotated[Whole, Field(ge=1, le=256)] = 4


class LanguageModel(OutsideBot):
    def __init__(self, model: str, endpoint: Endpoint) -> None:
        require_extra("openai", "openai")
        if not model:
            raise BotError(f"{MODEL_PREFIX} needs a model's name after it")
        self.model, self.endpoint, self.at_once = model, endpoint, endpoint.at_once
        self._url = _checked_url(model, endpoint.base_url or os.environ.get(BASE_URL, ""))
        if "key_variable" in endpoint.model_fields_set and endpoint.key_variable not in os.environ:
            raise BotError(
                f"{MODEL_PREFIX}{model}: key_variable: should name an environment variable that is set"
            )
        play = endpoint.model_dump(include={"temperature", "max_tokens", "tries"}, exclude_defaults=True)
        self.name = ",".join([MODEL_PREFIX + model, *(f"{key}={value}" for key, value in play.items())])
        self.reset(0)

    def reset(self, seed: int) -> None:
        self.usage: Counter[str] = Counter(dict.fromkeys(USAGE, 0))
        self._history: list[str] = []

    def decide(self, view: View, history: Sequence[str] = ()) -> str:
        self._history = [*self._history, *history][-max(REMEMBERED, len(history)) :]
        if len(legal := view.legal_actions()) == 1:
            return legal[0]
        variant, choices = view.variant, f"Legal actions: {', '.join(legal)}\n{_FORMAT}"
        lately = "\n".join(["What happened lately:", *self._history, "", ""]) if self._history else ""
        messages = [
            {"role": "system", "content": f"{variant.engine.explain(variant.options)}\n{_TASK}{_FORMAT}"},
            {
                "role": "user",
                "content": f"{lately}You are seat {view.position()['seat']}.\n{view.text()}\n\n{choices}",
            },
        ]
        for _ in range(self.endpoint.tries):
            answer = self._complete(messages)
            try:
                return move_in(answer, legal, variant.action_names)
            except NoLegalAnswer as error:
                self.usage["bad_answers"] += 1
                cause = self._without_secrets(str(error))
            messages += [
                {"role": "assistant", "content": answer or "…"},
                {"role": "user", "content": f"That will not do: {cause}.\n{choices}"},
            ]
        raise NoLegalAnswer(f"no legal move in {self.endpoint.tries} answers; in the last, {cause}")

    @property
    def _key(self) -> str:
        """Read at each use, so that it does not travel with the bot. A local server takes any."""
        return os.environ.get(self.endpoint.key_variable, "").strip() or "no-key"

    def _complete(self, messages: list[dict[str, str]]) -> str:
        """The client retries rate limits, server errors and lost connections by itself."""
        import openai

        endpoint = self.endpoint
        sampling = endpoint.model_dump(include={"temperature", "max_tokens"}, exclude_none=True)
        client = _client(self._url, self._key, endpoint.timeout, endpoint.retries)
        try:
            reply = client.chat.completions.create(model=self.model, messages=messages, **sampling)
            answer = str(reply.choices[0].message.content or "")
            tokens = {name: int(getattr(reply.usage, name, 0) or 0) for name in USAGE if "tokens" in name}
        except openai.OpenAIError as error:
            raise Outage(
                f"the endpoint of {self.name} failed: {self._without_secrets(str(error)):.300}"
            ) from None
        except (AttributeError, LookupError, TypeError, ValueError):
            raise Outage(
                f"the endpoint of {self.name} gave no chat completion; check its URL and key"
            ) from None
        self.usage.update(tokens, requests=1)
        answer = answer.replace(self._key, "…") if len(self._key) >= _SHORTEST_SECRET else answer
        return answer.encode(errors="replace").decode()

    def _without_secrets(self, text: str) -> str:
        """A server may quote what it was sent."""
        secrets = filter(None, (self._key, urlsplit(self._url).password, urlsplit(self._url).query))
        return printable(re.sub("|".join(map(re.escape, secrets)), "…", text))


def _checked_url(model: str, url: str) -> str:
    """It is not quoted, since it may hold a password."""
    url = url.strip()
    if url.lower().startswith(URL_PREFIXES) and is_whole_url(url) and url.isprintable():
        return url
    raise BotError(
        f"{MODEL_PREFIX}{model} needs the URL of its endpoint, for there is no default: set {BASE_URL}, "
        f"or name it as {MODEL_PREFIX}{model},base_url=http://127.0.0.1:8080/v1"
    )


@functools.lru_cache(maxsize=16)
def _client(url: str, key: str, timeout: float, retries: int) -> Any:
    import openai

    return openai.OpenAI(base_url=url, api_key=key, timeout=timeout, max_retries=retries)
