"""Positions, views and text for a game that brings none of its own.

Only the game's author knows which fields are hidden. So what is written for one seat is made from its
observation and its mask. If the game has a `resample` rule, a view also has a `guess`: the record with all
that is hidden from the seat drawn anew, always from the same random key, so that it tells nothing more.
"""

import json
from typing import Any

import numpy as np
from pydantic import Field

from rally_env.core.chance import checked_seed, derive
from rally_env.core.engine import FEATURES, PositionFormat, Variant
from rally_env.core.game import Game
from rally_env.core.legend import in_words
from rally_env.core.state import Mask, Observation, Position, State, Status
from rally_env.core.view import View
from rally_env.support.errors import InvalidPosition, RallyError
from rally_env.support.records import fill_record, plain, set_option
from rally_env.support.schema import PositionModel, Real

_NOT_IN_STATE = ("rng", "turn", "max_turns", "players", "to_move")
_NOT_LISTED = ("game", "rules", "to_move", "turn", "guess")


class RecordPosition(PositionModel):
    rules: dict[str, Any] = Field(default_factory=dict)
    # Only in a whole position:
    state: dict[str, Any] | None = None
    # Only in a view:
    observation: list[Real] | None = None
    legal: list[str] = Field(default_factory=list)
    guess: dict[str, Any] | None = None


def set_options(state: State, options: Any) -> None:
    for name, value in options:
        if name in state.dtype.names:
            set_option(state, name, value)


def progress(state: State, seat: int) -> float:
    return 0.0


def write_position(state: State, variant: Variant, seat: int | None) -> Position:
    position = {
        "game": variant.engine.id,
        "rules": variant.rules,
        "to_move": int(state.to_move),
        "turn": int(state.turn),
    }
    if seat is None:
        return {**position, "state": _plain_fields(state, variant)}
    game = Game(variant.observing(FEATURES), states := np.array([state], state.dtype))
    legal = game.legal_actions() if seat == game.to_move else []
    view = {**position, "seat": seat, "observation": game.observation(seat).ravel().tolist(), "legal": legal}
    if variant.engine.resample and not game.is_over:
        variant.resample(states, np.array([seat]), np.zeros(1, np.uint64))
        view["guess"] = _plain_fields(states[0], variant)
    return view


def read_position(variant: Variant, position: RecordPosition, key: np.uint64) -> np.ndarray:
    if position.state is None or position.seat is not None:
        raise InvalidPosition("state: is required, and no seat; one seat's view is not a whole position")
    return _read_state(variant, position, "state", key)


def _read_state(variant: Variant, position: RecordPosition, name: str, key: np.uint64) -> np.ndarray:
    """An array of one state, from the fields that a position lists under this name."""
    _check_turn(variant, position)
    states = variant.blank_states(1)
    states["rng"], states["to_move"], states["turn"] = key, position.to_move, position.turn
    fill_record(states[0], own_fields(variant), getattr(position, name), name)
    if states["status"][0] not in list(Status):
        raise InvalidPosition(f"{name}.status: should be from 0 to {max(Status):d}")
    try:
        game = Game(variant.observing(FEATURES), states.copy())
        for seat in range(variant.players):
            _check_observation(variant, game.observation(seat), name)
    except IndexError:
        raise InvalidPosition(f"{name}: no game reaches it; the rules meet an index out of bounds") from None
    if not (game.is_over or game.legal_actions()):
        raise InvalidPosition(f"{name}: the game is running, but the mover has no legal action")
    return states


