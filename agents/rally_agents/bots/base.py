"""What a bot is, as users and the built-in bots write one. `Player` is what the rest of the package sees."""

import copy
import hashlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Container, Mapping
from types import MappingProxyType
from typing import Any, ClassVar, Protocol, Self

import numpy as np

from rally_agents.bots.analysis import Analysis
from rally_agents.bots.asking import Actions, Context, Request, Seeds, ask, takes
from rally_agents.bots.errors import BotError, nothing_to_choose
from rally_agents.bots.kernels import NO_ACTION, for_each_row, pick_by_weight
from rally_agents.bots.moving import Mover
from rally_env import Batch, RallyError, Variant, View, read_view
from rally_env.core.chance import checked_seed, derive
from rally_env.core.engine import FEATURES, Engine
from rally_env.core.relative import NUMBERED
from rally_env.core.state import Mask, Observation, Position


class Outage(RallyError):
    """Something that a match relies on has failed, and no bot is to blame. The games before it are good."""


class Bot(Protocol):
    """All that a bot needs. It may add `reset(seed)` and `act`, as `BatchBot` has them.

    A `choose` that has a parameter called `history` is told, in sentences, what has happened in public
    since its last decision.
    """

    def choose(self, position: Position) -> str: ...


class BaseBot(Mover, ABC):
    """What the package's own bots have in common. Each declares its abilities by these attributes."""

    game: str | None = None
    """The name or id of the game that it plays, in all versions; None for any game."""
    observation: str | None = None
    """The kind of observation that `act` takes; None if it has no `act`, and decides from a view."""
    actions = NUMBERED
    """The kind of action of the masks that `act` takes, and of its answers."""
    is_quick = False
    """Whether it always answers within about a millisecond."""
    is_local = True
    """Whether it thinks in this process."""
    nodes = 0
    """The budget of a bot that searches."""
    guide: Any = None
    """The network's bot that guides its search."""
    against: Any = None
    """The bot that its search expects in the other seats."""
    can_foresee = False
    """Whether its search can be given such a bot."""
    temperature: float | None = None
    """How freely a network samples its moves; None for any other bot."""
    at_once: int | None = None
    """How many games it may play at once, if it only waits for an endpoint. It has no time limit then."""
    usage: Mapping[str, int] = MappingProxyType({})
    """What it has spent in this game, such as tokens, for the arena's report."""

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

    def analyse(self, position: Position, among: Container[str] | None = None) -> Analysis | None:
        """Its opinion of a position, if it gives one. It need weigh only `among` and its own choice."""
        return None

    def search_policy(self, view: View) -> dict[str, float] | None:
        """The `Analysis.policy` behind a search's decision, if it can tell that within milliseconds."""
        return None

    def prepare(self, variant: Variant) -> None:
        """Do the slow work that no move's clock should count. Called before games, and after a forfeit."""

    def fits(self, variant: Variant) -> bool:
        try:
            self.check(variant)
        except BotError:
            return False
        return True

    @property
    def remembers(self) -> bool:  # type: ignore[override]
        """A bot that has a `reset` of its own has something to forget."""
        return type(self).reset is not BaseBot.reset

    def reset(self, seed: int) -> None:
        self._seed, self._decisions = checked_seed(seed), 0

    def __deepcopy__(self, memo: Any) -> Self:
        """A copy has its own seed and counts, and shares costly parts such as weights, which never change."""
        twin = copy.copy(self)
        if takes(getattr(self, "act", None), "context"):  # but for one that keeps memory
            vars(twin).update(copy.deepcopy(vars(self), memo))
        return twin


