"""Adding a game, or a new version of one. docs/new-games.md walks through an example."""

import re
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from rally_env.compiler.jit import as_rule
from rally_env.core import defaults
from rally_env.core.engine import FEATURES, Encoding, Engine
from rally_env.core.kernels import Rules, kernels_for, nothing_is_secret
from rally_env.core.layout import Block, Layout
from rally_env.core.parts import Encodings, Presentation, Serving
from rally_env.core.registry import add_engine
from rally_env.core.relative import RELATIVE
from rally_env.core.rewards import checked_range, range_from
from rally_env.core.state import COMMON_FIELDS, MOST_SEATS, Mask, Observation, State
from rally_env.support.checks import is_whole
from rally_env.support.errors import InvalidGame, InvalidRules
from rally_env.support.ids import split_id
from rally_env.support.schema import Model

_MOST_TURNS = np.iinfo(np.int32).max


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
    progress: Callable[[State, int], float] = defaults.progress,
    resample: Callable[[State, int], None] | None = None,
    is_secret: Callable[[State, int], bool] = nothing_is_secret,
    set_options: Callable[[State, Any], None] = defaults.set_options,
    reward_range: tuple[float, float] | Callable[[Any], tuple[float, float]] | None = None,
    worst_reward: float | Callable[[int], float] | None = None,
    is_zero_sum: bool | None = None,
    pays_by_place: bool | None = None,
    max_turn_length: int | Callable[[Any], int] = 1,
    encodings: Encodings | None = None,
    presentation: Presentation | None = None,
    serving: Serving | None = None,
) -> Engine:
    """Make a game known to every interface, under the id `<name>_v<version>`.

    The rules, from `deal` to `is_secret`, are compiled; functions that they call need `@rule`.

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
        reward: A seat's reward at the end, within `reward_range`. It may be the seat's points.
        progress: How far a seat has come, from 0 to 1, for shaping rewards. By default it is always 0.
        resample: Draws anew all that a seat cannot know, without reading any of it.
            Where nothing is hidden it does nothing. Searches, reviews and the check for leaks need it.
        is_secret: Whether only the mover learns of an action, given the state before it. The others learn
            that it has moved, and whatever `observe` shows them. Simultaneous moves are secret ones, made
            in turn. By default every action is public.
        set_options: Writes the options into a new record. By default each goes to the field of its name.
        reward_range: The least and the most reward, or a function from the options to them. By default
            they are -1 and 1.
        worst_reward: Short for a `reward_range` from this to 1. It may be a function of `players`.
        is_zero_sum: Whether the rewards always add up to 0. By default 1,024 random games decide.
        pays_by_place: Whether a reward depends only on the order of finish. If not, as in poker, matches are
            judged by the reward. By default random games decide.
        max_turn_length: The most decisions that one turn can take, or a function from the options to that.
            OpenSpiel bounds a game's length by it.
        encodings: More kinds of observation and action.
        presentation: Words and pictures.
        serving: A format for positions, and what the server and front-ends are told.

    Returns:
        The game's engine, which can be passed in place of its id.

    Raises:
        InvalidGame: A part is malformed, or the id is that of a built-in game or of another file's.
    """
    _check_parts(name, version, state, options)
    parts = (
        _parts_of("encodings", encodings, Encodings)
        | _parts_of("presentation", presentation, Presentation)
        | _parts_of("serving", serving, Serving)
    )
    layout = Layout(((layout, 1),)) if isinstance(layout, Block) else layout
    observations = {FEATURES: Encoding(_as_function(layout), observe), **parts.pop("observations")}
    if parts["is_open_table"] and is_secret is not nothing_is_secret:
        raise InvalidGame("is_open_table: would show people the moves that `is_secret` hides")
    if relative := parts["relative"]:
        if resample is None and parts["positions"] is defaults.POSITIONS:
            raise InvalidGame("relative: needs a `resample` rule, by which a view gives every observation")
        observations.setdefault(RELATIVE, Encoding(_as_function(relative.layout), relative.observe, RELATIVE))
    engine = Engine(
        name=name,
        version=version,
        options=options,
        action_names=_as_function(action_names),
        observations=observations,
        blank_state=partial(_blank_state, state, set_options),
        kernels=kernels_for(name, Rules(deal, play, mark_legal, observe, reward, progress)),
        resample=resample,
        is_secret=as_rule(is_secret),
        reward_range=_range_function(reward_range, worst_reward),
        is_zero_sum=is_zero_sum,
        pays_by_place=pays_by_place,
        max_turn_length=max_turn_length,
        **parts,
    )
    return add_engine(engine)


def _parts_of(keyword: str, group: object, kind: type) -> dict[str, Any]:
    """A group's parts by their names, or their defaults if it was not given."""
    if not isinstance(group := group or kind(), kind):
        raise InvalidGame(f"{keyword}: should be a rally_env.authoring.{kind.__name__}")
    return dict(vars(group))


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


def _range_function(reward_range: Any, worst_reward: Any) -> Callable[[Any], tuple[float, float]] | None:
    if worst_reward is None:
        is_pair = not (reward_range is None or callable(reward_range))
        return _as_function(checked_range(reward_range)) if is_pair else reward_range
    if reward_range is not None:
        raise InvalidGame("worst_reward: give this or `reward_range`, not both")
    return range_from(_as_function(worst_reward))


def _as_function(part: Any) -> Callable[[Any], Any]:
    return part if callable(part) else lambda _: part


def _blank_state(
    record: np.dtype[Any], set_options: Callable[[State, Any], None], options: Any
) -> np.ndarray:
    """An array of one state that holds the options and is ready to be dealt."""
    if options.players > MOST_SEATS:
        raise InvalidRules(f"players: should be at most {MOST_SEATS} (got {options.players})")
    states = np.zeros(1, record)
    rounds = getattr(options, "max_rounds", None)
    states["players"] = options.players
    states["max_turns"] = min((rounds or _MOST_TURNS) * options.players, _MOST_TURNS)
    set_options(states[0], options)
    return states
