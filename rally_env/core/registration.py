"""Adding a game, or a new version of one. docs/new-games.md walks through an example."""

import re
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from rally_env.core import defaults
from rally_env.core.engine import FEATURES, Continuous, Encoding, Engine, Mirror, PositionFormat, Variant
from rally_env.core.events import EventFormat
from rally_env.core.kernels import Rules, kernels_for
from rally_env.core.layout import Block, Layout
from rally_env.core.registry import add_engine
from rally_env.core.relative import RELATIVE, Relative
from rally_env.core.state import COMMON_FIELDS, Mask, Observation, Position, State
from rally_env.support.checks import is_whole
from rally_env.support.errors import InvalidGame
from rally_env.support.ids import split_id
from rally_env.support.schema import Model


def register_game(
    name: str,
    version: int = 0,
    *,
    state: np.dtype[Any],
    options: type[Model],
    action_names: Sequence[str] | Callable[[Any], Sequence[str]],
    layout: Block | Layout | Callable[[Any], Layout],
    deal: Callable[[State], None],
    play: Callable[[State, int], None],
    mark_legal: Callable[[State, Mask], None],
    observe: Callable[[State, int, Observation], None],
    reward: Callable[[State, int], float],
    progress: Callable[[State, int], float],
    observations: Mapping[str, Encoding] | None = None,
    set_options: Callable[[State, Any], None] = defaults.set_options,
    worst_reward: float | Callable[[int], float] = -1.0,
    positions: PositionFormat = defaults.POSITIONS,
    redeal: Callable[[np.ndarray, np.random.Generator], None] | None = None,
    render_text: Callable[[State, Variant, int | None], str] = defaults.render_text,
    narrate: Callable[[Position, str, Position], str] = defaults.narrate,
    draw: Callable[[Position], np.ndarray] | None = None,
    play_unnumbered: Callable[[np.ndarray, str], bool] | None = None,
    continuous: Continuous | None = None,
    max_turn_length: int = 1,
    is_open_table: bool = False,
    turn_outcome: Callable[[Position], dict[str, Any]] | None = None,
    house_rules: Mapping[str, Any] | None = None,
    averages: Mapping[str, tuple[str, str]] | None = None,
    explain: Callable[[Any], str] = defaults.explain,
    warm_up: Callable[[], None] = lambda: None,
    mirror: Callable[[Variant], Mirror] | None = None,
    events: EventFormat | None = None,
    relative: Relative | None = None,
) -> Engine:
    """Make a game known to every interface, under the id `<name>_v<version>`.

    The six rules, from `deal` to `progress`, are compiled; functions that they call need `@rule`.

    Args:
        name: Lower-case letters, digits and underscores.
        version: A change to the rules, actions, observations or rewards needs a new one.
        state: The record that holds a game, from `state_record`. If it has a field `counts`, with a
            record of whole numbers for each seat, `Game.counts` and `Batch.counts` give those.
        options: The rule options. They include `players`, and each has a default.
        action_names: The numbered actions, or a function from the options to them.
        layout: What each number of an observation means, or a function from the options to that.
        deal: Begins a game, on a record that may hold the last one. All chance comes from `roll`.
        play: Takes a legal action. It keeps `to_move`, `turn` and `status` up to date.
        mark_legal: Writes 1 for each of the mover's legal actions into an array of zeros.
        observe: Writes what a seat knows, and nothing else, into an array of zeros.
        reward: A seat's reward at the end, from `worst_reward` to 1.
        progress: How far a seat has come, from 0 to 1, for shaping rewards. It may always be 0.
        observations: Other kinds of observation by name, beside `layout` and `observe`'s "features".
        set_options: Writes the options into a new record. By default each goes to the field of its name.
        worst_reward: A number, or a function from the number of players to it.
        positions: By default a position lists the record's fields, and a view has only the seat's
            observation and legal actions.
        redeal: A quick way for `Batch.determinize`, which otherwise asks each game's view. In an array of
            games × copies, it draws anew what the movers cannot know, with the same draws for each game.
        render_text: The position as text, whole or as a seat knows it. By default it lists the keys.
        narrate: An action in words, from the positions before and after it. All seats may read them.
        draw: A whole position as height × width × RGB bytes. By default there are no pictures.
        play_unnumbered: Checks and plays a move that is not in `action_names`, on an array of one state.
            It returns False if the name is no such move.
        continuous: For environments with `actions="continuous"`.
        max_turn_length: The most decisions that one turn can take. OpenSpiel bounds a game's length by it.
        is_open_table: Whether a front-end may show people the whole position.
        turn_outcome: What the server adds to a bot's actions, from the whole position after its turn.
        house_rules: Rule options that are turned on for people unless they say otherwise.
        averages: For the arena's report, names for one count divided by another. It gives the other
            counts as means for a game.
        explain: The rules in words, from the options, for a language model's prompt.
        warm_up: Calls any kernels of the game's own, so that a server compiles them before it listens.
        mirror: A symmetry, which lets a `symmetric` run learn from each position twice over.
        events: What the rules report of a move, and why an action is illegal. With it, a move's words
            come from its events and not from `narrate`.
        relative: Observations and actions with the same shapes under all options. `rally train` then uses
            them, and its networks play under any options.

    Returns:
        The game's engine, which can be passed in place of its id.

    Raises:
        InvalidGame: A part is malformed, or the id is that of a built-in game.
    """
    _check_parts(name, version, state, options)
    features = Encoding(
        _as_function(Layout(((layout, 1),)) if isinstance(layout, Block) else layout), observe
    )
    kinds = {FEATURES: features, **(observations or {})}
    if relative:
        kinds[RELATIVE] = Encoding(_as_function(relative.layout), relative.from_state(observe))
    engine = Engine(
        name=name,
        version=version,
        options=options,
        action_names=_as_function(action_names),
        observations=kinds,
        blank_state=partial(_blank_state, state, set_options),
        kernels=kernels_for(name, Rules(deal, play, mark_legal, observe, reward, progress)),
        worst_reward=_as_function(worst_reward),
        positions=positions,
        redeal=redeal,
        render_text=render_text,
        narrate=narrate,
        draw=draw,
        play_unnumbered=play_unnumbered,
        continuous=continuous,
        max_turn_length=max_turn_length,
        is_open_table=is_open_table,
        turn_outcome=turn_outcome,
        house_rules=dict(house_rules or {}),
        averages=dict(averages or {}),
        explain=explain,
        warm_up=warm_up,
        mirror=mirror,
        events=events,
        relative=relative,
    )
    return add_engine(engine)