class BatchBot(BaseBot):
    """A bot that decides from observations alone, and so can move in many games at once."""

    is_quick = True
    observation: str = FEATURES

    @abstractmethod
    def act(self, observations: Observation, masks: Mask, seeds: Seeds) -> Actions:
        """Move in many games at once.

        Args:
            observations: A row for each decision, of the kind that `observation` names.
            masks: Likewise, with 1 for each legal action of the kind that `actions` names.
            seeds: A row's seed is the only source of its randomness.

        Returns:
            The index of a legal action for each row.
        """

    def play_ahead(self, batch: Batch, games: np.ndarray) -> Actions | None:
        """A compiled bot may return what `Batch.play_ahead` does, which saves a call for each action."""
        return None

    def decide(self, view: View) -> str:
        bot = self.at(view.variant)
        request = bot._request(view, self._next_seeds())
        if takes(self.act, "context"):
            request = request._replace(context=Context.alone(view.position()["seat"], self._decisions == 1))
        return view.variant.action_names[ask(bot, request)[0]]

    def _request(self, view: View, seeds: Seeds) -> Request:
        """The one decision of a view."""
        observation, mask = view.observe(self.observation)
        renumbering = None if self.actions == NUMBERED else view.renumbering()
        return Request(np.zeros(1, int), mask[None], seeds, observation[None], renumbering=renumbering)

    def _other_kind(self, observations: Observation, masks: Mask | None = None) -> BotError:
        """The error for arrays whose shapes are not those of the bot's own kinds."""
        shapes = " and ".join(str(np.shape(each)) for each in (observations, masks) if each is not None)
        return BotError(
            f"this bot takes rows of observation={self.observation!r} and actions={self.actions!r}, which "
            f"arrays of shape {shapes} are not. Call bot.move(game, env or batch), which takes any kind; "
            "or make the batch with observation=bot.observation, actions=bot.actions"
        )


def raise_if_all_masks_empty(actions: Actions) -> Actions:
    """Return the actions, or raise BotError if all of them are NO_ACTION."""
    if len(actions) and actions[0] == NO_ACTION == actions.max():
        raise nothing_to_choose()
    return actions


def where_legal(masks: Mask, actions: Actions) -> Actions:
    """These actions, with NO_ACTION in each row whose mask is empty."""
    return raise_if_all_masks_empty(np.where(np.asarray(masks).any(axis=1), actions, NO_ACTION))


def masked_softmax(logits: np.ndarray, masks: np.ndarray, temperature: float) -> np.ndarray:
    """The probability of each action. A row with no legal action is all 0, but not every row may be so."""
    legal, probabilities = np.asarray(masks) != 0, np.zeros(np.shape(masks))
    if len(legal) and not legal.any():
        raise nothing_to_choose()
    rows, scores = legal.nonzero()[0], logits[legal].astype(float)  # few actions are legal
    best = np.full(len(legal), -np.inf)
    with np.errstate(invalid="ignore", over="ignore"):
        np.maximum.at(best, rows, scores)
        weights = np.exp((scores - best[rows]) / temperature)
    probabilities[legal] = weights / np.bincount(rows, weights)[rows]
    return probabilities


def plays(bot: Any, engine: Engine) -> bool:
    """Whether a bot is for this game, as far as it says."""
    game = getattr(bot, "game", None)
    return game is None or engine.is_version_of(game)


def movers_view(position: Position) -> View:
    return with_choice(read_view(position))


def with_choice(view: View) -> View:
    if not view.legal_actions():
        raise nothing_to_choose()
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
    """A bot whose `policy` is a compiled rule, which checks no index."""

    policy: ClassVar[Callable[[Observation, Mask], int]]

    @abstractmethod
    def takes_sizes(self, inputs: int, choices: int) -> bool:
        """Whether its game has `features` and numbered actions of these sizes, under any rules."""

    def act(self, observations: Observation, masks: Mask, seeds: Seeds) -> Actions:
        seen, legal = np.ascontiguousarray(observations, np.float32), np.ascontiguousarray(masks, np.int8)
        are_rows = seen.ndim == legal.ndim == 2 and len(seen) == len(legal)
        if not (are_rows and self.takes_sizes(seen.shape[1], legal.shape[1])):
            raise self._other_kind(seen, legal)
        choices = np.empty(len(legal), np.int64)
        for_each_row(type(self).policy)(seen, legal, choices)
        return raise_if_all_masks_empty(choices)

    def play_ahead(self, batch: Batch, games: np.ndarray) -> Actions | None:
        return batch.play_ahead(type(self).policy, games) if type(self).act is CompiledBot.act else None


class RandomBot(BatchBot):
    """Picks uniformly among the legal actions."""

    def act(self, observations: Observation, masks: Mask, seeds: Seeds) -> Actions:
        return raise_if_all_masks_empty(draw(masks, seeds))
