"""Any game as an OpenSpiel game. `rally_env.openspiel` registers them, and checks for the extra."""

import functools
import hashlib
import json
from collections.abc import Callable
from typing import Any

import numpy as np
import pyspiel

from rally_env.core import migrations
from rally_env.core.engine import FEATURES, Engine, Variant
from rally_env.core.game import Game
from rally_env.core.payoffs import is_zero_sum
from rally_env.core.registry import engine_of, find_engine, variant
from rally_env.core.state import MOST_MOVES, Position
from rally_env.support.errors import RallyError
from rally_env.support.ids import game_id

SEED_DIGITS, SEED_BASE = 8, 16
_UNSET = ""
"""The default of a parameter that is given as JSON, such as a list."""


class RallyGame(pyspiel.Game):
    """Each game has a subclass, which `register` makes."""

    NAME: str

    def __init__(self, params: dict[str, Any] | None = None) -> None:
        params = {name: _as_parameter(value) for name, value in (params or {}).items()}
        self.variant = chosen = _variant_for(self.NAME, params)
        rounds = getattr(chosen.options, "max_rounds", None)
        info = pyspiel.GameInfo(
            num_distinct_actions=len(chosen.action_names),
            max_chance_outcomes=SEED_BASE,
            num_players=chosen.players,
            min_utility=chosen.reward_range.least,
            max_utility=chosen.reward_range.most,
            utility_sum=0.0 if is_zero_sum(chosen) else None,
            max_game_length=chosen.max_turn_length * rounds * chosen.players if rounds else MOST_MOVES,
        )
        super().__init__(_game_type(find_engine(self.NAME), is_zero_sum(chosen)), info, params)

    def new_initial_state(self) -> "RallyState":
        return RallyState(self)

    def max_chance_nodes_in_history(self) -> int:
        return SEED_DIGITS

    def make_py_observer(self, iig_obs_type: Any = None, params: Any = None) -> "Observer | None":
        """An observer of all that one seat sees. None tells OpenSpiel that there is no other kind."""
        if params:
            raise RallyError("an observer sees what one seat does, and takes no parameters")
        if iig_obs_type is None:
            return Observer(self.variant, perfect_recall=False)
        if iig_obs_type.public_info and iig_obs_type.private_info == pyspiel.PrivateInfoType.SINGLE_PLAYER:
            return Observer(self.variant, iig_obs_type.perfect_recall)
        return None

    def __setstate__(self, game_string: str) -> None:
        """OpenSpiel pickles a game as its string, and by itself would restore only the C++ half."""
        params = pyspiel.game_parameters_from_string(game_string)
        RallyGame.__init__(self, {name: value for name, value in params.items() if name != "name"})


class RallyState(pyspiel.State):
    table = property(fset=migrations.set_game)

    def __init__(self, game: RallyGame) -> None:
        super().__init__(game)
        self.variant = game.variant
        self.game: Game | None = None
        """None until chance has drawn the whole seed."""
        self._digits: list[int] = []
        self._inherited: dict[int, tuple[str, list[float]]] = {}
        """In a resampled state, the seat's information state and observation in the original state."""
        self._inherited_text: dict[int, str] = {}
        self._recalled: dict[int, tuple[Game, int, str]] = {}
        """For each seat, how far `recollection` has come: the game then, its moves, and the digest."""

    def current_player(self) -> int:
        if self.game is None:
            return pyspiel.PlayerId.CHANCE
        return pyspiel.PlayerId.TERMINAL if self.game.is_over else self.game.to_move

    def is_terminal(self) -> bool:
        return self.game is not None and self.game.is_over

    def returns(self) -> list[float]:
        return self.game.rewards if self.game else [0.0] * self.variant.players

    def chance_outcomes(self) -> list[tuple[int, float]]:
        return [(digit, 1 / SEED_BASE) for digit in range(SEED_BASE)]

    def resample_from_infostate(self, player: int, sampler: Callable[[], float]) -> "RallyState":
        """A determinization for `player`, who cannot tell it from this state. Its history begins here.

        A game may add noise to each observation, so the new state repeats this one's until the next move.
        """
        assert self.game is not None
        view = self.variant.engine.read_view(self.game.position(player))
        state = self.get_game().new_initial_state()
        state.game = view.determinize(int(sampler() * 2**53))
        state._inherited = {player: (self.recollection(player), self.sight(player).ravel().tolist())}
        state._inherited_text = {player: self.text(player)}
        return state

    def sight(self, player: int) -> np.ndarray:
        """The player's observation as numbers."""
        if self.game is None:
            return np.zeros(self.variant.layout.shape, np.float32)
        if player in self._inherited and not self.game.moves:
            return np.array(self._inherited[player][1], np.float32).reshape(self.variant.layout.shape)
        return self.game.observation(player, self.variant.observation)

    def text(self, player: int) -> str:
        """The player's observation in words."""
        if self.game is None:
            return self.recollection(player)
        if player in self._inherited_text and not self.game.moves:
            return self._inherited_text[player]
        return self.game.render(player)

    def recollection(self, player: int) -> str:
        """A digest of every move as the player knows it, and of all that the player has seen after each."""
        if self.game is None:
            return f"dealing {len(self._digits)}"
        if player not in self._recalled:
            start = self.game.rewound()
            inherited = self._inherited.get(player)
            self._recalled[player] = (
                start,
                0,
                inherited[0] if inherited else _digest(str(player), start, player),
            )
        game, count, digest = self._recalled[player]
        for move in (moves := self.game.moves_after(count)):
            is_plain = game.to_move == player or game.variant.engine.events
            outcome = game.play(move).seen_by(player)  # a game's own `narrate` may say less than the name
            digest = _digest(digest + (move if is_plain and outcome.action else outcome.words), game, player)
        self._recalled[player] = game, count + len(moves), digest
        return digest

    def _legal_actions(self, player: int) -> list[int]:
        assert self.game is not None
        return self.game.action_mask().nonzero()[0].tolist()

    def _apply_action(self, action: int) -> None:
        if self.game is not None:
            self.game.play(action)
            return
        self._digits.append(action)
        if len(self._digits) == SEED_DIGITS:
            seed = sum(digit * SEED_BASE**place for place, digit in enumerate(self._digits))
            self.game = Game.deal(self.variant, seed)

    def _action_to_string(self, player: int, action: int) -> str:
        return f"seed:{action}" if player == pyspiel.PlayerId.CHANCE else self.variant.action_names[action]

    def __str__(self) -> str:
        return self.game.render() if self.game else f"dealing {self._digits}"


