"""Sentences from data. The JavaScript export reads the same data, so each sentence is written once.

In a template, `{row}` stands for the value of a field. `{kind|car}` looks that value up in the list of
terms called `car`, and stands for the template that it finds there, or else for the one under "*".
"""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Any

import numpy as np

Fields = Mapping[str, Any]
"""An event, or the facts of a refusal."""

COMMON_REASONS = {
    "over": "The game is over.",
    "unknown": "There is no such action.",
    "illegal": "That is not legal now.",
}
SECRET_MOVE = "makes a secret move"
_PLACEHOLDER = re.compile(r"\{(\w+)(?:\|(\w+))?\}")


@dataclass(frozen=True)
class Phrase:
    """A part of a move's sentence, which is said for each event that has all the values in `when`."""

    when: Fields
    """It includes a `type`."""
    text: str
    again: str | None = None
    """What is said for the second such event and later ones, if not `text`."""
    unless: Sequence[Fields] = ()
    """Nothing is said if any event of the move matches one of these."""


@dataclass(frozen=True)
class Wording:
    """All that a game says about moves."""

    phrases: Sequence[Phrase]
    """In the order in which they are said."""
    reasons: Mapping[str, str]
    """A template for each reason why an action may be illegal."""
    terms: Mapping[str, Mapping[str, str]]

    def sentence(self, events: Sequence[Fields]) -> str:
        """A move in words, from its events. It has no subject: "rolls forward to lane 2, row 5"."""
        types = {event["type"] for event in events}
        phrases = (phrase for phrase in self.phrases if phrase.when["type"] in types)
        return "".join(text for phrase in phrases for text in self._said(phrase, events))

    def reason(self, name: str, facts: Fields) -> str:
        """Why an action is illegal, as a whole sentence."""
        text = self.filled(self.reasons[name], facts)
        return text[0].upper() + text[1:]

    def filled(self, template: str, fields: Fields) -> str:
        def value_of(placeholder: re.Match[str]) -> str:
            name, terms = placeholder.groups()
            text = _spelt(fields[name])
            if terms is None:
                return text
            return self.filled(self.terms[terms].get(text, self.terms[terms].get("*", "")), fields)

        return _PLACEHOLDER.sub(value_of, template)

    def _said(self, phrase: Phrase, events: Sequence[Fields]) -> Iterator[str]:
        for count, event in enumerate(_matching(phrase.when, events)):
            if not any(_matching(pattern, events) for pattern in phrase.unless):
                yield self.filled(phrase.again if count and phrase.again is not None else phrase.text, event)


def refusal_of(index: int, names: Sequence[str], mask: np.ndarray) -> str:
    """The error's text for an action that is out of range, or that the mask does not allow."""
    if not 0 <= index < len(names):
        return f"there is no action {index}: they run from 0 to {len(names) - 1}"
    return f"{names[index]!r} is not legal now; legal: {', '.join(compress(names, mask))}"


def _matching(pattern: Fields, events: Sequence[Fields]) -> list[Fields]:
    return [event for event in events if pattern.items() <= event.items()]


def _spelt(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:g}"
    return value if isinstance(value, str) else json.dumps(value)
