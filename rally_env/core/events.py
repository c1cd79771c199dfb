"""How a game's compiled rules report what happens in a move, and why an action is illegal.

The rules call `log_rule`s as they go. Those do nothing on an ordinary state. To learn what happened,
a move is played once more, on a copy of the state that has a log appended.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from typing import Any, Literal, TypeAlias

import numpy as np

from rally_env.compiler.jit import rule
from rally_env.compiler.logged import LOG
from rally_env.core.state import State, record, widened
from rally_env.core.wording import Wording

Event: TypeAlias = dict[str, Any]
"""Something that happened, ready for JSON. Its `type` says which other keys it has."""

Viewer: TypeAlias = int | Literal["spectator", "all"]
"""Whose knowledge an answer is limited to: a seat's, what is open to everyone, or no limit."""

LEGAL = 0
"""The reason that is given for a legal action."""


@dataclass(frozen=True)
class EventType:
    """Which fields of the event record one type of event shows, and to whom."""

    fields: Sequence[str]
    secrets: Sequence[str] = ()
    """Further fields, which are None for a viewer who may not know them."""
    known_to: Sequence[str] = ()
    """The fields that name the seats who know the secrets."""


@dataclass(frozen=True, eq=False)
class EventFormat:
    """A game's events and refusals. `rally_env.games.machbox.events` is an example."""

    event: np.dtype[Any]
    """The record that log rules fill in. Its field `type` holds a key of `types`."""
    types: Mapping[Any, EventType]
    """By the members of an `IntEnum`, whose names in lower case are those of the types."""
    most_events: int
    """The most that one action can cause."""
    values: Mapping[str, Mapping[int, Any]]
    """For some fields of events and facts, what the numbers in them stand for."""
    why_not: Callable[[State, int, Any], int]
    """A rule: it returns the reason why an illegal action is so, and fills in a record of facts."""
    facts: np.dtype[Any]
    reasons: type[IntEnum]
    wording: Wording
    why_not_unnumbered: Callable[[np.ndarray, str, np.ndarray], int | None] = lambda *_: None
    """Like `why_not`, on arrays of one record. It may return LEGAL, or None if there is no such move."""
    piece_count: str | None = None
    """The state's field that counts the pieces which have ids, in the log's `ids`."""
    most_pieces: int = 1

    @cached_property
    def log(self) -> np.dtype[Any]:
        events, ids = ("events", self.event, (self.most_events,)), ("ids", "i4", (self.most_pieces,))
        return record([("count", "i8"), ("next_id", "i8"), events, ids])

    @cached_property
    def type_names(self) -> dict[int, str]:
        return names_of(self.types)

    def with_log(self, states: np.ndarray) -> np.ndarray:
        """A copy of an array of one state, with an empty log after its own fields."""
        logged = widened(states, LOG, self.log)
        logged[LOG]["ids"], logged[LOG]["next_id"] = np.arange(self.most_pieces), self._pieces(states)
        return logged

    def ids(self, logged: np.ndarray) -> list[int]:
        return logged[LOG]["ids"][0, : self._pieces(logged)].tolist()

    def read(self, logged: np.ndarray, viewer: Viewer) -> list[Event]:
        """The events in a state's log, as a viewer may know them."""
        log, events = logged[LOG][0], []
        for fields in map(self.decoded, log["events"][: log["count"]]):
            name, kind = self.type_names[fields["type"]], self.types[fields["type"]]
            knows = viewer == "all" or viewer in [fields[seat] for seat in kind.known_to]
            secrets = {key: fields[key] if knows else None for key in kind.secrets}
            events.append({"type": name, **{key: fields[key] for key in kind.fields}, **secrets})
        return events

    def decoded(self, numbers: Any) -> dict[str, Any]:
        """All the fields of an event's record, or of a record of facts."""
        fields = dict(zip(numbers.dtype.names, numbers.item(), strict=True))
        for name, value in fields.items():
            if isinstance(value, np.ndarray):
                fields[name] = value.tolist()
            elif name in self.values:
                fields[name] = self.values[name].get(value, value)
        return fields

    def _pieces(self, states: np.ndarray) -> int:
        return int(states[self.piece_count][0]) if self.piece_count else 0


def names_of(members: Iterable[IntEnum]) -> dict[int, str]:
    """An entry of `EventFormat.values`: the members' names, in lower case."""
    return {member.value: member.name.lower() for member in members}


@rule
def new_event(state: State, kind: int) -> Any:
    """Add an event to the log, and return its record. Its other fields may hold old values."""
    event = state.log.events[state.log.count]
    state.log.count += 1
    event.type, event.seat = kind, state.to_move
    return event
