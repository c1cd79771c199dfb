"""Importing this registers `rally_machbox` and `rally_rabbit` with OpenSpiel. It needs the `openspiel` extra.

A game's parameters are its rule options, with `version` and `observation`. Chance moves only at the start,
where it draws the seed that no player sees. All later luck follows from that seed.
"""

import hashlib
import json
from collections.abc import Callable
from typing import Any

import numpy as np

from rally_env.core.engine import FEATURES, Variant
from rally_env.core.game import Game
from rally_env.core.registry import variant
from rally_env.core.state import Position
from rally_env.support.errors import RallyError
from rally_env.support.extras import require_extra
from rally_env.support.ids import game_id

require_extra("openspiel", "pyspiel")

import pyspiel  # noqa: E402 (after the check for the extra)

SEED_DIGITS, SEED_BASE = 8, 16
_UNSET = ""
"""The default of a parameter that is a list, which is given as JSON or as numbers joined by `;`."""


class RallyGame(pyspiel.Game):
    NAME: str
    MOST_PLAYERS: int
    MOST_DECISIONS_A_TURN: int

    def __init__(self, params: dict[str, Any] | None = None) -> None:
        self.variant = table = _variant_for(self.NAME, params or {})
        info = pyspiel.GameInfo(
            num_distinct_actions=len(table.action_names),
            max_chance_outcomes=SEED_BASE,
            num_players=table.players,
            min_utility=table.engine.worst_reward(table.players),
            max_utility=1.0,
            utility_sum=0.0,
            max_game_length=self.MOST_DECISIONS_A_TURN * table.rules["max_rounds"] * table.players,
        )
        super().__init__(_game_type(type(self)), info, params or {})

    def new_initial_state(self) -> "RallyState":
        return RallyState(self)

    def max_chance_nodes_in_history(self) -> int:
        return SEED_DIGITS

    def make_py_observer(self, iig_obs_type: Any = None, params: Any = None) -> "Observer":
        if params or (iig_obs_type and iig_obs_type.private_info != pyspiel.PrivateInfoType.SINGLE_PLAYER):
            raise RallyError("an observer sees what one seat does, and takes no parameters")
        return Observer(self.variant, bool(iig_obs_type and iig_obs_type.perfect_recall))


class RallyState(pyspiel.State):
    def __init__(self, game: RallyGame) -> None:
        super().__init__(game)
        self.variant = game.variant
        self.table: Game | None = None
        """Once it has been dealt."""
        self._digits: list[int] = []
        self._inherited: dict[int, tuple[str, list[float]]] = {}
        """In a resampled state, what a seat recalled and saw in the state that it came from."""

    def current_player(self) -> int:
        if self.table is None:
            return pyspiel.PlayerId.CHANCE
        return pyspiel.PlayerId.TERMINAL if self.table.is_over else self.table.to_move

    def is_terminal(self) -> bool:
        return self.table is not None and self.table.is_over

    def returns(self) -> list[float]:
        return self.table.rewards if self.table else [0.0] * self.variant.players

    def chance_outcomes(self) -> list[tuple[int, float]]:
        return [(digit, 1 / SEED_BASE) for digit in range(SEED_BASE)]

    def resample_from_infostate(self, player: int, sampler: Callable[[], float]) -> "RallyState":
        """A determinization for `player`, who cannot tell it from this state. Its history begins here."""
        assert self.table is not None
        view = self.variant.engine.read_view(self.table.position(player))
        state = self.get_game().new_initial_state()
        state.table = view.determinize(int(sampler() * 2**53))
        state._inherited = {player: (self.recollection(player), self.sight(player).ravel().tolist())}
        return state

    def sight(self, player: int) -> np.ndarray:
        if self.table is None:
            return np.zeros(self.variant.layout.shape, np.float32)
        if player in self._inherited and not self.table.moves:  # a new look at Rabbit's table would differ
            return np.array(self._inherited[player][1], np.float32).reshape(self.variant.layout.shape)
        return self.table.observation(player, self.variant.observation)

    def recollection(self, player: int) -> str:
        """A digest of every move so far, and of all that the player has seen after each."""
        if self.table is None:
            return f"dealing {len(self._digits)}"
        game = self.table.rewound()
        digest = (
            self._inherited[player][0] if player in self._inherited else _digest(str(player), game, player)
        )
        for move in self.table.moves:
            game.play(move)
            digest = _digest(digest + move, game, player)
        return digest

    def _legal_actions(self, player: int) -> list[int]:
        assert self.table is not None
        return self.table.action_mask().nonzero()[0].tolist()

    def _apply_action(self, action: int) -> None:
        if self.table is not None:
            self.table.play(action)
            return
        self._digits.append(action)
        if len(self._digits) == SEED_DIGITS:
            self.table = Game.deal(
                self.variant, sum(digit * SEED_BASE**n for n, digit in enumerate(self._digits))
            )

    def _action_to_string(self, player: int, action: int) -> str:
        return f"seed:{action}" if player == pyspiel.PlayerId.CHANCE else self.variant.action_names[action]

    def __str__(self) -> str:
        return self.table.render() if self.table else f"dealing {self._digits}"


