"""What the package raises for bad input. None of these leaves anything changed."""

import difflib
from collections.abc import Iterable


class RallyError(ValueError):
    """A mistake in what the caller supplied; the message names the cause."""


class IllegalAction(RallyError):
    """The action does not exist, or may not be taken now."""


class InvalidRules(RallyError):
    """A rule option is unknown or out of range."""


class UnknownOption(InvalidRules, TypeError):
    """An environment has no such keyword. Libraries that probe for one expect Python's own TypeError."""


class InvalidPosition(RallyError):
    """A position is malformed, or breaks the rules of the game."""


class InvalidReplay(RallyError):
    """A replay is damaged, or of a version that this release does not read."""


class InvalidGame(RallyError):
    """A game from outside the package is malformed, or breaks an invariant."""


class MissingExtra(ImportError):
    """An optional dependency is not installed; the message says what to install."""


def did_you_mean(word: object, choices: Iterable[str]) -> str:
    """A hint to append to a message; empty when nothing is near."""
    nearest = difflib.get_close_matches(str(word).lower(), list(choices), n=1)
    return f" (did you mean {nearest[0]!r}?)" if nearest else ""
