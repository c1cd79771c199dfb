"""The kinds of action that a study measures. A kind is a name that `without=` takes."""

from collections import defaultdict
from collections.abc import Iterable

from rally_agents.bots.restricted import starts_of

MOST_KINDS, MOST_WITH_NUMBERS = 24, 12


def kinds_of(actions: Iterable[str]) -> list[str]:
    """Each first word of the names, such as `discard`, or else what it begins, such as `play:sand`.

    First words are split in order while the kinds stay few, and by numbers only while they stay very few.
    """
    by_verb: defaultdict[str, dict[str, None]] = defaultdict(dict)
    for starts in map(starts_of, actions):
        by_verb[starts[0]][starts[:2][-1]] = None
    kinds: list[str] = []
    for done, (verb, parts) in enumerate(by_verb.items(), start=1):
        are_words = all(part.rpartition(":")[2][:1].isalpha() for part in parts)
        room = (MOST_KINDS if are_words else MOST_WITH_NUMBERS) - len(kinds) - (len(by_verb) - done)
        kinds += parts if len(parts) <= room and verb not in parts else [verb]
    return kinds
