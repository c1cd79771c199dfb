"""What a bot needs for a decision, and asking it for some decisions by its `act`."""

import functools
import inspect
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from rally_agents.bots.errors import NoLegalAnswer
from rally_agents.bots.kernels import are_legal
from rally_env import View
from rally_env.core.engine import FEATURES
from rally_env.core.relative import NUMBERED, RELATIVE
from rally_env.core.renumbering import Renumbering
from rally_env.core.state import Mask, Observation, Position

Actions = NDArray[np.int64]
Seeds = NDArray[np.uint64]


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


class Needs(NamedTuple):
    """What a bot must be given for a decision."""

    observation: str | None
    """The kind that it decides from, in many games at once. None if it takes one view at a time."""
    history: bool
    context: bool
    memory: bool
    """Whether it keeps state between decisions, so that other games must not share the bot."""
    actions: str = NUMBERED
    """The kind of its masks and its answers."""

    @classmethod
    def of(cls, bot: Any) -> Self:
        """Read what a bot declares by its attributes, and by the parameters of its `choose` and `act`."""
        if not hasattr(bot, "act"):
            history = takes(getattr(bot, "__wrapped__", bot).choose, "history")
            return cls(None, history, context=False, memory=hasattr(bot, "reset"))
        context = takes(bot.act, "context")
        observation, actions = _kind(bot, "observation", FEATURES), _kind(bot, "actions", NUMBERED)
        return cls(observation, False, context, context, actions)

    @property
    def is_relative(self) -> bool:
        return self.actions == RELATIVE


class Request(NamedTuple):
    """The decisions that are due in some slots of a batch, with what the player `Needs` for them."""

    slots: np.ndarray
    masks: Mask
    """Of the numbered actions."""
    seeds: Seeds
    observations: Observation | None = None
    context: Context | None = None
    view: Position | View | None = None
    """A `View` if the games have one at hand, which saves the package's own bots from reading it again."""
    history: Sequence[str] = ()
    renumbering: Renumbering | None = None
    """For a bot that takes relative actions, what those mean in each row."""

    @property
    def own_masks(self) -> Mask:
        """The masks in the bot's own kind of action."""
        return self.renumbering.masks if self.renumbering else self.masks

    def row(self, row: int) -> "Request":
        """The request for one of the decisions that were asked for by observations."""
        rows = np.array([row])
        context = self.context and Context._make(column[rows] for column in self.context)
        seen, renumbering = np.asarray(self.observations), self.renumbering and self.renumbering.take(rows)
        return Request(
            self.slots[rows], self.masks[rows], self.seeds[rows], seen[rows], context, None, (), renumbering
        )

    def numbered(self, actions: Actions) -> Actions:
        """The numbered actions for some of the bot's own kind."""
        return self.renumbering.to_numbered(actions) if self.renumbering else actions

    def in_numbered_order(self, scores: np.ndarray) -> np.ndarray:
        """A score for each numbered action, from a score for each of the bot's own kind."""
        return self.renumbering.in_numbered_order(scores) if self.renumbering else scores


def ask(bot: Any, request: Request) -> Actions:
    """Call a bot's `act`, and return a legal numbered action for each row; else raise NoLegalAnswer."""
    more: dict[str, Any] = {"context": request.context} if request.context else {}
    if request.renumbering and takes(bot.act, "renumbering"):
        more["renumbering"] = request.renumbering
    answer = bot.act(request.observations, request.own_masks.copy(), request.seeds, **more)
    try:
        actions = np.atleast_1d(np.asarray(answer))
    except (ValueError, TypeError):
        actions = np.zeros(0)
    if actions.shape != (len(request.masks),) or actions.dtype.kind not in "iu":
        raise NoLegalAnswer(f"act must return {len(request.masks)} whole numbers, not {answer!r:.60}")
    return checked(request.numbered(actions.astype(np.int64)), request.masks, answer)


def checked(actions: Actions, masks: Mask, answer: object) -> Actions:
    """Return the actions that a bot's `answer` stands for, unless one is illegal."""
    if not are_legal(masks, actions):
        raise NoLegalAnswer(f"the bot chose {answer!r:.60}, which is not legal")
    return actions


def takes(method: Any, parameter: str) -> bool:
    """Whether a method has a parameter of this name."""
    function = getattr(method, "__func__", method)
    return inspect.isfunction(function) and parameter in _parameters(function)


@functools.lru_cache(maxsize=256)
def _parameters(function: Any) -> Mapping[str, Any]:
    return inspect.signature(function).parameters


def _kind(bot: Any, attribute: str, usual: str) -> str:
    """A user's bot may have an attribute of this name for something else, such as a list of its actions."""
    kind = getattr(bot, attribute, None)
    return kind if isinstance(kind, str) else usual
