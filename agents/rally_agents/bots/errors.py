"""What can go wrong with a bot."""

import contextlib
from collections.abc import Iterator

from rally_agents.bots.credentials import redacted
from rally_env import IllegalAction, RallyError


class BotError(RallyError):
    """A bot cannot be loaded, or cannot play what it was given."""


class NoLegalAnswer(BotError, IllegalAction):
    """A bot has not answered with a legal action."""


def nothing_to_choose() -> BotError:
    return BotError("there is nothing to choose: the game is over, or this seat is waiting")


@contextlib.contextmanager
def blamed_on(bot: str) -> Iterator[None]:
    """Turn any exception from someone else's bot into a BotError of one line that names it, and no secret."""
    try:
        yield
    except RallyError:
        raise
    except Exception as error:
        raise BotError(redacted(f"{bot} failed: {type(error).__name__}: {error}")) from error
