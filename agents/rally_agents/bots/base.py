"""What a bot is, as users and the built-in bots write one. `Player` is what the rest of the package sees."""

import contextlib
import copy
import functools
import hashlib
import inspect
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from types import MappingProxyType
from typing import Any, ClassVar, NamedTuple, Protocol, Self

import numpy as np
from numpy.typing import NDArray

from rally_agents.bots.kernels import NO_ACTION, for_each_row, pick_by_weight
from rally_env import Batch, IllegalAction, RallyError, Variant, View, read_view
from rally_env.core.chance import checked_seed, derive
from rally_env.core.engine import FEATURES, Engine
from rally_env.core.state import Mask, Observation, Position

Actions = NDArray[np.int64]
Seeds = NDArray[np.uint64]


class BotError(RallyError):
    """A bot cannot be loaded, or cannot play what it was given."""


class NoLegalAnswer(BotError, IllegalAction):
    """A bot has not answered with a legal action."""


class Outage(RallyError):
    """Something that a match relies on has failed, and no bot is to blame. The games before it are good."""


class Bot(Protocol):
    """All that a bot needs. It may add `reset(seed)` and `act`, as `BatchBot` has them.

    A `choose` that has a parameter called `history` is told, in sentences, what has happened in public
    since its last decision.
    """

    def choose(self, position: Position) -> str: ...


class Context(NamedTuple):
    """Whose decision each row is. An `act` that has a parameter called `context` is given one.

    A bot that keeps memory files it under game and seat, and forgets it where `is_first` is true.
    """

    games: NDArray[np.int64]
    """The row's slot, from 0. A slot plays one game after another."""
    seats: NDArray[np.int64]
    is_first: NDArray[np.bool_]
    """Whether this is the seat's first decision in a new game."""

    @classmethod
    def alone(cls, seat: int, is_first: bool) -> Self:
        return cls(np.zeros(1, np.int64), np.array([seat], np.int64), np.array([is_first]))


class BaseBot(ABC):
    """What the package's own bots have in common."""

    game: str | None = None
    """The name or id of the game that it plays, in all versions; None for any game."""
    is_quick = False
    """Whether it always answers within about a millisecond."""

    is_local = True
    """Whether it thinks in this process."""
    nodes = 0
    """The budget of a bot that searches."""
    at_once: int | None = None
    """How many games it may play at once, if it only waits for an endpoint. It has no time limit then."""
    usage: Mapping[str, int] = MappingProxyType({})
    """What it has spent in this game, such as tokens, for the arena's report."""

    _seed = 0
    _decisions = 0

    @abstractmethod
    def decide(self, view: View) -> str:
        """Choose the mover's action, under rules that `check` has passed."""

    def choose(self, position: Position) -> str:
        """Decide.

        Args:
            position: A whole position, or the mover's view. Only what the mover knows is used.

        Returns:
            The name of a legal action.

        Raises:
            BotError: The bot cannot play under these rules, or there is nothing to choose.
        """
        view = movers_view(position)
        self.check(view.variant)
        return self.decide(view)

    def check(self, variant: Variant) -> None:
        """Raise BotError unless the bot can play under these rules."""
        if not plays(self, variant.engine):
            raise BotError(f"this bot plays {self.game}, not {variant.engine.id}")

    def at(self, variant: Variant) -> Self:
        """The bot to use under these rules. Most bots return themselves; `ppo` picks a network."""
        return self

    def as_in_0_2(self) -> Self:
        """The bot that its name meant in release 0.2, which logs and ladders of that release go on with."""
        return self

    def prepare(self, variant: Variant) -> None:  # noqa: B027 (most bots have nothing to do)
        """Do the slow work that no move's clock should count. Called before games, and after a forfeit."""

    def fits(self, variant: Variant) -> bool:
        try:
            self.check(variant)
        except BotError:
            return False
        return True

    def reset(self, seed: int) -> None:
        self._seed, self._decisions = checked_seed(seed), 0

    def _next_seeds(self) -> Seeds:
        self._decisions += 1
        return decision_seeds(np.array([self._seed], np.uint64), self._decisions - 1)

    def __deepcopy__(self, memo: Any) -> Self:
        """A copy has its own seed and counts, and shares costly parts such as weights, which never change."""
        twin = copy.copy(self)
        if takes(getattr(self, "act", None), "context"):  # but for one that keeps memory
            vars(twin).update(copy.deepcopy(vars(self), memo))
        return twin


class BatchBot(BaseBot):
    """A bot that decides from observations alone, and so can move in many games at once."""

    is_quick = True
    observation = FEATURES
    """The kind of observation that `act` is given, whatever the other seats get."""

    @abstractmethod
    def act(self, observations: Observation, masks: Mask, seeds: Seeds) -> Actions:
        """Move in many games at once.

        Args:
            observations: A row for each decision.
            masks: Likewise, with 1 for each legal action.
            seeds: A row's seed is the only source of its randomness.

        Returns:
            The index of a legal action for each row.
        """

    def play_ahead(self, batch: Batch, games: np.ndarray) -> Actions | None:
        """A compiled bot may return what `Batch.play_ahead` does, which saves a call for each action."""
        return None

    def decide(self, view: View) -> str:
        observation, mask = view.observe(self.observation)
        more = {}
        if takes(self.act, "context"):
            more["context"] = Context.alone(view.position()["seat"], not self._decisions)
        (action,) = self.at(view.variant).act(observation[None], mask[None], self._next_seeds(), **more)
        return view.variant.action_names[action]


