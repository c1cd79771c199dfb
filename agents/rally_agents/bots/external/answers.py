"""Reading the move in a language model's reply. Where there is any doubt, no move is read."""

import contextlib
import json
import re
from collections.abc import Sequence

from rally_agents.bots.errors import NoLegalAnswer
from rally_env.support.text import printable

_THOUGHT = r"(?:\w{1,12}:)?(?:think|thinking|thought|reasoning|analysis|scratchpad)"
_THINKING_BEGINS = re.compile(
    rf"[<\[◁]{_THOUGHT}[>\]▷]|<\|(?:begin_of_thought|start_thinking)\|>|<\|channel\|?>(?:analysis|thought)",
    re.IGNORECASE,
)
_THINKING_ENDS = re.compile(
    rf"[<\[◁]/{_THOUGHT}[>\]▷]|<\|(?:end_of_thought|end_thinking)\|>|<channel\|>|final<\|message\|>",
    re.IGNORECASE,
)
_LABEL = re.compile(
    r"(?:^|(?<=[.!?…]\s))[ \t*_`#]{0,12}"
    r"(?:(?:final |my )?(?:move|action|answer)[ *_`]{0,4}:[ *_`]{0,8}){1,2}",
    re.IGNORECASE | re.MULTILINE,
)
"""`MOVE:` or the like at the start of a line or a sentence, so that "Worst move:" is no label."""
_END_TOKEN = re.compile(r"<[|\uff5c][^<>\s]{1,30}[|\uff5c]>|</s>|<(?:eos|pad|end_of_turn|turn\|)>")
"""A tokenizer's special token, which ends a reply that was decoded with them."""
_MARKUP = str.maketrans("−–", "--", "*`'\"“”‘’\\")  # noqa: RUF001 (models write these quotation marks)
_PRIVATE_USE = 0xF0000
"""The first of Unicode's 65,534 characters in a row that have no meaning."""
_SEPARATORS = re.compile(r"[\s:_]+\+?")


def read_move(reply: str, legal: Sequence[str], actions: Sequence[str] = ()) -> str:
    """Read the move that a language model has settled on, as `llm:` players and the text environments do.

    Once its thinking is set aside, the reply must end with `MOVE: <action>`, or be nothing but an action's
    name, or be a JSON object with an "action".

    Args:
        reply: The model's text.
        legal: The names of the legal actions.
        actions: All the game's actions. With them, an illegal one is never taken for a misspelt legal one.

    Returns:
        One of `legal`.

    Raises:
        NoLegalAnswer: The reply settles on no legal move. The message is fit to be sent to the model.
    """
    if reply.strip() in legal:
        return reply.strip()
    names = (*legal, *actions)
    reply, hidden = _with_names_hidden(reply, names)
    answer = _END_TOKEN.sub("\n", split_thinking(reply)[1]).strip()
    stated = [text.translate(hidden) for text in _json_actions(answer) or _labelled(answer)]
    *earlier, move = _actions_named(stated or [answer.translate(hidden)], names)
    if move is None:
        last = stated[-1] if stated else ""
        if last and "\n" not in last:
            raise NoLegalAnswer(f"{printable(last[:60])!r} is not legal now")
        raise NoLegalAnswer("the answer does not end with its move" if last else "the answer names no action")
    if len(moves := dict.fromkeys(filter(None, [*earlier, move]))) > 1:
        raise NoLegalAnswer(f"the answer names several actions: {', '.join(moves):.200}")
    if move not in legal:
        raise NoLegalAnswer(f"{move!r} is not legal now")
    return move


def split_thinking(reply: str) -> tuple[str, str]:
    """A reply's thinking, and the answer that follows it. Thinking that never ends leaves no answer.

    An end needs no beginning, since some chat templates put the opening tag into the prompt.
    """
    end = max((found.end() for found in _THINKING_ENDS.finditer(reply)), default=0)
    if _THINKING_BEGINS.search(reply, end):
        end = len(reply)
    return reply[:end].strip(), reply[end:].strip()


def _with_names_hidden(reply: str, names: Sequence[str]) -> tuple[str, dict[int, str]]:
    """Put a private character in place of each name, such as `move:2`, that could be taken for a label, a tag
    or markup. Also returns the table for `str.translate` that puts the names back."""
    hidden: dict[int, str] = {}
    for name in sorted(filter(None, set(names)), key=lambda name: (-len(name), name)):
        if name[0] in "*_`{":
            pattern = rf"(?<![^\s>]){re.escape(name)}(?![^\s<])"
        elif _LABEL.search(name) or _END_TOKEN.search(name) or split_thinking(name)[0]:
            flags = "" if _LABEL.sub("", name) in names else "(?i)"  # or "MOVE:2" would be two actions
            pattern = rf"{flags}(?<![^\W_]){re.escape(name)}(?![^\W_])"
        else:
            continue
        reply, count = re.subn(pattern, chr(code := _PRIVATE_USE + len(hidden)), reply)
        hidden |= {code: name} if count else {}
    return reply, hidden


def _json_actions(answer: str) -> list[str]:
    """The actions of an answer that is one JSON object, perhaps in a Markdown code block."""
    text = answer.strip("`").removeprefix("json").strip()
    with contextlib.suppress(ValueError, RecursionError):
        pairs = json.loads(text, object_pairs_hook=list) if text.startswith("{") else []
        return [str(value) for key, value in pairs if key.lower() in ("action", "move")]
    return []


def _labelled(answer: str) -> list[str]:
    """What follows each label: the rest of its line, and after the last label the rest of the answer."""
    parts = [part.strip() for part in _LABEL.split(answer)[1:]]
    return [part.partition("\n")[0] for part in parts[:-1]] + parts[-1:]


def _actions_named(texts: list[str], names: Sequence[str]) -> list[str | None]:
    """The action that each whole text names, or None. A loose spelling counts only if it fits just one."""
    found: list[str | None] = [None] * len(texts)
    for spelling in (str, _without_markup, _words):
        known: dict[str, str | None] = {}
        for name in set(names):
            known[spelling(name)] = None if spelling(name) in known else name
        found = [action or known.get(spelling(text)) for action, text in zip(found, texts, strict=True)]
    return found


def _without_markup(text: str) -> str:
    return text.translate(_MARKUP).strip().removesuffix(".").strip("_<>").lower()


def _words(text: str) -> str:
    return _SEPARATORS.sub(" ", _without_markup(text))
