"""Finding the move in a wordy answer."""

import re
from collections.abc import Sequence

from rally_agents.bots.base import NoLegalAnswer
from rally_env.support.text import printable

_THOUGHTS = re.compile(r".*</think>|<think>.*", re.DOTALL)
_VERDICT = re.compile(r"""(?:^\W*(?:final |my )?|")(?:move|action|answer)[\s*_"]*:\W*(\S.*)""", re.MULTILINE)
_CUE = r"(?:move|action|answer|choice|choose|pick|select|play|go with)(?: is| will be)?[\s:*`'\"]*"
_LONGEST = 20_000
"""Only an answer's end is read."""


def move_in(answer: str, legal: Sequence[str], actions: Sequence[str]) -> str:
    """The legal action that an answer settles on. Else NoLegalAnswer, in words for the one who gave it.

    A line such as `MOVE: forward` decides. Without one, the last action that is said to be chosen does,
    and else the only one that is stressed, or that is named at all.
    """
    text = _THOUGHTS.sub("", answer[-_LONGEST:].lower().replace("−", "-").replace("\\_", "_"), count=1)
    if verdicts := _VERDICT.findall(text):
        short = {action.removeprefix("play:"): action for action in actions}
        named = _named(verdicts[-1], short | _by_name(actions))[:1] or [verdicts[-1].strip("*`'\"}. ")]
    else:
        spellings = _by_name(actions)
        named = _named(text, spellings, _CUE)[-1:] or _named(text, spellings, r"[*`'\"]")
        named = named if len(set(named)) == 1 else _named(text, spellings)
    choices = list(dict.fromkeys(action for action in named if action in legal))
    if len(choices) == 1:
        return choices[0]
    if choices:
        raise NoLegalAnswer(f"the answer names several actions: {', '.join(choices)}")
    raise NoLegalAnswer(
        f"{printable(named[-1])!r:.60} is not legal now" if named else "the answer names no action"
    )


def _by_name(actions: Sequence[str]) -> dict[str, str]:
    return {action.lower(): action for action in actions}


def _named(text: str, spellings: dict[str, str], after: str = "") -> list[str]:
    """The actions that stand in a text as whole words. A space may go with a colon, or stand for any sign."""
    names = sorted(spellings, key=len, reverse=True)
    loose = (re.escape(name).replace("_", "[_ ]").replace(":", r"(?: ?: ?| )\+?") for name in names)
    pattern = rf"{after}(?<![a-z0-9_])(?:{'|'.join(f'({name})' for name in loose)})(?![a-z0-9_]|[.:]\w)"
    return [spellings[names[(found.lastindex or 1) - 1]] for found in re.finditer(pattern, text)]
