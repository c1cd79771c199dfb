"""An `Engine` is one version of a game, and a `Variant` is that game under a set of rule options."""

import contextlib
import functools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from rally_env.core.events import EventFormat
from rally_env.core.kernels import Kernels, kernels_for, nothing_is_secret, resample_kernel, secrecy_kernel
from rally_env.core.layout import Layout
from rally_env.core.relative import NUMBERED, RELATIVE, Relative
from rally_env.core.rewards import RewardRange, checked_range
from rally_env.core.state import MOST_SEATS, Observation, Position, State
from rally_env.support.errors import InvalidPosition, InvalidRules, RallyError
from rally_env.support.ids import game_id, split_id
from rally_env.support.schema import Model

FEATURES = "features"
"""The observation that every game has, and the default."""


@dataclass(frozen=True)
class Encoding:
    """One way to write what a seat knows as numbers."""

    layout: Callable[[Any], Layout]
    """Gives the layout for a set of rule options."""
    observe: Callable[[State, int, Observation], None]
    """A rule that writes a seat's observation into a flat array of zeros."""
    actions: str = NUMBERED
    """The kind of actions that goes with it: "relative" if it counts from where those do."""
    scales: Callable[[Any], np.ndarray | None] | None = None
    """Gives, for a set of rule options, what a network should divide each number by, if they are large."""


@dataclass(frozen=True)
class Continuous:
    """A continuous action space, in which a whole turn is `size` numbers from -1 to 1."""

    size: int
    move_name: Callable[[list[float]], str]
    numbers: Callable[[list[str]], list[float]] | None = None
    """The numbers for a turn of numbered actions, by which a bot can move in this space."""


def _common_keys(position: Position) -> Position:
    return {key: position[key] for key in ("game", "rules", "to_move", "turn") if key in position}


@dataclass(frozen=True)
class PositionFormat:
    """How a game's positions are written as JSON and read back."""

    model: type[Model]
    """Checks the JSON. It has a `rules` key."""
    read: Callable[["Variant", Any, np.uint64], np.ndarray]
    """Makes an array of one state from an instance of `model`. The random key fills in what that omits."""
    write: Callable[[State, "Variant", int | None], Position]
    """Writes the whole position or, if a seat is given, only what that seat knows."""
    view: Callable[["Variant", Any], Any]
    """Makes a `View` from an instance of `model`."""
    for_spectators: Callable[[Position], Position] = _common_keys
    """What everyone may know of a whole position."""


