"""The optional parts of a game, in the groups that `register_game` takes."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from rally_env.core import defaults
from rally_env.core.engine import Continuous, Encoding, PositionFormat, Variant
from rally_env.core.events import EventFormat
from rally_env.core.relative import Relative
from rally_env.core.state import Position, State


@dataclass(frozen=True, kw_only=True)
class Encodings:
    """Other ways to give a game's observations and actions to a network.

    Attributes:
        observations: More kinds of observation by name, beside the "features" of `layout` and `observe`.
        relative: Observations and actions with the same shapes under all options. `rally train` then uses
            them, and its networks play under any options. It needs a `resample` rule.
        continuous: For environments with `actions="continuous"`.
        play_unnumbered: Checks and plays a move that is not in `action_names`, on an array of one state.
            It returns False if the name is no such move.
    """

    observations: Mapping[str, Encoding] = field(default_factory=dict)
    relative: Relative | None = None
    continuous: Continuous | None = None
    play_unnumbered: Callable[[np.ndarray, str], bool] | None = None


@dataclass(frozen=True, kw_only=True)
class Presentation:
    """How a game is put into words and pictures.

    Attributes:
        title: The game's name for people. By default it is made from the registered name.
        explain: The rules in words, from the options, for a language model's prompt and an exported page.
        render_text: The position as text, whole or as a seat knows it. By default it lists the keys.
        narrate: An action in words, from the positions before and after it. All seats may read them.
        events: What the rules report of a move, and why an action is illegal. With it, a move's words
            come from its events and not from `narrate`.
        draw: A whole position as height × width × RGB bytes. By default there are no pictures.
        averages: For the arena's report, names for one count divided by another. It gives the other
            counts as means for a game.
        reward_unit: What people call a reward's unit, and how many of those a reward of 1 is: `("chip", 13)`
            if it is chips / 13.
    """

    title: str = ""
    explain: Callable[[Any], str] = defaults.explain
    render_text: Callable[[State, Variant, int | None], str] = defaults.render_text
    narrate: Callable[[Position, str, Position], str] = defaults.narrate
    events: EventFormat | None = None
    draw: Callable[[Position], np.ndarray] | None = None
    averages: Mapping[str, tuple[str, str]] = field(default_factory=dict)
    reward_unit: tuple[str, float] = ("point", 1.0)


@dataclass(frozen=True, kw_only=True)
class Serving:
    """How a game is offered to other programs and to front-ends.

    Attributes:
        positions: A format of the game's own. By default a position lists the record's fields, and a view
            has the seat's observation and legal actions.
        is_open_table: Whether a front-end may show people the whole position.
        turn_outcome: What the server adds to a bot's actions, from the whole position after its turn.
        is_mid_turn: Whether the mover's view shows that it has acted in this turn. A bot with memory
            cannot begin there.
        house_rules: Rule options that are turned on for people unless they say otherwise.
        warm_up: Calls any kernels of the game's own, so that a server compiles them before it listens.
    """

    positions: PositionFormat = defaults.POSITIONS
    is_open_table: bool = False
    turn_outcome: Callable[[Position], dict[str, Any]] | None = None
    is_mid_turn: Callable[[Position], bool] = lambda view: False
    house_rules: Mapping[str, Any] = field(default_factory=dict)
    warm_up: Callable[[], None] = lambda: None
