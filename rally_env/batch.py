"""Many games, stepped together in compiled code."""

from collections.abc import Iterable, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rally_env.chance import checked_seed, derive
from rally_env.checks import check_memory, checked_count, is_whole
from rally_env.engine import Variant
from rally_env.errors import IllegalAction, RallyError
from rally_env.game import Game
from rally_env.kernels import ILLEGAL, LEAVE, PASS, SLOT, pick_at_random, vet_actions
from rally_env.registry import AnyGame, variant
from rally_env.state import Mask, Observation, Status

Flags = NDArray[np.bool_]
Seeds = int | Sequence[int | None] | None
_RANDOM_ACTIONS = 2**63  # a branch of a slot's key that no deal reaches


class Batch:
    """Games in numbered slots. Slot i's k-th game depends only on the seed, i and k.

    With `autoreset`, the step that ends a game also deals the slot's next. Without it, a finished
    game has an empty mask and its action is ignored until `reset`. With `skip_forced`, a move that
    leaves no choice is made at once, as part of the step before it.
    """

    skip_forced = False

    def __init__(
        self,
        game: AnyGame,
        games: int = 1024,
        seed: int | None = 0,
        *,
        autoreset: bool = True,
        threads: int = 1,
        skip_forced: bool = False,
        **rules: Any,
    ) -> None:
        chosen, self.skip_forced = variant(game, **rules), bool(skip_forced)
        games = checked_count("games", games)
        check_memory(f"{games:,} games", games * bytes_a_game(chosen))
        self._set_up(chosen, chosen.blank_states(games), seed, autoreset, threads)
        self.reset()

    @classmethod
    def from_games(
        cls, games: Iterable[Game], seed: int | None = 0, *, autoreset: bool = True, threads: int = 1
    ) -> Self:
        """Go on from copies of `games`, which share their rules. The seed deals the games after them."""
        games = list(games)
        if not games or not all(isinstance(game, Game) for game in games):
            raise RallyError("from_games needs one or more Game objects")
        for index, game in enumerate(games):
            if game.variant != games[0].variant:
                raise RallyError(f"game {index} has other rules than game 0; a batch has one set of rules")
        states = games[0].variant.blank_states(len(games))
        for index, game in enumerate(games):
            states[index] = game._states[0]
        batch = cls._from_states(games[0].variant, states, seed, autoreset, threads)
        batch._run(np.full(len(states), PASS), autoreset=False)
        return batch

    @classmethod
    def _from_states(
        cls,
        variant: Variant,
        states: np.ndarray,
        seed: int | None = 0,
        autoreset: bool = False,
        threads: int = 1,
    ) -> Self:
        """The unchecked door, for searches that make their own records. The batch keeps the array, and
        shows nothing until it is `_run`."""
        batch = cls.__new__(cls)
        batch._set_up(variant, states, seed, autoreset, threads)
        batch._slots["dealt"] = 1
        return batch

    def _set_up(
        self, variant: Variant, states: np.ndarray, seed: int | None, autoreset: bool, threads: int
    ) -> None:
        games, size = len(states), variant.layout.size
        self.variant, self.players, self.autoreset = variant, variant.players, bool(autoreset)
        self.threads = checked_count("threads", threads)
        self._states = states
        self._slots = np.zeros(games, SLOT)
        self._observations = np.zeros((games, size), np.float32)
        self._masks = np.zeros((games, len(variant.action_names)), np.int8)
        self._final_observations = np.zeros((games, variant.players, size), np.float32)
        self._seed(np.arange(games), derive(checked_seed(seed), np.arange(games)))

    def __setstate__(self, attributes: dict[str, Any]) -> None:
        vars(self).update(attributes)
        self._states = self.variant.upgraded(self._states)

    def __len__(self) -> int:
        return len(self._states)

    @property
    def action_names(self) -> tuple[str, ...]:
        return self.variant.action_names

    @property
    def observations(self) -> Observation:
        """Each game as its mover sees it. Like the arrays below: read-only, valid until the next step."""
        return _read_only(self._observations)

    @property
    def masks(self) -> Mask:
        return _read_only(self._masks)

    @property
    def to_move(self) -> NDArray[np.int64]:
        return _read_only(self._slots["to_move"])

    @property
    def turns(self) -> NDArray[np.int32]:
        return _read_only(self._states["turn"])

    @property
    def is_over(self) -> Flags:
        return _read_only(self._slots["is_over"])

    @property
    def final_observations(self) -> Observation:
        """Games × players × size: what each seat saw at the end, where a game has just ended."""
        return _read_only(self._final_observations)

    def step(self, actions: ArrayLike, where: ArrayLike | None = None) -> tuple[np.ndarray, Flags, Flags]:
        """Play one action in each game, or in those `where` picks. An illegal one changes no game.

        Returns the rewards, games × players, and which games this step finished and cut off.
        """
        vetted = self._one_for_each_game("actions", actions, IllegalAction)
        vet_actions(self.threads, self._slots, self._masks, self._chosen(where), vetted)
        if vetted[culprit := int(vetted.argmin())] == ILLEGAL:
            try:
                self.game(culprit).play(np.asarray(actions)[culprit])
            except IllegalAction as error:
                raise IllegalAction(f"game {culprit}: {error}") from None
        rewards, endings = self._run(vetted, self.autoreset)
        return rewards, endings == Status.FINISHED.value, endings == Status.CUT_OFF.value

    def reset(self, seed: Seeds = None, where: ArrayLike | None = None) -> None:
        """Deal the next game in each slot, or in those `where` picks; with a seed, that seed's first.

        With a list of seeds, each slot plays the games that its seed gives a single environment.
        """
        chosen = self._chosen(where)
        if isinstance(seed, list | tuple):
            if len(seed) != len(self):
                raise RallyError(f"seed: should be one number or {len(self)}, not {len(seed)}")
            slots = np.flatnonzero(chosen & [each is not None for each in seed])
            self._seed(slots, derive(np.array([checked_seed(seed[slot]) for slot in slots], np.uint64), 0))
        elif seed is not None:
            self._seed(slots := np.flatnonzero(chosen), derive(checked_seed(seed), slots))
        self._states["status"][chosen] = Status.CUT_OFF
        self._run(np.where(chosen, PASS, LEAVE), autoreset=True)

    def observe(self, seats: ArrayLike) -> Observation:
        """A fresh array of what the given seat, one for all games or one for each, sees."""
        if np.ndim(seats) == 0:
            seats = np.full(len(self), seats)
        seats = self._one_for_each_game("seats", seats, RallyError)
        if seats.min() < 0 or seats.max() >= self.players:
            raise RallyError(f"seats run from 0 to {self.players - 1}; got {seats.min()} to {seats.max()}")
        observations = np.zeros_like(self._observations)
        self.variant.engine.kernels.observe_all(self._states, seats, observations)
        return observations

    def progress(self) -> NDArray[np.float32]:
        """Games × players: how far each seat has truly come, from 0 to 1. For shaping rewards."""
        progresses = np.empty((len(self), self.players), np.float32)
        self.variant.engine.kernels.progress_all(self._states, progresses)
        return progresses

    def random_actions(self) -> NDArray[np.int64]:
        """One uniformly random legal action a game; 0 for a game that is over."""
        actions = np.zeros(len(self), np.int64)
        pick_at_random(self.threads, self._slots, self._masks, actions)
        return actions

    def game(self, index: int) -> Game:
        """A copy of the game in a slot."""
        return Game(self.variant, self._states[[self._checked_slot(index)]])

    def put(self, index: int, game: Game) -> None:
        """Go on in a slot from a copy of `game`. The slot's later games stay as they were."""
        if not isinstance(game, Game) or game.variant != self.variant:
            raise RallyError("put needs a Game under the batch's own rules")
        actions = np.full(len(self), LEAVE)
        self._states[self._checked_slot(index)], actions[index] = game._states[0], PASS
        self._run(actions, autoreset=False)

    def _checked_slot(self, index: int) -> int:
        if not is_whole(index) or not -len(self) <= index < len(self):
            raise RallyError(f"there is no game {index!r}: they run from 0 to {len(self) - 1}")
        return int(index)

    def _seed(self, slots: np.ndarray, keys: np.ndarray) -> None:
        self._slots["key"][slots] = keys
        self._slots["rng"][slots] = derive(keys, _RANDOM_ACTIONS)
        self._slots["dealt"][slots] = 0

    def _run(self, actions: np.ndarray, autoreset: bool) -> tuple[np.ndarray, np.ndarray]:
        rewards, endings = np.zeros((len(self), self.players)), np.zeros(len(self), np.int8)
        outputs = self._observations, self._masks, self._final_observations, rewards, endings
        self.variant.engine.kernels.step_all(
            self.threads, self._states, self._slots, actions, *outputs, autoreset, self.skip_forced
        )
        return rewards, endings

    def _one_for_each_game(self, name: str, values: ArrayLike, error: type[RallyError]) -> np.ndarray:
        values = np.asarray(values)
        if values.shape != (len(self),) or values.dtype.kind not in "iu":
            got = f"{values.dtype} of shape {values.shape}"
            raise error(f"{name} must be {len(self)} whole numbers, one for each game; got {got}")
        return values.astype(np.int64)

    def _chosen(self, where: ArrayLike | None) -> Flags:
        if where is None:
            return np.ones(len(self), bool)
        where = np.array(where)
        if where.shape != (len(self),) or where.dtype != np.bool_:
            got = f"{where.dtype} of shape {where.shape}"
            raise RallyError(f"where must be {len(self)} booleans, one for each game; got {got}")
        return where


def bytes_a_game(variant: Variant) -> int:
    sights = 4 * variant.layout.size * (1 + variant.players)
    return variant.blank_states(0).itemsize + sights + len(variant.action_names)


def _read_only(array: np.ndarray) -> np.ndarray:
    view = array.view()
    view.flags.writeable = False
    return view
