"""What came of a move, and why another is illegal. Nothing is worked out until it is asked for."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from rally_env.compiler.jit import kernel
from rally_env.compiler.logged import LOG
from rally_env.core.engine import Variant
from rally_env.core.events import LEGAL, Event, Viewer
from rally_env.core.state import Mask
from rally_env.core.wording import COMMON_REASONS, SECRET_MOVE
from rally_env.support.checks import is_whole
from rally_env.support.errors import IllegalAction, RallyError


class Journal:
    """Plays a game's moves again, with a log. It keeps its place, so each move is usually played once."""

    __slots__ = ("_latest", "_secrecy", "_start", "moves", "variant")

    def __init__(self, variant: Variant, start: np.ndarray, moves: list[str]) -> None:
        """`moves` is the game's own list, which may grow but never shrinks."""
        self.variant, self._start, self.moves = variant, start, moves
        self._latest: tuple[int, int, np.ndarray] | None = None
        self._secrecy: dict[int, bool] = {}

    def following(self, moves: list[str]) -> "Journal":
        """The journal of a copy of the game."""
        twin = Journal(self.variant, self._start, moves)
        twin._latest = self._latest
        return twin

    def after(self, count: int) -> tuple[int, np.ndarray]:
        """The seat that made the last of `count` moves, and the state after it, which must not be changed."""
        latest, events = self._latest, self.variant.engine.events
        if latest is None or latest[0] > count:
            latest = 0, 0, events.with_log(self._start) if events else self._start
        done, seat, states = latest
        if done < count:
            states = states.view(np.uint8).copy().view(states.dtype)  # far quicker than field by field
        for move in self.moves[done:count]:
            seat = int(states["to_move"][0])
            self._play(states, move)
        self._latest = count, seat, states
        return seat, states

    def is_secret(self, number: int) -> bool:
        """Whether a move, counted from 1, is secret. One that has no numbered action never is."""
        action = self.variant.action_indices.get(self.moves[number - 1])
        if action is None or not self.variant.engine.has_secret_moves:
            return False
        if number not in self._secrecy:
            before = self.after(number - 1)[1]
            self._secrecy[number] = bool(self.variant.are_secret(before, np.array([action]))[0])
        return self._secrecy[number]

    def ids(self, count: int) -> list[int]:
        events = self.variant.engine.events
        return events.ids(self.after(count)[1]) if events and events.piece_count else []

    def _play(self, states: np.ndarray, move: str) -> None:
        engine, action = self.variant.engine, self.variant.action_indices.get(move)
        if engine.events:
            states[LOG]["count"] = 0
        if action is None:
            assert engine.play_unnumbered, "the game has played this move"
            engine.play_unnumbered(states, move)
        elif engine.events:
            _play_kernel(engine.name, engine.kernels.rules.play)(states, action)
        else:
            engine.kernels.play_one(states, action, np.empty(len(self.variant.action_names), np.int8))


class Outcome:
    """What happened in one move, as one viewer may know it. `Game.play` returns a spectator's."""

    __slots__ = ("_journal", "_number", "viewer")

    def __init__(self, journal: Journal, number: int, viewer: Viewer = "spectator") -> None:
        self._journal, self._number, self.viewer = journal, number, viewer

    @property
    def action(self) -> str | None:
        """The action's name; None if it is a secret from this viewer."""
        is_hidden = self.viewer != "all" and self.is_secret and self.viewer != self.seat
        return None if is_hidden else self._journal.moves[self._number - 1]

    @property
    def is_secret(self) -> bool:
        """Whether only the mover learns the action."""
        return self._journal.is_secret(self._number)

    @property
    def seat(self) -> int:
        """The seat that moved."""
        return self._journal.after(self._number)[0]

    @property
    def events(self) -> list[Event]:
        """What happened, in order. It is empty if the game reports no events, or the action is hidden."""
        engine = self._journal.variant.engine
        if engine.events is None or self.action is None:
            return []
        viewer = "all" if self.viewer == "spectator" and engine.is_open_table else self.viewer
        return engine.events.read(self._journal.after(self._number)[1], viewer)

    @property
    def words(self) -> str:
        """The move as a sentence that lacks its subject, such as "turns left and hits seat 1"."""
        variant = self._journal.variant
        if (action := self.action) is None:
            return SECRET_MOVE
        if variant.engine.events:
            return variant.engine.events.wording.sentence(self.events)
        states = (self._journal.after(count)[1][0] for count in (self._number - 1, self._number))
        before, after = (variant.engine.positions.write(state, variant, None) for state in states)
        return variant.engine.narrate(before, action, after)

    @property
    def ids(self) -> list[int]:
        """`Game.ids` after the move."""
        return self._journal.ids(self._number)

    def seen_by(self, viewer: Viewer) -> "Outcome":
        """The same move, as another viewer may know it.

        Args:
            viewer: A seat, "spectator" or "all".

        Returns:
            An outcome whose events and words hold that viewer's secrets, and no others.

        Raises:
            RallyError: There is no such viewer.
        """
        return Outcome(self._journal, self._number, checked_viewer(viewer, self._journal.variant))

    def in_review(self) -> "Outcome":
        """The same move for a reader of the finished game, from whom a secret action is not kept."""
        return self.seen_by(self.seat) if self.is_secret else self

    def __repr__(self) -> str:
        return f"<Outcome of move {self._number}: {self.action or SECRET_MOVE}>"


def checked_viewer(viewer: Any, variant: Variant) -> Viewer:
    if is_whole(viewer) and 0 <= viewer < variant.players:
        return int(viewer)
    if not (isinstance(viewer, str) and viewer in ("spectator", "all")):
        seats = f"a seat from 0 to {variant.players - 1}"
        raise RallyError(f'viewer: should be {seats}, "spectator" or "all", not {viewer!r:.60}')
    return "all" if viewer == "all" else "spectator"


def why_illegal(variant: Variant, states: np.ndarray, mask: Mask, action: int) -> str | None:
    """Why a numbered action is illegal in a running game; None if it is legal."""
    events = variant.engine.events
    if mask[action] or events is None:
        return None if mask[action] else COMMON_REASONS["illegal"]
    facts = np.zeros(1, events.facts)
    reason = _reason_kernel(variant.engine.name, events.why_not)(states, action, facts)
    return events.wording.reason(events.reasons(reason).name.lower(), events.decoded(facts[0]))


def why_unnumbered_illegal(variant: Variant, states: np.ndarray, name: str) -> str | None:
    """Likewise for a name that is not among the numbered actions."""
    engine, events = variant.engine, variant.engine.events
    if events is None:
        try:
            is_move = engine.play_unnumbered and engine.play_unnumbered(states.copy(), name)
        except IllegalAction as error:
            return str(error)
        return None if is_move else COMMON_REASONS["unknown"]
    reason = events.why_not_unnumbered(states, name, facts := np.zeros(1, events.facts))
    if reason is None or reason == LEGAL:
        return None if reason == LEGAL else COMMON_REASONS["unknown"]
    return events.wording.reason(events.reasons(reason).name.lower(), events.decoded(facts[0]))


@functools.cache
def _play_kernel(game: str, play: Any) -> Callable[..., None]:
    @kernel(game)
    def play_logged(logged: np.ndarray, action: int) -> None:
        play(logged[0], action)

    return play_logged


@functools.cache
def _reason_kernel(game: str, why_not: Any) -> Callable[..., int]:
    @kernel(game)
    def find_reason(states: np.ndarray, action: int, facts: np.ndarray) -> int:
        return why_not(states[0], action, facts[0])

    return find_reason
