"""One game, played move by move."""

from collections.abc import Mapping
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray

from rally_env.core import migrations
from rally_env.core.chance import checked_seed, derive
from rally_env.core.engine import Engine, Variant
from rally_env.core.events import Viewer
from rally_env.core.kernels import PASS
from rally_env.core.outcome import Journal, Outcome, checked_viewer, why_illegal, why_unnumbered_illegal
from rally_env.core.registry import AnyGame, engine_of, variant
from rally_env.core.state import Mask, Observation, Position, Status, counts_in
from rally_env.core.wording import COMMON_REASONS, refusal_of
from rally_env.support.checks import is_whole
from rally_env.support.errors import IllegalAction, InvalidPosition, RallyError, did_you_mean

PositionSeed = int | Literal["turn"] | None


class Game:
    """A game in progress. `new_game` and `from_position` make one."""

    def __init__(self, variant: Variant, states: np.ndarray) -> None:
        self.variant, self.players = variant, variant.players
        self._states = states  # an array of one record, which no one else holds
        self._start = states.copy()
        self._moves: list[str] = []
        self._journal = Journal(variant, self._start, self._moves)
        self._mask = np.empty(len(variant.action_names), np.int8)
        self._advance(PASS)

    @classmethod
    def deal(cls, variant: Variant, seed: int, number: int = 0) -> Self:
        """The `number`-th game of a seed, as slot 0 of a `Batch` would deal it.

        Args:
            variant: The game and its rules.
            seed: Each seed gives an endless series of games.
            number: The game's place in that series, from 0.

        Returns:
            The game at its first decision.
        """
        return (variant.engine.game_class or cls)._dealt(variant, derive(checked_seed(seed), 0, number))

    @classmethod
    def _dealt(cls, variant: Variant, key: np.uint64) -> Self:
        variant.engine.kernels.deal_one(states := variant.blank_states(1), key)
        return cls(variant, states)

    @classmethod
    def read(cls, engine: Engine, position: Position, seed: PositionSeed) -> Self:
        """`from_position`, for a caller that has found the position's engine.

        Args:
            engine: The version of the game to read it as.
            position: As for `from_position`.
            seed: As for `from_position`.

        Returns:
            The game at that position.
        """
        chosen, parsed = engine.parse(position)
        if isinstance(seed, str) and seed == "turn":
            seed = max(getattr(parsed, "turn", 0), 0)
        return cls(chosen, engine.positions.read(chosen, parsed, derive(checked_seed(seed), 0, 0)))

    @classmethod
    def set_up(cls, variant: Variant, position: Position, seed: int | None) -> Self:
        """Set up a position under given rules. It may be of any version, but must not name other rules.

        Args:
            variant: The version and the rules to play under.
            position: As for `from_position`.
            seed: As for `from_position`.

        Returns:
            The game at that position.

        Raises:
            InvalidPosition: It is faulty, or names other rules.
        """
        engine = variant.engine
        if engine_of(position).name != engine.name:
            raise InvalidPosition(f"game: should be {engine.id}, not {position['game']!r}")
        if isinstance(rules := position.get("rules", {}), Mapping):
            position = {**position, "rules": {**variant.rules, **rules}}
        game = cls.read(engine, position, seed)
        for name, value in game.variant.options.in_full().items():
            if value != (ours := variant.options.in_full()[name]):
                raise InvalidPosition(f"rules.{name}: is {value}, but this environment's is {ours}")
        return cls(variant, game._states)

    @property
    def action_names(self) -> tuple[str, ...]:
        return self.variant.action_names

    @property
    def to_move(self) -> int:
        return self._mover if self._mover >= 0 else int(self._states["to_move"][0])

    @property
    def turn(self) -> int:
        """The number of turns so far, missed ones included."""
        return int(self._states["turn"][0])

    @property
    def is_over(self) -> bool:
        return self._mover < 0

    @property
    def is_cut_off(self) -> bool:
        """Whether the game ended by reaching `max_rounds`."""
        return bool(self._states["status"][0] == Status.CUT_OFF)

    @property
    def rewards(self) -> list[float]:
        """Each seat's reward, which is 0 until the game is over."""
        if not self.is_over:
            return [0.0] * self.players
        self.variant.engine.kernels.reward_one(self._states, rewards := np.empty(self.players))
        return rewards.tolist()

    @property
    def moves(self) -> list[str]:
        """The actions taken since the game was dealt, set up, or taken out of a batch."""
        return self._moves.copy()

    def moves_after(self, count: int) -> list[str]:
        """The later part of `moves`, without the cost of copying all of a long game's.

        Args:
            count: How many to leave out.

        Returns:
            A fresh list.
        """
        return self._moves[count:]

    def progress(self) -> np.ndarray:
        """How far each seat has truly come, from 0 to 1. For shaping rewards."""
        progresses = np.empty((1, self.players), np.float32)
        self.variant.engine.kernels.progress_all(self._states, progresses)
        return progresses[0]

    def counts(self) -> dict[str, NDArray[np.int64]]:
        """For each seat, how often each thing has happened since the game was dealt or set up."""
        return {name: counts[0] for name, counts in counts_in(self._states, self.players).items()}

    def legal_actions(self) -> list[str]:
        """The names of the mover's legal actions; none once the game is over."""
        return [self.action_names[action] for action in self._mask.nonzero()[0]]

    def action_mask(self) -> Mask:
        """1 for each of the mover's legal actions; all 0 once the game is over."""
        return self._mask.copy()

    def play(self, action: str | int | np.integer) -> Outcome:
        """Take an action.

        Args:
            action: Its name, or its index in `action_names`.

        Returns:
            What happened, as events and in words. It is worked out only when it is read.

        Raises:
            IllegalAction: It does not exist or is not legal now. Nothing is changed.
        """
        if self._mover < 0:
            raise IllegalAction(f"{action!r} cannot be played: the game is over")
        if isinstance(action, str) and self._played_unnumbered(action):
            return Outcome(self._journal, len(self._moves))
        index = self._index_of(action)
        if not self._mask[index]:
            raise IllegalAction(refusal_of(index, self.action_names, self._mask))
        self._moves.append(self.variant.action_names[index])
        self._advance(index)
        return Outcome(self._journal, len(self._moves))

    def why_not(self, action: str | int | np.integer) -> str | None:
        """Explain why an action is illegal. The answer may tell of the mover's hand, but of no other.

        Args:
            action: As for `play`.

        Returns:
            A sentence, or None if the action is legal.
        """
        if self.is_over:
            return COMMON_REASONS["over"]
        if isinstance(action, str) and action not in self.variant.action_indices:
            return why_unnumbered_illegal(self.variant, self._states, action)
        try:
            return why_illegal(self.variant, self._states, self._mask, self._index_of(action))
        except IllegalAction:
            return COMMON_REASONS["unknown"]

    def undo(self) -> str:
        """Take back the last action. Its luck is put back too, so the same action has the same outcome.

        Returns:
            The action's name.

        Raises:
            IllegalAction: `moves` is empty.
        """
        if not self._moves:
            raise IllegalAction("there is no move to undo")
        *kept, last = self._moves
        earlier = self.rewound()
        for move in kept:
            earlier.play(move)
        vars(self).update(vars(earlier))
        return last

    def history(self, viewer: Viewer = "spectator") -> list[Outcome]:
        """What happened in each of `moves`.

        Args:
            viewer: A seat, "spectator" or "all".

        Returns:
            The outcomes, as that viewer may know them.

        Raises:
            RallyError: There is no such viewer.
        """
        viewer = checked_viewer(viewer, self.variant)
        return [Outcome(self._journal, number + 1, viewer) for number in range(len(self._moves))]

    def ids(self) -> list[int]:
        """The lasting ids by which events name the pieces, in the order in which the position lists those."""
        return self._journal.ids(len(self._moves))

    def observation(self, seat: int | None = None, observation: str | None = None) -> Observation:
        """What a seat sees.

        Args:
            seat: By default the mover.
            observation: By default the game's own kind.

        Returns:
            A fresh float32 array.

        Raises:
            RallyError: There is no such seat.
        """
        seat = self.to_move if seat is None else self._checked_seat(seat)
        variant = self.variant if observation is None else self.variant.observing(observation)
        numbers = np.zeros((layout := variant.layout).size, np.float32)
        variant.kernels.observe_one(self._states, seat, numbers)
        return numbers.reshape(layout.shape) if layout.plane else numbers

    def position(self, seat: int | Literal["spectator"] | None = None) -> Position:
        """The position, ready for JSON.

        Args:
            seat: With one, only that seat's view: its information state. With "spectator", only
                what is open to everyone.

        Returns:
            A fresh dict.

        Raises:
            RallyError: There is no such seat.
        """
        if isinstance(seat, str) and seat == "spectator":
            return self.variant.engine.positions.for_spectators(self.position())
        seat = None if seat is None else self._checked_seat(seat)
        return self.variant.engine.positions.write(self._states[0], self.variant, seat)

    def render(self, seat: int | None = None) -> str:
        """The position as text.

        Args:
            seat: With one, only what that seat knows.

        Returns:
            Several lines.

        Raises:
            RallyError: There is no such seat.
        """
        seat = None if seat is None else self._checked_seat(seat)
        return self.variant.engine.render_text(self._states[0], self.variant, seat)

    def picture(self) -> NDArray[np.uint8]:
        """A picture of the position, as height × width × RGB. It needs the `render` extra."""
        if (draw := self.variant.engine.draw) is None:
            raise RallyError(f"{self.variant.engine.id} has no pictures; its text is in render()")
        return draw(self.position())

    def rewound(self) -> Self:
        """The game as it was before `moves`."""
        return type(self)(self.variant, self._start.copy())

    def copy(self) -> Self:
        """An independent game that goes on exactly as this one would."""
        twin = object.__new__(type(self))
        twin.__dict__.update(self.__dict__, _states=self._states.copy(), _mask=self._mask.copy())
        twin._moves = self._moves.copy()
        twin._journal = self._journal.following(twin._moves)
        return twin

    __copy__ = copy

    def __deepcopy__(self, memo: Any) -> Self:
        return self.copy()

    def __getstate__(self) -> dict[str, Any]:
        kept = {name: value for name, value in vars(self).items() if name != "_journal"}
        return migrations.pickled(migrations.GAME, kept)

    def __setstate__(self, attributes: dict[str, Any]) -> None:
        vars(self).update(migrations.unpickled(migrations.GAME, attributes))
        self._journal = Journal(self.variant, self._start, self._moves)

    def __str__(self) -> str:
        return self.render()

    def __repr__(self) -> str:
        standing = "over" if self.is_over else f"seat {self.to_move} to move"
        return f"<Game {self.variant.engine.id}, turn {self.turn}, {standing}>"

    def _advance(self, action: int) -> None:
        self._mover = self.variant.engine.kernels.play_one(self._states, action, self._mask)

    def _played_unnumbered(self, name: str) -> bool:
        play = self.variant.engine.play_unnumbered
        if play is None or name in self.variant.action_indices or not play(self._states, name):
            return False
        self._moves.append(name)
        self._advance(PASS)
        return True

    def _index_of(self, action: Any) -> int:
        if isinstance(action, str):
            if action not in self.variant.action_indices:
                raise IllegalAction(f"there is no action {action!r}{did_you_mean(action, self.action_names)}")
            return self.variant.action_indices[action]
        if isinstance(action, np.ndarray) and action.shape == ():
            action = action.item()
        if not is_whole(action):
            raise IllegalAction(f"an action is a name or a whole number, not {action!r}")
        if not 0 <= action < len(self._mask):
            raise IllegalAction(refusal_of(action, self.action_names, self._mask))
        return int(action)

    def _checked_seat(self, seat: Any) -> int:
        if not is_whole(seat) or not 0 <= seat < self.players:
            raise RallyError(f"there is no seat {seat!r}: they run from 0 to {self.players - 1}")
        return int(seat)


def new_game(game: AnyGame, seed: int | None = 0, **rules: Any) -> Game:
    """Deal a game.

    Args:
        game: A name, such as "machbox", which means the newest version; an id; or a `Variant`.
        seed: Decides the deal and all later chance. None draws a random seed.
        **rules: The game's options, and perhaps an `observation`.

    Returns:
        The game at its first decision.

    Raises:
        RallyError: The game, the seed or an option is not valid.
    """
    return Game.deal(variant(game, **rules), checked_seed(seed))


def from_position(position: Position, seed: PositionSeed = "turn") -> Game:
    """Set up a position.

    Args:
        position: As `Game.position` writes one. Most keys have defaults.
        seed: Deals what the position does not name, and all later chance. By default it is the position's
            turn, so a game that is set up anew for each move has new luck each time. None is random.

    Returns:
        The game at that position.

    Raises:
        InvalidPosition: It is malformed, or breaks the rules of the game.
    """
    return Game.read(engine_of(position), position, seed)