def _check_parts(name: str, version: int, state: Any, options: Any) -> None:
    if not (isinstance(name, str) and re.fullmatch(r"[a-z][a-z0-9_]*", name) and split_id(name)[1] is None):
        raise InvalidGame(f"name: should be lower-case letters, digits and _, with no version, not {name!r}")
    if not (is_whole(version) and 0 <= version < 10**6):
        raise InvalidGame(f"version: should be a whole number from 0, not {version!r}")
    fields = state.names if isinstance(state, np.dtype) and state.type is np.record else None
    if not {field for field, _ in COMMON_FIELDS} <= set(fields or ()):
        raise InvalidGame("state: should be what rally_env.authoring.state_record returns")
    if not (isinstance(options, type) and issubclass(options, Model) and "players" in options.model_fields):
        raise InvalidGame("options: should be a subclass of rally_env.authoring.Model with a `players` field")


def _as_function(part: Any) -> Callable[[Any], Any]:
    return part if callable(part) else lambda _: part


def _blank_state(
    record: np.dtype[Any], set_options: Callable[[State, Any], None], options: Any
) -> np.ndarray:
    """An array of one state that holds the options and is ready to be dealt."""
    states = np.zeros(1, record)
    rounds = getattr(options, "max_rounds", None)
    states["players"] = options.players
    states["max_turns"] = rounds * options.players if rounds else np.iinfo(np.int32).max
    set_options(states[0], options)
    return states
