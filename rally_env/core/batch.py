"""Many games, stepped together in compiled code."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rally_env.core import migrations
from rally_env.core.chance import checked_seed, derive
from rally_env.core.engine import FEATURES, Variant
from rally_env.core.game import Game
from rally_env.core.kernels import ILLEGAL, LEAVE, PASS, SLOT, pick_at_random, turn_kernel, vet_actions
from rally_env.core.registry import AnyGame, find_engine, variant
from rally_env.core.relative import NUMBERED, RELATIVE
from rally_env.core.renumbering import Renumbering
from rally_env.core.state import Mask, Observation, Position, Status, counts_in
from rally_env.core.wording import refusal_of
from rally_env.support.checks import check_memory, checked_count
from rally_env.support.errors import IllegalAction, RallyError

Flags = NDArray[np.bool_]
Seeds = int | Sequence[int | None] | None
_RANDOM_ACTIONS = 2**63  # a branch of a slot's key that no deal reaches


class Batch:
    """Games in numbered slots. Slot i's k-th game depends only on the seed, i and k.

    Args:
        game: A name, an id or a `Variant`.
        games: How many slots.
        seed: Decides every deal and all later chance. None draws a random seed.
        autoreset: The step that ends a game also deals the slot's next. Otherwise a finished game has an
            empty mask, and its action is ignored until `reset`.
        threads: How many threads share the work of each step.
        skip_forced: A move that leaves no choice is made at once, as part of the step before it.
        actions: "numbered", or "relative" for actions that are the same under all of the game's options.
        **rules: The game's options, and perhaps an `observation`.

    Raises:
        RallyError: An argument is not valid, or the games would not fit in memory.
    """

    skip_forced: bool
    renumbering: Renumbering | None
    """With relative actions, what those mean in each game."""

    def __new__(cls, game: AnyGame | None = None, *_: Any, **__: Any) -> Self:
        return super().__new__((game is not None and find_engine(game).batch_class) or cls)

    def __init__(
        self,
        game: AnyGame,
        games: int = 1024,
        seed: int | None = 0,
        *,
        autoreset: bool = True,
        threads: int = 1,
        skip_forced: bool = False,
        actions: str = NUMBERED,
        **rules: Any,
    ) -> None:
        chosen, games = variant(game, **rules), checked_count("games", games)
        check_memory(f"{games:,} games", games * bytes_a_game(chosen))
        self._set_up(chosen, chosen.blank_states(games), seed, autoreset, threads)
        self.skip_forced = bool(skip_forced)
        self.reset()
        self._use_actions(actions)

    @classmethod
    def from_games(
        cls,
        games: Iterable["Game | Batch"],
        seed: int | None = 0,
        *,
        autoreset: bool = True,
        threads: int = 1,
        observation: str | None = None,
        skip_forced: bool | None = None,
        actions: str | None = None,
    ) -> Self:
        """Make a batch from copies of some games.

        Args:
            games: Games, or batches of them, which share their rules.
            seed: Decides the games that are dealt after these have ended.
            autoreset: As for `Batch`.
            threads: As for `Batch`.
            observation: By default the first game's kind.
            skip_forced: As for `Batch`. By default, whether the games all come from batches that do so.
            actions: As for `Batch`. By default relative if the games all come from batches that have those.

        Returns:
            A batch with a slot for each, in order.

        Raises:
            RallyError: There are none, or their rules differ.
        """
        games = list(games)
        if not games or not all(isinstance(game, Game | Batch) for game in games):
            raise RallyError("from_games needs one or more Game or Batch objects")
        first = games[0].variant
        for index, game in enumerate(games):
            if not game.variant.has_rules_of(first):
                raise RallyError(f"game {index} has other rules than game 0; a batch has one set of rules")
        if skip_forced is None:
            skip_forced = all(isinstance(game, Batch) and game.skip_forced for game in games)
        batch, states = cls.__new__(cls), _joined([game._states for game in games])
        batch._set_up(first.observing(observation), states, seed, autoreset, threads)
        batch.skip_forced, batch._slots["dealt"] = bool(skip_forced), 1
        if any(isinstance(game, Batch) for game in games):
            finals = [
                game._final_states if isinstance(game, Batch) else np.zeros(1, states.dtype) for game in games
            ]
            batch._final_states, batch._final_observations_are_stale = _joined(finals), True
        batch._note_finished_games()
        batch._run(np.full(len(batch), PASS), autoreset=False)
        are_relative = all(isinstance(game, Batch) and game.renumbering for game in games)
        batch._use_actions(actions or (RELATIVE if are_relative else NUMBERED))
        return batch

    @classmethod
    def deal(cls, variant: Variant, seeds: Sequence[int], numbers: Sequence[int]) -> Self:
        """Deal many games at once, each as `Game.deal` would, into a batch without autoreset.

        Args:
            variant: The game and its rules.
            seeds: One for each slot.
            numbers: For each slot, the game's place in its seed's series.

        Returns:
            A batch with those games at their first decisions.
        """
        batch = cls.__new__(cls, variant)
        batch._set_up(variant, variant.blank_states(checked_count("games", len(seeds))), 0, False, 1)
        batch._seed(np.arange(len(batch)), derive(np.array(list(map(checked_seed, seeds)), np.uint64), 0))
        batch._slots["dealt"] = numbers
        batch.reset()
        return batch

    def _set_up(
        self, variant: Variant, states: np.ndarray, seed: int | None, autoreset: bool, threads: int
    ) -> None:
        games, size = len(states), variant.layout.size
        self.variant, self.players, self.autoreset = variant, variant.players, bool(autoreset)
        self.threads, self.skip_forced, self.renumbering = checked_count("threads", threads), False, None
        self._states = states
        self._slots = np.zeros(games, SLOT)
        self._observations = np.zeros((games, size), np.float32)
        self._masks = np.zeros((games, len(variant.action_names)), np.int8)
        self._final_observations = np.zeros((games, variant.players, size), np.float32)
        self._final_states = np.zeros(games, states.dtype)
        self._final_observations_are_stale = False  # after a copy, they are worked out only if asked for
        self._seed(np.arange(games), derive(checked_seed(seed), np.arange(games)))

    def _use_actions(self, actions: str) -> None:
        if self.variant.checked_actions(actions) == RELATIVE:
            self.renumbering = Renumbering(self.variant, self._states, self._masks)

    def __getstate__(self) -> dict[str, Any]:
        self._fresh_final_observations()
        return migrations.pickled(migrations.BATCH, vars(self))

    def __setstate__(self, attributes: dict[str, Any]) -> None:
        vars(self).update(migrations.unpickled(migrations.BATCH, attributes))

    def __copy__(self) -> Self:
        return self.take(np.arange(len(self)))

    def __len__(self) -> int:
        return len(self._states)

    @property
    def action_names(self) -> tuple[str, ...]:
        return self.renumbering.names if self.renumbering else self.variant.action_names

    @property
    def observations(self) -> Observation:
        """Each game as its mover sees it. Like the other arrays, it is read-only and changes at each step."""
        return _read_only(self._observations.reshape(-1, *self.variant.layout.shape))

    @property
    def masks(self) -> Mask:
        return _read_only(self.renumbering.masks if self.renumbering else self._masks)

    @property
    def numbered_masks(self) -> Mask:
        """`masks` for the numbered actions, even in a batch that takes relative ones."""
        return _read_only(self._masks)

    def renumbered(self, games: ArrayLike) -> Renumbering:
        """What the relative actions mean in some games, whichever kind the batch takes.

        Args:
            games: Their slots.

        Returns:
            A copy, with a row for each.
        """
        slots = self._checked_slots(games)
        if self.renumbering:
            return self.renumbering.take(slots)
        return Renumbering(self.variant, self._states.take(slots), self._masks.take(slots, axis=0))

    @property
    def to_move(self) -> NDArray[np.int64]:
        return _read_only(self._slots["to_move"])

    @property
    def turns(self) -> NDArray[np.int32]:
        return _read_only(self._states["turn"])

    @property
    def deals(self) -> NDArray[np.uint64]:
        """For each slot, a number that changes when a new game is dealt in it."""
        return self._slots["key"] + self._slots["dealt"].astype(np.uint64)

    @property
    def is_over(self) -> Flags:
        return _read_only(self._slots["is_over"])

    @property
    def final_observations(self) -> Observation:
        """What each seat saw at the end of each slot's last finished game, or zeros before there is one."""
        finals = self._fresh_final_observations()
        return _read_only(finals.reshape(-1, self.players, *self.variant.layout.shape))

    def has_seat(self, seats: np.ndarray) -> Flags:
        """Whether `observe` can tell how a seat stands in each game.

        Args:
            seats: One for each game, from 0 up.

        Returns:
            False where there is no such seat or, in a PettingZoo game, it has left or is yet to move.
        """
        return seats < self.players

    def step(self, actions: ArrayLike, where: ArrayLike | None = None) -> tuple[np.ndarray, Flags, Flags]:
        """Play one action in each game.

        Args:
            actions: An index for each game.
            where: A boolean for each game; those that are false are left alone.

        Returns:
            The rewards, games × players, and which games this step finished and which it cut off.

        Raises:
            IllegalAction: One of the actions is not legal. No game is changed.
        """
        vetted = _one_for_each("actions", actions, len(self), IllegalAction)
        if self.renumbering:
            vetted = self.renumbering.to_numbered(vetted)
        vet_actions(self.threads, self._slots, self._masks, self._chosen(where), vetted)
        if vetted[culprit := int(vetted.argmin())] == ILLEGAL:
            raise IllegalAction(f"game {culprit}: {self._why_illegal(culprit, np.asarray(actions)[culprit])}")
        rewards, endings = self._run(vetted, self.autoreset)
        return rewards, endings == Status.FINISHED.value, endings == Status.CUT_OFF.value

    def play_ahead(self, policy: Callable[[Observation, Mask], int], games: ArrayLike) -> NDArray[np.int64]:
        """Let a compiled policy play the mover's turn in some games, all but its last action.

        Args:
            policy: A `@rule` from the mover's `features` and mask to an action, both numbered.
            games: Their slots.

        Returns:
            For each, the action that would end the turn or the game, or else the first illegal one. Pass
            these to `step` next: until then, the games' `observations` are out of date.
        """
        slots, seen = self._checked_slots(games), self.variant.observing(FEATURES)
        numbers, last_actions = np.empty(seen.layout.size, np.float32), np.empty(len(slots), np.int64)
        play_turns = turn_kernel(seen.kernels, policy)
        play_turns(self._states, self._masks, slots, self._states[:1].copy(), numbers, last_actions)
        return self.renumbering.to_relative(last_actions, slots) if self.renumbering else last_actions

    def reset(self, seed: Seeds = None, where: ArrayLike | None = None) -> None:
        """Deal each slot's next game.

        Args:
            seed: With one, that seed's first games. With a list, each slot plays the games that its seed
                gives a single environment.
            where: A boolean for each game; those that are false are left alone.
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

    def observe(
        self, seats: ArrayLike | None = None, observation: str | None = None, games: ArrayLike | None = None
    ) -> Observation:
        """A fresh array of what some seats see.

        Args:
            seats: One for all games or one for each; by default the movers.
            observation: By default the batch's own kind.
            games: The slots to look at; by default all.

        Returns:
            An observation for each game.
        """
        slots = None if games is None else self._checked_slots(games)
        if seats is None and slots is not None and observation == self.variant.observation:
            return self.observations.take(slots, axis=0)
        states = self._states if slots is None else self._states.take(slots)
        seats = (
            states["to_move"].astype(np.int64) if seats is None else self._checked_seats(seats, len(states))
        )
        variant = self.variant.observing(observation)
        numbers = np.zeros((len(states), variant.layout.size), np.float32)
        variant.kernels.observe_all(states, seats, numbers)
        return numbers.reshape(-1, *variant.layout.shape)

    def progress(self, final: bool = False) -> NDArray[np.float32]:
        """How far each seat has truly come. For shaping rewards.

        Args:
            final: Describe each slot's last finished game instead, with 0 before there is one.

        Returns:
            Games × players, from 0 to 1.
        """
        progresses = np.zeros((len(self), self.players), np.float32)
        self.variant.engine.kernels.progress_all(self._final_states if final else self._states, progresses)
        return progresses

    def counts(self, final: bool = False) -> dict[str, NDArray[np.int64]]:
        """How often each thing has happened, such as `hits_given`.

        Args:
            final: Describe each slot's last finished game instead.

        Returns:
            Games × players for each name.
        """
        return counts_in(self._final_states if final else self._states, self.players)

    def random_actions(self) -> NDArray[np.int64]:
        """A uniformly random legal action for each game, or 0 for a game that is over."""
        actions = np.zeros(len(self), np.int64)
        masks = self.renumbering.masks if self.renumbering else self._masks
        pick_at_random(self.threads, self._slots, masks, actions)
        return actions

    def game(self, index: int) -> Game:
        """Copy a game out.

        Args:
            index: Its slot.

        Returns:
            An independent game.
        """
        return Game(self.variant, self._states.take(self._checked_slots([index])))

    def view(self, index: int) -> Position:
        """What the mover of one game knows.

        Args:
            index: Its slot.

        Returns:
            That seat's view, as `Game.position` gives it.
        """
        state = self._states[self._checked_slots([index])[0]]
        return self.variant.engine.positions.write(state, self.variant, int(state.to_move))

    def take(self, indices: ArrayLike) -> Self:
        """Copy some games into a new batch.

        Args:
            indices: Their slots, which may repeat.

        Returns:
            A batch in which each goes on as its original would.
        """
        slots, twin = self._checked_slots(indices), object.__new__(type(self))
        if not len(slots):
            raise RallyError("take needs at least one slot")
        vars(twin).update(vars(self))
        for name in ("_states", "_slots", "_observations", "_masks", "_final_states"):
            setattr(twin, name, getattr(self, name).take(slots, axis=0))
        twin._final_observations = np.empty((len(slots), *self._final_observations.shape[1:]), np.float32)
        twin._final_observations_are_stale = True
        twin.renumbering = self.renumbering and self.renumbering.take(slots)
        return twin

    def put(self, index: ArrayLike, game: "Game | Batch") -> None:
        """Copy games in. `put(a, take(b))` copies within the batch. The slots' later games stay as they were.

        Args:
            index: A slot, or several.
            game: One game for all of them, or a batch with one for each.

        Raises:
            RallyError: The games have other rules, or their number is wrong.
        """
        if not isinstance(game, Game | Batch) or not game.variant.has_rules_of(self.variant):
            raise RallyError("put needs a Game or a Batch under the batch's own rules")
        slots, actions = self._checked_slots(np.atleast_1d(index)), np.full(len(self), LEAVE)
        if len(game._states) not in (1, len(slots)):
            raise RallyError(f"put was given {len(game._states)} games for {len(slots)} slots")
        self._states.put(slots, game._states.take(np.arange(len(game._states))))
        if game._states["status"].any():
            self._note_finished_games()
        actions[slots] = PASS
        self._run(actions, autoreset=False)

    def determinize(self, copies: int = 1, seed: int | np.random.Generator | None = 0) -> Self:
        """Draw anew all that each game's mover cannot know, the luck that is still to come included.

        Args:
            copies: How many determinizations of each game. The k-th copies of all games use the same draws.
            seed: A seed, or a generator to draw from.

        Returns:
            A new batch, with each game's copies in a row.

        Raises:
            RallyError: The game cannot be determinized, or the copies would not fit in memory.
        """
        check_memory(
            f"{copies} copies", checked_count("copies", copies) * len(self) * bytes_a_game(self.variant)
        )
        chance = seed if isinstance(seed, np.random.Generator) else np.random.default_rng(checked_seed(seed))
        twin, engine = self.take(np.arange(len(self)).repeat(copies)), self.variant.engine
        seeds = chance.integers(2**63, size=copies)
        if engine.resample:
            keys = np.tile(seeds.astype(np.uint64), len(self))
            self.variant.resample(twin._states, twin._states["to_move"], keys)
            twin._note_finished_games()
            return twin
        views = (engine.read_view(game.position(game.to_move)) for game in map(self.game, range(len(self))))
        guesses = [view.determinize(seed) for view in views for seed in seeds]
        if not all(guess.variant.has_rules_of(self.variant) for guess in guesses):
            raise RallyError(
                "some of these rules are hidden, so each guess has its own: use View.determinize"
            )
        twin.put(np.arange(len(twin)), self.from_games(guesses))
        return twin

    def _why_illegal(self, slot: int, action: int) -> str:
        return refusal_of(action, self.action_names, self.masks[slot])

    def _note_finished_games(self) -> None:
        """After games are copied in, each one that is over becomes its slot's last finished game."""
        if len(slots := self._states["status"].nonzero()[0]):
            self._final_states.put(slots, self._states.take(slots))
            self._final_observations_are_stale = True

    def _fresh_final_observations(self) -> Observation:
        if self._final_observations_are_stale:
            slots = self._final_states["status"].nonzero()[0]
            states, finals = self._final_states.take(slots), np.zeros_like(self._final_observations)
            for seat in range(self.players if len(slots) else 0):
                seen = np.zeros((len(slots), self.variant.layout.size), np.float32)
                self.variant.kernels.observe_all(states, np.full(len(slots), seat), seen)
                finals[slots, seat] = seen
            self._final_observations, self._final_observations_are_stale = finals, False
        return self._final_observations

    def _checked_seats(self, seats: ArrayLike, games: int) -> NDArray[np.int64]:
        seats = _one_for_each(
            "seats", np.full(games, seats) if np.ndim(seats) == 0 else seats, games, RallyError
        )
        if games and (seats.min() < 0 or seats.max() >= self.players):
            raise RallyError(f"seats run from 0 to {self.players - 1}; got {seats.min()} to {seats.max()}")
        return seats

    def _checked_slots(self, indices: ArrayLike) -> NDArray[np.int64]:
        slots, games = np.asarray(indices), len(self)
        if slots.ndim != 1 or (slots.size and slots.dtype.kind not in "iu"):
            raise RallyError(f"slots are named by whole numbers, not by {indices!r:.60}")
        # On small arrays, `argmin` and `argmax` are much quicker than `min` and `max`.
        if slots.size and not -games <= slots[slots.argmin()] <= slots[slots.argmax()] < games:
            wrong = slots.max() if slots.max() >= games else slots.min()
            raise RallyError(f"there is no game {wrong}: they run from 0 to {games - 1}")
        return slots.astype(np.int64, copy=False)

    def _seed(self, slots: np.ndarray, keys: np.ndarray) -> None:
        self._slots["key"][slots] = keys
        self._slots["rng"][slots] = derive(keys, _RANDOM_ACTIONS)
        self._slots["dealt"][slots] = 0

    def _run(self, actions: np.ndarray, autoreset: bool) -> tuple[np.ndarray, np.ndarray]:
        rewards, endings = np.zeros((len(self), self.players)), np.zeros(len(self), np.int8)
        outputs = self._observations, self._masks, self._final_observations, self._final_states
        self.variant.kernels.step_all(
            self.threads,
            self._states,
            self._slots,
            actions,
            *outputs,
            rewards,
            endings,
            autoreset,
            self.skip_forced,
        )
        if self.renumbering:
            self.renumbering.refresh(self._states, self._masks, actions)
        return rewards, endings

    def _chosen(self, where: ArrayLike | None) -> Flags:
        if where is None:
            return np.ones(len(self), bool)
        where = np.array(where)
        if where.shape != (len(self),) or where.dtype != np.bool_:
            got = f"{where.dtype} of shape {where.shape}"
            raise RallyError(f"where must be {len(self)} booleans, one for each game; got {got}")
        return where


def bytes_a_game(variant: Variant) -> int:
    """Roughly how much memory one slot of a batch takes."""
    observations = 4 * variant.layout.size * (1 + variant.players)
    return 2 * variant.blank_states(0).itemsize + observations + len(variant.action_names)


def _joined(arrays: list[np.ndarray]) -> np.ndarray:
    """Concatenate arrays of states as bytes, which is far quicker than as records."""
    return np.concatenate([array.view(np.uint8) for array in arrays]).view(arrays[0].dtype)


def _one_for_each(name: str, values: ArrayLike, games: int, error: type[RallyError]) -> np.ndarray:
    values = np.asarray(values)
    if values.shape != (games,) or values.dtype.kind not in "iu":
        got = f"{values.dtype} of shape {values.shape}"
        raise error(f"{name} must be {games} whole numbers, one for each game; got {got}")
    return values.astype(np.int64)


def _read_only(array: np.ndarray) -> np.ndarray:
    view = array.view()
    view.flags.writeable = False
    return view