class ObservationView(View):
    """A view that holds an observation, legal actions and perhaps a guess. It cannot foresee a move."""

    _guess: Game | None = None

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
        self._seat = given.seat
        self._given = given.model_copy(update={"game": variant.engine.id, "rules": variant.rules})
        if given.guess is not None:
            self._guess = Game(variant, _read_state(variant, given, "guess", np.uint64(0)))
            self._check_guess(self._guess)

    def position(self) -> Position:
        return self._given.model_dump(exclude={"state"}, exclude_none=True)

    def observe(self, observation: str = FEATURES) -> tuple[Observation, Mask]:
        variant = self.variant.observing(observation)
        mask = np.isin(variant.action_names, self._given.legal).astype(np.int8)
        if variant.observation == FEATURES:
            return np.array(self._given.observation, np.float32).reshape(variant.layout.shape), mask
        if self._guess is None:
            raise RallyError(f"a view without a guess holds only the seat's {FEATURES}, not {observation}")
        return self._guess.observation(self._seat, observation), mask

    def determinize(self, seed: int | None = 0) -> Game:
        if (engine := self.variant.engine).resample is None:
            raise RallyError(f"{engine.id} cannot determinize: give register_game a `resample` rule")
        if self._guess is None:
            raise InvalidPosition("guess: is required to determinize a view; a finished game has none")
        states, key = self._guess._states.copy(), derive(checked_seed(seed), 0, 0)
        try:
            self.variant.resample(states, np.array([self._seat]), np.array([key]))
        except IndexError:
            raise InvalidPosition(
                "guess: no game reaches it; the rules meet an index out of bounds"
            ) from None
        return Game(self.variant, states)

    def text(self) -> str:
        if self._guess:
            return self._guess.render(self._seat)
        return _listed(self.position(), self.variant, is_running=True)

    def _foresee(self, action: str) -> bool:
        return False

    def _check_guess(self, guess: Game) -> None:
        observation, mask = self.observe()
        is_mover = self._seat == guess.to_move
        looks_alike = np.allclose(guess.observation(self._seat, FEATURES), observation, atol=1e-5)
        if guess.is_over or not (looks_alike and np.array_equal(guess.action_mask() * is_mover, mask)):
            raise InvalidPosition("guess: does not give the view's observation and legal actions")


POSITIONS = PositionFormat(RecordPosition, read_position, write_position, ObservationView)


def render_text(state: State, variant: Variant, seat: int | None) -> str:
    return _listed(
        variant.engine.positions.write(state, variant, seat), variant, state.status == Status.RUNNING
    )


def _listed(position: Position, variant: Variant, is_running: bool) -> str:
    standing = f"seat {position['to_move']} to move" if is_running else "over"
    facts = {key: value for key, value in position.items() if key not in _NOT_LISTED}
    facts |= facts.pop("state", {})
    observation = facts.pop("observation", None)
    lines = [f"{name}: {json.dumps(value)}" for name, value in facts.items()]
    if observation is not None:
        layout = variant.observing(FEATURES).layout
        lines += in_words(layout, np.array(observation), position["seat"], variant.players).splitlines()
    return "\n".join([f"{variant.engine.id}, turn {position['turn']}: {standing}", *lines])


def explain(options: Any) -> str:
    return f"This game has no rules in words. Its options are {options.model_dump_json()}."


def narrate(before: Position, action: str, after: Position) -> str:
    return f"plays {action}"


def own_fields(variant: Variant) -> list[str]:
    """The state's fields that a position lists under `state`, because no other key gives them."""
    others = {*_NOT_IN_STATE, *variant.engine.options.model_fields}
    return [name for name in variant.blank_states(0).dtype.names or () if name not in others]


def _plain_fields(state: State, variant: Variant) -> dict[str, Any]:
    return {name: plain(state[name]) for name in own_fields(variant)}


def _check_turn(variant: Variant, position: RecordPosition) -> None:
    last_seat, last_turn = variant.players - 1, variant.blank_states(1)["max_turns"][0]
    for name, most in (("to_move", last_seat), ("seat", last_seat), ("turn", last_turn)):
        if not 0 <= (value := getattr(position, name) or 0) <= most:
            raise InvalidPosition(f"{name}: should be from 0 to {most} (got {value})")


def _check_observation(variant: Variant, observation: np.ndarray, path: str) -> None:
    layout = variant.observing(FEATURES).layout
    shaped = observation.reshape(layout.shape) if observation.size == layout.size else observation
    if fault := layout.fault_in(shaped):
        raise InvalidPosition(f"{path}: {fault}")
