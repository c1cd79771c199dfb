"""What a game must supply to the shared layers, and a game bound to its rule options."""

import importlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from rally_env.extras import require_extra
from rally_env.kernels import Kernels
from rally_env.layout import Layout
from rally_env.schema import Model
from rally_env.state import Position, State

if TYPE_CHECKING:
    from rally_env.view import View


@dataclass(frozen=True)
class Continuous:
    """A whole turn as `size` numbers from -1 to 1."""

    size: int
    move_name: Callable[[list[float]], str]


@dataclass(frozen=True, eq=False)
class Engine:
    name: str
    version: int
    options: type[Model]
    """The rule options; they include `players`."""

    # From the options:
    action_names: Callable[[Any], Sequence[str]]
    layout: Callable[[Any], Layout]
    blank: Callable[[Any], np.ndarray]
    """An array of one state that holds the options and is ready to be dealt."""

    kernels: Kernels
    """The compiled rules."""
    worst_reward: Callable[[int], float]
    """For a number of players. The best is 1."""

    # Positions:
    read_position: Callable[[Position, np.uint64], tuple[Any, np.ndarray]]
    """The options and an array of one state; the key deals what is not named."""
    write_position: Callable[[State, Any, int | None], Position]
    view: Callable[[Position], "View"]
    position_model: type[Model]
    render_text: Callable[[State, Any, int | None], str]
    narrate: Callable[[Position, str, Position], str]
    """An action in words, from the positions before and after it. It tells nothing hidden."""

    # For a game whose moves are not all numbered:
    play_freehand: Callable[[np.ndarray, str], bool] | None = None
    """Check and play a move by name, on an array of one state. False if it is no such move."""
    continuous: Continuous | None = None

    is_open_table: bool = False
    """Whether people at the table see all of it, as when only their eyes limit what they know."""
    handiwork: Callable[[Position], dict[str, Any]] | None = None
    """What a front-end needs besides a bot's actions to show its turn, from the position after it."""

    @property
    def id(self) -> str:
        return f"{self.name}_v{self.version}"

    def draw(self, position: Position) -> np.ndarray:
        """Only a picture imports pygame, and the game's `picture` module."""
        require_extra("render", "pygame")
        return importlib.import_module(f"rally_env.games.{self.name}.picture").draw(position)


@dataclass(frozen=True)
class Variant:
    """A game under one set of rule options. `rally_env.variant` makes one."""

    engine: Engine
    options: Any

    def __post_init__(self) -> None:
        self.blank_states(0)  # some options can be checked only by setting the table

    @property
    def players(self) -> int:
        return self.options.players

    @property
    def rules(self) -> dict[str, Any]:
        """Every option, JSON-ready."""
        return self.options.model_dump(mode="json", exclude_none=True)

    @cached_property
    def action_names(self) -> tuple[str, ...]:
        return tuple(self.engine.action_names(self.options))

    @cached_property
    def action_indices(self) -> dict[str, int]:
        return {name: index for index, name in enumerate(self.action_names)}

    @cached_property
    def layout(self) -> Layout:
        return self.engine.layout(self.options)

    @cached_property
    def _blank(self) -> np.ndarray:
        return self.engine.blank(self.options)

    def blank_states(self, count: int) -> np.ndarray:
        return self._blank.repeat(count)

    def __reduce__(self) -> tuple[Any, ...]:
        from rally_env.games import bind  # the registry imports this module

        return bind, (self.engine.id, self.options)