class Observer:
    """With perfect recall there is a string, which is a digest, and no tensor."""

    def __init__(self, table: Variant, recalls: bool) -> None:
        self._recalls = recalls
        self.tensor = None if recalls else np.zeros(table.layout.size, np.float32)
        self.dict = {} if self.tensor is None else {"observation": self.tensor.reshape(table.layout.shape)}

    def set_from(self, state: RallyState, player: int) -> None:
        if self.tensor is not None:
            self.tensor[:] = state.sight(player).ravel()

    def string_from(self, state: RallyState, player: int) -> str:
        return (
            state.recollection(player) if self._recalls or state.table is None else state.table.render(player)
        )


def state_from(position: Position, seed: int | None = 0) -> RallyState:
    """An OpenSpiel state for a bot to search from: a determinization of the mover's view.

    Args:
        position: A view, or a whole position.
        seed: Draws what the mover cannot know.

    Returns:
        A state whose history begins here.
    """
    view = variant(position["game"]).engine.read_view(position)
    engine, rules = view.variant.engine, view.position()["rules"]
    params = {name: json.dumps(value) if isinstance(value, list) else value for name, value in rules.items()}
    state = pyspiel.load_game(
        f"rally_{engine.name}", {**params, "version": engine.version}
    ).new_initial_state()
    state.table = view.determinize(seed)
    return state


def _digest(earlier: str, game: Game, player: int) -> str:
    return hashlib.blake2b(
        earlier.encode() + game.observation(player, "raw").tobytes(), digest_size=16
    ).hexdigest()


def _parameters(name: str) -> dict[str, Any]:
    """OpenSpiel fills in every default, so one that depends on other options is 0 or empty here."""
    newest = variant(name)
    fields, parameters = newest.engine.options.model_fields, {}
    for key, value in newest.rules.items():
        parameters[key] = _UNSET if isinstance(value, list) else 0 if fields[key].default_factory else value
    return parameters | {"version": newest.engine.version, "observation": FEATURES}


def _variant_for(name: str, params: dict[str, Any]) -> Variant:
    defaults = _parameters(name)
    game, rules = game_id(name, params.get("version", defaults["version"])), {}
    for key, value in params.items():
        if key != "version" and value != defaults.get(key):
            rules[key] = _listed(key, value) if defaults.get(key) == _UNSET else value
    return variant(game, **rules)


def _listed(key: str, text: str) -> Any:
    try:
        return json.loads(f"[{text.replace(';', ',')}]" if ";" in text else text)
    except ValueError:
        raise RallyError(f"{key}: should be JSON, or numbers joined by ;, not {text!r:.60}") from None


def _game_type(game: type[RallyGame]) -> Any:
    kinds, name = pyspiel.GameType, game.NAME
    return kinds(
        short_name=f"rally_{name}",
        long_name=f"{name.capitalize()} Rally",
        dynamics=kinds.Dynamics.SEQUENTIAL,
        chance_mode=kinds.ChanceMode.EXPLICIT_STOCHASTIC,
        information=kinds.Information.IMPERFECT_INFORMATION,
        utility=kinds.Utility.ZERO_SUM,
        reward_model=kinds.RewardModel.TERMINAL,
        max_num_players=game.MOST_PLAYERS,
        min_num_players=2,
        provides_information_state_string=True,
        provides_information_state_tensor=False,
        provides_observation_string=True,
        provides_observation_tensor=True,
        parameter_specification=_parameters(name),
    )


class Machbox(RallyGame):
    NAME, MOST_PLAYERS, MOST_DECISIONS_A_TURN = "machbox", 8, 22


class Rabbit(RallyGame):
    NAME, MOST_PLAYERS, MOST_DECISIONS_A_TURN = "rabbit", 4, 2


for _game in (Machbox, Rabbit):
    pyspiel.register_game(_game_type(_game), _game)
