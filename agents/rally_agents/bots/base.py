"""What a bot is."""

import contextlib
import copy
import functools
import hashlib
import inspect
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from types import MappingProxyType
from typing import Any, NamedTuple, Protocol, Self

import numpy as np
from numpy.typing import NDArray

from rally_agents.bots.kernels import NO_ACTION, pick_by_weight
from rally_env import Batch, RallyError, Variant, View, read_view
from rally_env.core.chance import checked_seed, derive
from rally_env.core.engine import FEATURES, Engine
from rally_env.core.state import Mask, Observation, Position

Actions = NDArray[np.int64]
Seeds = NDArray[np.uint64]


class BotError(RallyError):
    """A bot cannot be loaded, or cannot play what it was given."""


class NoLegalAnswer(BotError):
    """A bot that checks its own answers has found no legal one."""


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


class Analysis(NamedTuple):
    """What a bot makes of a position."""

    action: str
    """Its best move."""
    probabilities: dict[str, float] | None
    """Of each legal action, by the network's policy."""
    win_chance: float | None
    """The mover's expected reward, rescaled to run from 0 to 1."""
    scores: dict[str, float] | None = None
    """A search's verdict on each legal action. Higher is better."""
    win_chances: dict[str, float] | None = None
    """A search's `win_chance` after each legal action."""


class BaseBot(ABC):
    """What the package's own bots have in common."""

    game: str | None = None
    """The name or id of the game that it plays, in all versions; None for any game."""
    is_quick = False
    """Whether it always answers within about a millisecond."""

    nodes = 0
    """The budget of a bot that searches."""
    at_once: int | None = None
    """For a bot that only waits for an endpoint: how many games it may play at once. No clock holds it."""
    usage: Mapping[str, int] = MappingProxyType({})
    """What it has spent in this game, such as tokens, for the arena's report."""

    _seed = 0
    _decisions = 0

    @abstractmethod
    def decide(self, view: View) -> str:
        """The mover's action, under rules that `check` has passed."""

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
        """A copy has its own seed and counts. It shares what is costly, which no bot changes in place."""
        twin = copy.copy(self)
        if takes_context(self):  # but for one that keeps memory
            vars(twin).update(copy.deepcopy(vars(self), memo))
        return twin


class BatchBot(BaseBot):
    """A bot that decides from observations alone, and so can move in many games at once."""

    is_quick = True
    observation = FEATURES
    """The kind that `act` is given, whatever the others at the table get."""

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

    def at(self, variant: Variant) -> Self:
        """The bot whose `act` is for these rules: itself, unless it must know more than observations show."""
        return self

    def play_ahead(self, batch: Batch, games: np.ndarray) -> Actions | None:
        """A compiled bot may play its turn in these games, all but the action that ends the turn or the
        game, and return those. The batch must then be stepped with them. None if it cannot."""
        return None

    def decide(self, view: View) -> str:
        observation, mask = view.observe(self.observation)
        more = (
            {"context": Context.alone(view.position()["seat"], not self._decisions)}
            if takes_context(self)
            else {}
        )
        (action,) = self.at(view.variant).act(observation[None], mask[None], self._next_seeds(), **more)
        return view.variant.action_names[action]


def act_of(bot: Any, variant: Variant) -> Callable[..., Any]:
    """A bot's `act` for these rules."""
    return (bot.at(variant) if isinstance(bot, BatchBot) else bot).act


def observation_of(bot: Any) -> str:
    """The kind of observation that a bot's `act` takes."""
    kind = getattr(bot, "observation", None) if hasattr(bot, "act") else None
    return kind if isinstance(kind, str) else FEATURES


def usage_of(bot: Any) -> Mapping[str, int]:
    return bot.usage if isinstance(bot, BaseBot) else {}


def takes_context(bot: Any) -> bool:
    return takes(getattr(bot, "act", None), "context")


def takes_history(bot: Any) -> bool:
    return takes(getattr(bot, "__wrapped__", bot).choose, "history")


def takes(method: Any, parameter: str) -> bool:
    function = getattr(method, "__func__", method)
    return inspect.isfunction(function) and parameter in _parameters(function)


@functools.lru_cache(maxsize=256)
def _parameters(function: Any) -> Mapping[str, Any]:
    return inspect.signature(function).parameters


def win_chance(variant: Variant, reward: float) -> float:
    worst = variant.engine.worst_reward(variant.players)
    return min(max((float(reward) - worst) / (1 - worst), 0.0), 1.0)


def raise_if_all_masks_empty(actions: Actions) -> Actions:
    """The answer of an `act`, unless it was asked about nothing but empty masks, which is a mistake."""
    if len(actions) and actions[0] == NO_ACTION == actions.max():
        raise nothing_to_choose()
    return actions


def where_legal(masks: Mask, actions: Actions) -> Actions:
    """`vouched`, for actions that were chosen as if each row had a legal one."""
    return raise_if_all_masks_empty(np.where(np.asarray(masks).any(axis=1), actions, NO_ACTION))


def are_rows(observations: Observation, masks: Mask, inputs: int, actions: int) -> bool:
    """Whether there is a mask for each observation, and both are at least so wide."""
    seen, legal = np.shape(observations), np.shape(masks)
    return len(seen) == len(legal) == 2 and seen[0] == legal[0] and seen[1] >= inputs and legal[1] >= actions


def by_kernel(choose_all: Callable[..., None], observations: Observation, masks: Mask) -> Actions:
    """The answer of a compiled `act`, for arguments that `are_rows`."""
    choices = np.empty(len(masks), np.int64)
    choose_all(np.ascontiguousarray(observations, np.float32), np.ascontiguousarray(masks, np.int8), choices)
    return raise_if_all_masks_empty(choices)


def nothing_to_choose() -> BotError:
    return BotError(
        "there is nothing to choose: the mask is empty, as a waiting seat's or a finished game's is"
    )


@contextlib.contextmanager
def blamed_on(bot: str) -> Iterator[None]:
    """Whatever someone else's bot raises becomes one line."""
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
    """What a bot is reset with for one game. Hashed, so that it gives nothing away of the deal."""
    return int.from_bytes(hashlib.sha256(f"{seed} {deal} {seat}".encode()).digest()[:4])


def decision_seeds(seat_seeds: Seeds, decisions: Any) -> Seeds:
    """The seeds for `act`, from each seat's seed and its count of decisions so far."""
    return derive(seat_seeds, decisions)


def draw(weights: np.ndarray, seeds: Seeds) -> Actions:
    """An index for each row, as likely as its weight; NO_ACTION where all weights are 0."""
    weights, seeds = np.ascontiguousarray(weights, np.float64), np.array(seeds, np.uint64)
    if weights.ndim != 2 or seeds.shape not in ((len(weights),), (1,)):
        raise BotError(
            f"act takes a row of masks and a seed for each game, not {weights.shape} and {seeds.shape}"
        )
    picks = np.empty(len(weights), np.int64)
    pick_by_weight(weights, seeds if len(seeds) > 1 else seeds.repeat(len(weights)), picks)
    return picks


class RandomBot(BatchBot):
    """Every legal action is as likely as any other."""

    def act(self, observations: Observation, masks: Mask, seeds: Seeds) -> Actions:
        return raise_if_all_masks_empty(draw(masks, seeds))
