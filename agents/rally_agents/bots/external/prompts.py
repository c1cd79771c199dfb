"""What a language model is told. `llm:` players, the text environments and collected chats all use this."""

import json
from collections.abc import Mapping, Sequence
from typing import Annotated, Any

from pydantic import Field

from rally_agents.bots.base import movers_view, with_choice
from rally_agents.bots.external.answers import split_thinking
from rally_env import View
from rally_env.core.state import Position
from rally_env.support.schema import Model, Whole

Message = dict[str, str]
LONGEST_QUOTE = 500
"""How many characters of a bad answer are sent back, so that a runaway one cannot fill the context."""
_TASK = "You play to win. Each message asks for one action. "
_AS_LINE = "Think briefly if you like, and end with a line of the form MOVE: <action>"
_AS_JSON = 'Answer with JSON of the form {"action": "<action>"}'


class Prompter(Model):
    """Builds the chat that asks a language model for a move.

    Attributes:
        system: Replaces the system message, which by default has the rules in force. "" leaves it out.
        history: How many of the game's latest sentences the user message has.
        constrain: Ask for a JSON object, as `response_format` describes it, and not for a `MOVE:` line.
    """

    system: str | None = None
    history: Annotated[Whole, Field(ge=0, le=10_000)] = 30
    constrain: bool = False

    def messages(self, position: Position | View, history: Sequence[str] = ()) -> list[Message]:
        """The chat for one decision.

        Args:
            position: A whole position, or the mover's view. Only what the mover knows is used.
            history: What has happened in public, in sentences, the latest last.

        Returns:
            The system message and the user message, each a dict with a `role` and a `content`.
        """
        view = movers_view(position) if isinstance(position, Mapping) else with_choice(position)
        system, variant, lately = self.system, view.variant, self.latest(history)
        if system is None:
            system = f"{variant.engine.explain(variant.options)}\n{_TASK}{self._form}"
        lines = ["What happened lately:", *lately, ""] if lately else []
        lines += [f"You are seat {view.position()['seat']}.", view.text(), ""]
        user = {"role": "user", "content": "\n".join([*lines, self._choices(view.legal_actions())])}
        return [{"role": "system", "content": system}, user] if system else [user]

    def again(self, messages: list[Message], reply: str, cause: str, legal: Sequence[str]) -> list[Message]:
        """The chat that asks again after a bad reply. It quotes only the latest one, so it does not grow.

        Args:
            messages: The chat that got the reply.
            reply: The model's text. The end of its answer is quoted, and none of its thinking.
            cause: Why no move was read.
            legal: The names of the legal actions.

        Returns:
            The first question, the bad answer, and a user message with the cause.
        """
        answer = split_thinking(reply)[1]
        quote = answer if 0 < len(answer) <= LONGEST_QUOTE else f"…{answer[-LONGEST_QUOTE:]}"
        return [
            *messages[: 1 + (messages[0]["role"] == "system")],
            {"role": "assistant", "content": quote},
            {"role": "user", "content": f"That will not do: {cause}.\n{self._choices(legal)}"},
        ]

    def reply(self, action: str) -> str:
        """The shortest reply that makes a move in the form that the prompt asks for.

        Args:
            action: Its name.

        Returns:
            A `MOVE:` line, or with `constrain` a JSON object.
        """
        return json.dumps({"action": action}) if self.constrain else f"MOVE: {action}"

    @staticmethod
    def response_format(legal: Sequence[str]) -> dict[str, Any]:
        """The request parameter that holds a reply to one of the legal actions, by a JSON schema.

        Args:
            legal: Their names.

        Returns:
            The value of `response_format` in a chat completion request.
        """
        schema = {
            "type": "object",
            "properties": {"action": {"type": "string", "enum": list(legal)}},
            "required": ["action"],
            "additionalProperties": False,
        }
        return {"type": "json_schema", "json_schema": {"name": "move", "strict": True, "schema": schema}}

    def latest(self, history: Sequence[str]) -> list[str]:
        """The sentences of a history that a prompt has."""
        return list(history[max(len(history) - self.history, 0) :])

    @property
    def _form(self) -> str:
        return _AS_JSON if self.constrain else _AS_LINE

    def _choices(self, legal: Sequence[str]) -> str:
        return f"Legal actions: {', '.join(legal)}\n{self._form}"