class Observer:
    """What one seat sees. With perfect recall it has a string, which is a digest, and no tensor."""

    def __init__(self, variant: Variant, perfect_recall: bool) -> None:
        self._perfect_recall = perfect_recall
        self.tensor = None if perfect_recall else np.zeros(variant.layout.size, np.float32)
        self.dict = {} if self.tensor is None else {"observation": self.tensor.reshape(variant.layout.shape)}

    def set_from(self, state: RallyState, player: int) -> None:
        if self.tensor is not None:
            self.tensor[:] = state.sight(player).ravel()

    def string_from(self, state: RallyState, player: int) -> str:
        return state.recollection(player) if self._perfect_recall else state.text(player)


def register(name: str, module: str) -> type[RallyGame]:
    """Register a game as `rally_<name>`, and return its class, which pickles will look for in `module`."""
    game = _game_class(name, module)
    engine = find_engine(name)  # its rules cannot be run yet: its module may be only half imported
    pyspiel.register_game(_game_type(engine, bool(engine.is_zero_sum)), game)
    return game


def state_from(position: Position, seed: int | None = 0) -> RallyState:
    """An OpenSpiel state for a bot to search from: a determinization of the mover's view.

    Args:
        position: A view, or a whole position.
        seed: Draws what the mover cannot know.

    Returns:
        A state whose history begins here.
    """
    engine = engine_of(position)
    view = engine.read_view(position)
    defaults, params = _default_parameters(engine.name), {}
    for name, value in view.position()["rules"].items():
        params[name] = _as_parameter(json.dumps(value) if defaults.get(name) == _UNSET else value)
    state = pyspiel.load_game(
        f"rally_{engine.name}", params | {"version": engine.version}
    ).new_initial_state()
    state.game = view.determinize(seed)
    return state


@functools.cache
def _game_class(name: str, module: str) -> type[RallyGame]:
    title = name.capitalize() + "Game" * (name == "observer")  # that module has another `Observer`
    return type(title, (RallyGame,), {"NAME": name, "__module__": module})


def _digest(earlier: str, game: Game, player: int) -> str:
    seen = game.observation(
        player, "raw" if "raw" in game.variant.engine.observations else FEATURES
    ).tobytes()
    return hashlib.blake2b(earlier.encode() + seen, digest_size=16).hexdigest()


def _default_parameters(name: str) -> dict[str, Any]:
    """OpenSpiel fills in every default, so one that depends on other options is 0 or empty here."""
    newest = variant(name)
    fields, parameters = newest.engine.options.model_fields, {}
    for key, value in newest.options.in_full().items():
        is_computed = fields[key].default_factory is not None
        if type(value) in (int, float):
            parameters[key] = 0 if is_computed else value
        else:
            parameters[key] = value if isinstance(value, bool | str) and not is_computed else _UNSET
    return parameters | {"version": newest.engine.version, "observation": FEATURES}


def _variant_for(name: str, params: dict[str, Any]) -> Variant:
    defaults = _default_parameters(name)
    game, rules = game_id(name, params.get("version", defaults["version"])), {}
    for key, value in params.items():
        if key != "version" and value != defaults.get(key):
            rules[key] = _read_list(key, value) if defaults.get(key) == _UNSET else value
    return variant(game, **rules)


def _as_parameter(value: Any) -> Any:
    """A list becomes JSON with semicolons for commas, since a comma ends a parameter in a game's string."""
    value = json.dumps(value) if isinstance(value, list | dict) else value
    return "".join(value.replace(",", ";").split()) if isinstance(value, str) else value


def _read_list(key: str, text: str) -> Any:
    """The reverse of `_as_parameter`. The outer brackets may be left out, as in `2;3;4`."""
    text = str(text)
    needs_brackets = ";" in text and not text.startswith(("[", "{"))
    try:
        return json.loads((f"[{text}]" if needs_brackets else text).replace(";", ","))
    except ValueError:
        raise RallyError(f"{key}: should be JSON, or numbers joined by ;, not {text!r:.60}") from None


@functools.cache
def _game_type(engine: Engine, sums_to_zero: bool) -> Any:
    kinds, name, seats = pyspiel.GameType, engine.name, engine.seat_counts
    return kinds(
        short_name=f"rally_{name}",
        long_name=engine.long_name,
        dynamics=kinds.Dynamics.SEQUENTIAL,
        chance_mode=kinds.ChanceMode.EXPLICIT_STOCHASTIC,
        information=kinds.Information.IMPERFECT_INFORMATION,
        utility=kinds.Utility.ZERO_SUM if sums_to_zero else kinds.Utility.GENERAL_SUM,
        reward_model=kinds.RewardModel.TERMINAL,
        max_num_players=max(seats),
        min_num_players=min(seats),
        provides_information_state_string=True,
        provides_information_state_tensor=False,
        provides_observation_string=True,
        provides_observation_tensor=True,
        parameter_specification=_default_parameters(name),
    )
