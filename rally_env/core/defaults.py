"""Positions, views and text for a game that brings none of its own.

Only the game's author knows which fields are hidden. So all that is written for one seat is made
from its observation and its mask, and never from the record.
"""

import json
from typing import Any

import numpy as np
from pydantic import Field

from rally_env.core.engine import FEATURES, PositionFormat, Variant
from rally_env.core.game import Game
from rally_env.core.relative import RELATIVE
from rally_env.core.state import Mask, Observation, Position, State, Status
from rally_env.core.view import View, relative_view
from rally_env.support.errors import InvalidPosition, RallyError
from rally_env.support.schema import PositionModel, Real

_NOT_IN_STATE = ("rng", "turn", "max_turns", "players", "to_move")


class RecordPosition(PositionModel):
    rules: dict[str, Any] = Field(default_factory=dict)
    # Only in a whole position:
    state: dict[str, Any] | None = None
    # Only in a view:
    observation: list[Real] | None = None
    legal: list[str] = Field(default_factory=list)


def set_options(state: State, options: Any) -> None:
    for name, value in options:
        if name in state.dtype.names:
            state[name] = value


def write_position(state: State, variant: Variant, seat: int | None) -> Position:
    position = {
        "game": variant.engine.id,
        "rules": variant.rules,
        "to_move": int(state.to_move),
        "turn": int(state.turn),
    }
    if seat is None:
        return {**position, "state": {name: _plain(state[name]) for name in _own_fields(variant)}}
    game = Game(variant.observing(FEATURES), np.array([state], state.dtype))
    legal = game.legal_actions() if seat == game.to_move else []
    return {**position, "seat": seat, "observation": game.observation(seat).tolist(), "legal": legal}


def read_position(variant: Variant, position: RecordPosition, key: np.uint64) -> np.ndarray:
    if position.state is None or position.seat is not None:
        raise InvalidPosition("state: is required, and no seat; one seat's view is not a whole position")
    _check_turn(variant, position)
    states = variant.blank_states(1)
    states["rng"], states["to_move"], states["turn"] = key, position.to_move, position.turn
    _fill_record(states[0], _own_fields(variant), position.state, "state")
    if states["status"][0] not in list(Status):
        raise InvalidPosition(f"state.status: should be from 0 to {max(Status):d}")
    try:
        game = Game(variant, states.copy())
        for seat in range(variant.players):
            _check_observation(variant, game.observation(seat), "state")
    except IndexError:
        raise InvalidPosition("state: no game reaches it; the rules meet an index out of bounds") from None
    if not (game.is_over or game.legal_actions()):
        raise InvalidPosition("state: the game is running, but the mover has no legal action")
    return states


class ObservationView(View):
    """A view that holds only an observation and legal actions. It cannot look past the next action."""

    def __init__(self, variant: Variant, given: RecordPosition) -> None:
        self.variant = variant
        if given.state is not None:
            states = read_position(variant, given, np.uint64(0))
            given = RecordPosition(**write_position(states[0], variant, given.to_move))
        if given.observation is None or given.seat is None:
            raise InvalidPosition("state, or else seat and observation, are required")
        _check_turn(variant, given)
        _check_observation(variant, np.array(given.observation), "observation")
        for name in given.legal:
            if name not in variant.action_indices:
                raise InvalidPosition(f"legal: there is no action {name!r:.60}")
        self._given = given.model_copy(update={"game": variant.engine.id, "rules": variant.rules})

    def position(self) -> Position:
        return self._given.model_dump(exclude={"state"})

    def observe(self, observation: str = FEATURES) -> tuple[Observation, Mask]:
        if (
            kind := self.variant.observing(observation).observation
        ) == RELATIVE and self.variant.engine.relative:
            return relative_view(self)
        if kind != FEATURES:
            raise RallyError(f"the default view holds only the seat's {FEATURES}, and not {observation}")
        mask = np.isin(self.variant.action_names, self._given.legal).astype(np.int8)
        return np.array(self._given.observation, np.float32), mask

    def text(self) -> str:
        return _listed(self.position(), self.variant, is_running=True)

    def _foresee(self, action: str) -> bool:
        return False


POSITIONS = PositionFormat(RecordPosition, read_position, write_position, ObservationView)


def render_text(state: State, variant: Variant, seat: int | None) -> str:
    return _listed(
        variant.engine.positions.write(state, variant, seat), variant, state.status == Status.RUNNING
    )


def _listed(position: Position, variant: Variant, is_running: bool) -> str:
    standing = f"seat {position['to_move']} to move" if is_running else "over"
    facts = {key: value for key, value in position.items() if key not in ("game", "rules", "to_move", "turn")}
    facts |= facts.pop("state", {})
    numbers = iter(facts.pop("observation", ()))
    for name, feature in variant.observing(FEATURES).layout if "observation" in position else ():
        facts[name] = [round(next(numbers), 3) for _ in range(feature.size)]
    lines = (f"{name}: {json.dumps(value)}" for name, value in facts.items())
    return "\n".join([f"{variant.engine.id}, turn {position['turn']}: {standing}", *lines])


def explain(options: Any) -> str:
    return f"This game has no rules in words. Its options are {options.model_dump_json()}."


def narrate(before: Position, action: str, after: Position) -> str:
    return f"plays {action}"


def _own_fields(variant: Variant) -> list[str]:
    """The state's fields that a position lists under `state`, because no other key gives them."""
    others = {*_NOT_IN_STATE, *variant.engine.options.model_fields}
    return [name for name in variant.blank_states(0).dtype.names or () if name not in others]


def _plain(value: Any) -> Any:
    if not value.dtype.names:
        return value.tolist()
    if value.ndim:
        return [_plain(each) for each in value]
    return {name: _plain(value[name]) for name in value.dtype.names}


def _fill_record(record: Any, names: Any, given: Any, path: str) -> None:
    if not isinstance(given, dict) or set(given) != set(names):
        raise InvalidPosition(f"{path}: should have exactly the keys {', '.join(names)}")
    for name in names:
        _fill(record, name, given[name], f"{path}.{name}")


def _fill(owner: Any, key: str | int, given: Any, path: str) -> None:
    place = owner[key]
    if place.ndim:
        if not isinstance(given, list | tuple) or len(given) != len(place):
            raise InvalidPosition(f"{path}: should be a list of {len(place)}")
        for index, each in enumerate(given):
            _fill(place, index, each, f"{path}[{index}]")
    elif place.dtype.names:
        _fill_record(place, place.dtype.names, given, path)
    elif _fits(given, place.dtype):
        owner[key] = given
    else:
        raise InvalidPosition(f"{path}: should be a {place.dtype}, not {given!r:.60}")


def _fits(number: Any, kind: np.dtype[Any]) -> bool:
    if not isinstance(number, int | float):
        return False
    if kind.kind == "f":
        return abs(number) <= float(np.finfo(kind).max)
    low, high = (0, 1) if kind.kind == "b" else (np.iinfo(kind).min, np.iinfo(kind).max)
    return low <= number <= high and number == int(number)


def _check_turn(variant: Variant, position: RecordPosition) -> None:
    last_seat, last_turn = variant.players - 1, variant.blank_states(1)["max_turns"][0]
    for name, most in (("to_move", last_seat), ("seat", last_seat), ("turn", last_turn)):
        if not 0 <= (value := getattr(position, name) or 0) <= most:
            raise InvalidPosition(f"{name}: should be from 0 to {most} (got {value})")


def _check_observation(variant: Variant, observation: np.ndarray, path: str) -> None:
    if fault := variant.layout.fault_in(observation):
        raise InvalidPosition(f"{path}: {fault}")