@dataclass(frozen=True, eq=False, repr=False)
class Engine:
    """One version of a game. `register_game` makes one, and explains each part."""

    name: str
    version: int
    options: type[Model]
    action_names: Callable[[Any], Sequence[str]]
    observations: Mapping[str, Encoding]
    blank_state: Callable[[Any], np.ndarray]
    kernels: Kernels
    reward_range: Callable[[Any], tuple[float, float]] | None
    positions: PositionFormat
    render_text: Callable[[State, "Variant", int | None], str]
    narrate: Callable[[Position, str, Position], str]
    draw: Callable[[Position], np.ndarray] | None
    play_unnumbered: Callable[[np.ndarray, str], bool] | None
    continuous: Continuous | None
    is_open_table: bool
    turn_outcome: Callable[[Position], dict[str, Any]] | None
    house_rules: Mapping[str, Any]
    averages: Mapping[str, tuple[str, str]]
    explain: Callable[[Any], str]
    warm_up: Callable[[], None]
    max_turn_length: int | Callable[[Any], int] = 1
    events: EventFormat | None = None
    relative: Relative | None = None
    resample: Callable[[State, int], None] | None = None
    is_secret: Callable[[State, int], bool] = nothing_is_secret
    is_zero_sum: bool | None = None
    pays_by_place: bool | None = None
    title: str = ""
    reward_unit: tuple[str, float] = ("point", 1.0)
    is_mid_turn: Callable[[Position], bool] = lambda view: False

    batch_class: ClassVar[Any] = None
    game_class: ClassVar[Any] = None
    """The subclasses of `Batch` and of `Game` that play it, if it has no kernels."""
    slowness: ClassVar[int] = 1
    """Samples of random play, and batches, are so many times smaller than for compiled rules."""
    knows_rewards: ClassVar[bool] = True
    """Whether it pays only at a game's end, and surely within its `reward_range`."""

    @cached_property
    def id(self) -> str:
        return game_id(self.name, self.version)

    @property
    def short_name(self) -> str:
        """For the names of files."""
        return self.name

    def fewer(self, games: int) -> int:
        """As many games as it is worth playing, where compiled rules would play these."""
        return max(1, games // self.slowness)

    def described(self, variant: "Variant") -> dict[str, Any] | None:
        """What a file must say of a variant beside its id and rules, for a reader that lacks the game."""
        return None

    def check_compiled(self, feature: str) -> None:
        """Raise RallyError unless the game has the state and the compiled rules that this feature needs."""

    def check_repeats(self, variant: "Variant", feature: str) -> None:
        """Raise RallyError unless the same seed and moves give the same game, as this feature needs."""

    @property
    def long_name(self) -> str:
        return self.title or self.name.replace("_", " ").capitalize()

    @property
    def has_secret_moves(self) -> bool:
        return self.is_secret is not nothing_is_secret

    @cached_property
    def seat_counts(self) -> list[int]:
        """Each number of players that the options allow."""
        counts = []
        for players in range(1, MOST_SEATS + 1):
            with contextlib.suppress(InvalidRules):
                options: Any = self.options.read({"players": players}, InvalidRules)
                counts.append(options.players)
        return sorted(set(counts))

    def is_version_of(self, game: object) -> bool:
        """Whether `game` is this game's name, or the id of any of its versions."""
        return split_id(game)[0] == self.name

    def variant(self, rules: Any, observation: str = FEATURES) -> "Variant":
        """This game under the given rule options, which are checked."""
        return _variant(self, self.options.read(rules, InvalidRules), FEATURES).observing(observation)

    def parse(self, position: Position) -> tuple["Variant", Any]:
        """A position's rules, and the position as an instance of its model."""
        parsed: Any = self.positions.model.read(position, InvalidPosition)
        try:
            return self.variant(parsed.rules), parsed
        except InvalidRules as error:
            raise InvalidPosition(f"rules: {error}") from None

    def read_view(self, position: Position) -> Any:
        """The `View` of a position that is read as this version of the game."""
        return self.positions.view(*self.parse(position))

    def __repr__(self) -> str:
        return f"<Engine {self.id}>"


@dataclass(frozen=True)
class Variant:
    """A game under one set of rule options, with one kind of observation. `rally_env.variant` makes one.

    It can stand wherever a game's name and options can.
    """

    engine: Engine
    options: Any
    observation: str = FEATURES

    def __post_init__(self) -> None:
        self.blank_states(0)  # some options can be checked only by making a state

    @property
    def players(self) -> int:
        return self.options.players

    @property
    def rules(self) -> dict[str, Any]:
        """The rule options with their values, ready for JSON. Some are named only if they are changed."""
        return self.options.model_dump(mode="json", exclude_none=True)

    @cached_property
    def action_names(self) -> tuple[str, ...]:
        return tuple(self.engine.action_names(self.options))

    @cached_property
    def action_indices(self) -> dict[str, int]:
        return {name: index for index, name in enumerate(self.action_names)}

    @cached_property
    def layout(self) -> Layout:
        return self.engine.observations[self.observation].layout(self.options)

    @cached_property
    def reward_range(self) -> RewardRange:
        """The least and the most that a seat can be paid."""
        declared = self.engine.reward_range
        return checked_range(declared(self.options)) if declared else RewardRange()

    @property
    def max_turn_length(self) -> int:
        most = self.engine.max_turn_length
        return most(self.options) if callable(most) else most

    @property
    def scales(self) -> np.ndarray | None:
        """See `Encoding.scales`."""
        scales = self.engine.observations[self.observation].scales
        return scales and scales(self.options)

    @property
    def relative(self) -> Relative:
        """The game's relative encoding."""
        if self.engine.relative is None:
            raise InvalidRules(f"{self.engine.id} has no relative encoding")
        return self.engine.relative

    @cached_property
    def kernels(self) -> Kernels:
        """The engine's kernels, made to write this variant's kind of observation."""
        usual, observe = self.engine.kernels, self.engine.observations[self.observation].observe
        if self.observation == FEATURES:
            return usual
        return kernels_for(f"{usual.name}-{self.observation}", usual.rules._replace(observe=observe))

    def observing(self, observation: str | None) -> "Variant":
        """The same rules with another kind of observation; None keeps this one's."""
        if observation is None or (isinstance(observation, str) and observation == self.observation):
            return self
        kind = observation.strip().lower() if isinstance(observation, str) else None
        if kind not in self.engine.observations:
            kinds = ", ".join(self.engine.observations)
            raise InvalidRules(f"observation: {self.engine.id} has {kinds}, not {observation!r:.60}")
        return _variant(self.engine, self.options, kind)

    def checked_actions(self, actions: object, *others: str) -> str:
        """Check an `actions` option. It may name the numbered or the relative ones, or one of `others`."""
        kinds = [NUMBERED, *others, *([RELATIVE] if self.engine.relative else [])]
        if not isinstance(actions, str) or actions not in kinds:
            raise RallyError(f"actions: should be {' or '.join(kinds)} in {self.engine.id}, not {actions!r}")
        return actions

    def names_of(self, actions: str) -> tuple[str, ...]:
        """The names of the numbered or the relative actions."""
        return self.relative.action_names if actions == RELATIVE else self.action_names

    def resample(self, states: np.ndarray, seats: np.ndarray, keys: np.ndarray) -> None:
        """In place, draw anew what a seat cannot know of each game, from a new random stream."""
        assert self.engine.resample
        resample_kernel(self.engine.name, self.engine.resample)(states, seats.astype(np.int64), keys)

    def are_secret(self, states: np.ndarray, actions: np.ndarray) -> np.ndarray:
        """For each running game, whether only its mover would learn of this legal, numbered action."""
        secrets = np.zeros(len(states), bool)
        if self.engine.has_secret_moves:
            secrecy_kernel(self.engine.name, self.engine.is_secret)(states, actions.astype(np.int64), secrets)
        return secrets

    def has_rules_of(self, other: "Variant") -> bool:
        return self is other or (self.engine, self.options) == (other.engine, other.options)

    @cached_property
    def _blank(self) -> np.ndarray:
        return self.engine.blank_state(self.options)

    def blank_states(self, count: int) -> np.ndarray:
        return self._blank.repeat(count)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self.engine).variant, (self.engine, self.rules, self.observation)

    def __deepcopy__(self, memo: Any) -> Self:
        return self


_variant = functools.lru_cache(maxsize=256)(Variant)