def takes(method: Any, parameter: str) -> bool:
    """Whether a method has a parameter of this name."""
    function = getattr(method, "__func__", method)
    return inspect.isfunction(function) and parameter in _parameters(function)


@functools.lru_cache(maxsize=256)
def _parameters(function: Any) -> Mapping[str, Any]:
    return inspect.signature(function).parameters


def raise_if_all_masks_empty(actions: Actions) -> Actions:
    """Return the actions, or raise BotError if all of them are NO_ACTION."""
    if len(actions) and actions[0] == NO_ACTION == actions.max():
        raise nothing_to_choose()
    return actions


def where_legal(masks: Mask, actions: Actions) -> Actions:
    """These actions, with NO_ACTION in each row whose mask is empty."""
    return raise_if_all_masks_empty(np.where(np.asarray(masks).any(axis=1), actions, NO_ACTION))


def masked_log_softmax(logits: np.ndarray, masks: np.ndarray, temperature: float = 1.0) -> np.ndarray:
    """The log-probability of each action: minus infinity for an illegal one, and NaN in an empty row."""
    logits = np.where(masks, logits, -np.inf)
    with np.errstate(invalid="ignore", over="ignore"):
        logits = (logits - logits.max(axis=1, keepdims=True)) / temperature
    return logits - np.log(np.exp(logits).sum(axis=1, keepdims=True))


def masked_softmax(logits: np.ndarray, masks: np.ndarray, temperature: float) -> np.ndarray:
    """The probability of each action. A row with no legal action is all 0, but not every row may be so."""
    has_choice = np.any(masks, axis=1, keepdims=True)
    if len(masks) and not has_choice.any():
        raise nothing_to_choose()
    return np.where(has_choice, np.exp(masked_log_softmax(logits.astype(float), masks, temperature)), 0)


def nothing_to_choose() -> BotError:
    return BotError(
        "there is nothing to choose: the mask is empty, as a waiting seat's or a finished game's is"
    )


@contextlib.contextmanager
def blamed_on(bot: str) -> Iterator[None]:
    """Turn any exception from someone else's bot into a BotError of one line that names the bot."""
    try:
        yield
    except RallyError:
        raise
    except Exception as error:
        raise BotError(f"{bot} failed: {type(error).__name__}: {error}") from error


def plays(bot: Any, engine: Engine) -> bool:
    """Whether a bot is for this game, as far as it says."""
    game = getattr(bot, "game", None)
    return game is None or engine.is_version_of(game)


def movers_view(position: Position) -> View:
    return with_choice(read_view(position))


def with_choice(view: View) -> View:
    if not view.legal_actions():
        raise BotError("there is nothing to choose: the game is over, or this is a waiting seat's view")
    return view


def seat_seed(seed: int, deal: int, seat: int) -> int:
    """The seed of the bot in one seat of one game. It is hashed, so that it reveals nothing of the deal."""
    return int.from_bytes(hashlib.sha256(f"{seed} {deal} {seat}".encode()).digest()[:4])


def decision_seeds(seat_seeds: Seeds, decisions: Any) -> Seeds:
    """The seeds for `act`, from each seat's seed and its count of decisions so far."""
    return derive(seat_seeds, decisions)


def draw(weights: np.ndarray, seeds: Seeds) -> Actions:
    """Sample an index for each row in proportion to its weights; NO_ACTION where all weights are 0."""
    weights, seeds = np.ascontiguousarray(weights, np.float64), np.array(seeds, np.uint64)
    if weights.ndim != 2 or seeds.shape not in ((len(weights),), (1,)):
        raise BotError(
            f"act takes a row of masks and a seed for each game, not {weights.shape} and {seeds.shape}"
        )
    picks = np.empty(len(weights), np.int64)
    pick_by_weight(weights, seeds if len(seeds) > 1 else seeds.repeat(len(weights)), picks)
    return picks


class CompiledBot(BatchBot):
    """A bot whose `policy` is a compiled rule that reads up to `inputs` numbers and `actions` mask bits."""

    policy: ClassVar[Callable[[Observation, Mask], int]]
    inputs: int
    actions: int

    def act(self, observations: Observation, masks: Mask, seeds: Seeds) -> Actions:
        seen, legal = np.ascontiguousarray(observations, np.float32), np.ascontiguousarray(masks, np.int8)
        are_rows = seen.ndim == legal.ndim == 2 and len(seen) == len(legal)
        if not (are_rows and seen.shape[1] >= self.inputs and legal.shape[1] >= self.actions):
            name = str(self.game).capitalize()
            raise BotError(f"these are not {name}'s observations and masks: {seen.shape}, {legal.shape}")
        choices = np.empty(len(legal), np.int64)
        for_each_row(type(self).policy)(seen, legal, choices)
        return raise_if_all_masks_empty(choices)

    def play_ahead(self, batch: Batch, games: np.ndarray) -> Actions | None:
        return batch.play_ahead(type(self).policy, games) if type(self).act is CompiledBot.act else None


class RandomBot(BatchBot):
    """Picks uniformly among the legal actions."""

    def act(self, observations: Observation, masks: Mask, seeds: Seeds) -> Actions:
        return raise_if_all_masks_empty(draw(masks, seeds))
