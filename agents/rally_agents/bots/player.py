"""A bot that is bound to its rules. `bind` inspects a bot once, and all other code asks the `Player`."""

import copy
from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np

from rally_agents.bots.analysis import Analysis
from rally_agents.bots.base import Actions, BaseBot, BatchBot, BotError, Context, NoLegalAnswer, Seeds, takes
from rally_agents.bots.kernels import are_legal
from rally_agents.bots.networks.neural import NeuralBot
from rally_agents.bots.networks.recurrent import RecurrentBot, refuse_memory
from rally_env import Batch, Variant, View
from rally_env.core.engine import FEATURES
from rally_env.core.state import Mask, Observation, Position
from rally_env.support.checks import is_whole


class Needs(NamedTuple):
    """What a bot must be given for a decision."""

    observation: str | None
    """The kind that it decides from, in many games at once. None if it takes one view at a time."""
    history: bool
    context: bool
    memory: bool
    """Whether it keeps state between decisions, so that other games must not share the bot."""

    @classmethod
    def of(cls, bot: Any, batched: bool = True) -> Self:
        if not (batched and hasattr(bot, "act")):
            history = takes(getattr(bot, "__wrapped__", bot).choose, "history")
            return cls(None, history, context=False, memory=hasattr(bot, "reset"))
        kind, context = getattr(bot, "observation", None), takes(bot.act, "context")
        return cls(kind if isinstance(kind, str) else FEATURES, False, context, memory=context)


class Request(NamedTuple):
    """The decisions that are due in some slots of a batch, with what the player `Needs` for them."""

    slots: np.ndarray
    masks: Mask
    seeds: Seeds
    observations: Observation | None = None
    context: Context | None = None
    view: Position | View | None = None
    """A `View` if the games have one at hand, which saves the package's own bots from reading it again."""
    history: Sequence[str] = ()


@dataclass(frozen=True)
class Player:
    """A bot that has been checked against one set of rules. `load_player` makes one."""

    bot: Any
    variant: Variant
    needs: Needs
    network: NeuralBot | None
    """The bot itself or its search's guide, which offers probabilities and perhaps values."""
    is_quick: bool
    """Whether it always answers within about a millisecond."""
    is_local: bool = False
    """Whether it is a `BaseBot` that thinks in this process."""
    at_once: int | None = None
    """How many games it may play at once, if it only waits for an endpoint."""

    def act(self, request: Request) -> Actions:
        """A legal action for each row of the request; else NoLegalAnswer."""
        if request.view is not None:
            answer = self._choice(request.view, request.history)
            actions = np.array([self._index_of(answer)])
        else:
            more = {"context": request.context} if self.needs.context else {}
            answer = self.bot.act(request.observations, request.masks.copy(), request.seeds, **more)
            actions = _whole_numbers(answer, len(request.masks))
        if not are_legal(request.masks, actions):
            raise NoLegalAnswer(f"the bot chose {answer!r:.60}, which is not legal")
        return actions

    def reset(self, seed: int) -> None:
        """Tell the bot that a game begins."""
        if hasattr(self.bot, "reset"):
            self.bot.reset(seed)

    def prepare(self) -> None:
        """Compile, and start what the bot needs, so that no move's clock counts it."""
        are_legal(np.zeros((0, 0), np.int8), np.zeros(0, np.int64))
        if isinstance(self.bot, BaseBot):
            self.bot.prepare(self.variant)

    def play_ahead(self, batch: Batch, slots: np.ndarray) -> Actions | None:
        """The last actions of turns that a compiled bot has played by itself; None for any other bot."""
        return self.bot.play_ahead(batch, slots) if self.is_local and self.needs.observation else None

    def analyse(self, view: Position, among: Container[str]) -> Analysis | None:
        """The bot's opinion, if it gives one. It need weigh only these actions and its own choice."""
        analyse = getattr(self.bot, "analyse", None)
        return analyse and analyse(view, **({"among": among} if takes(analyse, "among") else {}))

    @property
    def usage(self) -> Mapping[str, int]:
        """What the bot has spent in this game, such as tokens."""
        return self.bot.usage if isinstance(self.bot, BaseBot) else {}

    def for_one_request(self, nodes: int | None) -> Self:
        """With a seed of its own, and for a search with this budget. Other people's bots are not copied."""
        if not isinstance(self.bot, BaseBot):
            return self
        bot = copy.copy(self.bot)
        bot.nodes = bot.nodes and (nodes or bot.nodes)
        return replace(self, bot=bot)

    def _choice(self, view: Position | View, history: Sequence[str]) -> Any:
        if isinstance(view, View):
            if isinstance(self.bot, BaseBot) and not self.needs.history:
                return self.bot.decide(view)
            view = view.position()
        return self.bot.choose(view, **({"history": list(history)} if self.needs.history else {}))

    def _index_of(self, answer: Any) -> int:
        """Of a name or a number, perhaps alone in an array or a tensor; -1 if there is no such action."""
        if getattr(answer, "shape", None) in ((), (1,)):
            answer = answer.item()
        if isinstance(answer, str):
            return self.variant.action_indices.get(answer, -1)
        return int(answer) if is_whole(answer) and 0 <= answer < len(self.variant.action_names) else -1


def bind(bot: Any, variant: Variant, batched: bool = True) -> Player:
    """Unless it is `batched`, a bot that has a `choose` of its own is asked that way, and not by `act`."""
    if not callable(getattr(bot, "choose", None)):
        raise BotError(f"{bot!r} is no bot: it has no choose(position) method")
    if is_ours := isinstance(bot, BaseBot):
        bot.check(variant)
        bot = bot.at(variant)
        batched |= isinstance(bot, RecurrentBot)
        batched |= (type(bot).choose, type(bot).decide) == (BatchBot.choose, BatchBot.decide)
    needs, guide = Needs.of(bot, batched), getattr(bot, "guide", bot)
    if guide is not bot:
        refuse_memory(guide, "the guide", "guide a search")
    variant.observing(needs.observation)  # refuses a kind that the game lacks
    network = guide.at(variant) if isinstance(guide, NeuralBot) and guide.fits(variant) else None
    traits = (bot.is_local, bot.at_once) if is_ours else ()
    return Player(bot, variant, needs, network, getattr(bot, "is_quick", False), *traits)


def _whole_numbers(answer: Any, rows: int) -> Actions:
    try:
        actions = np.atleast_1d(np.asarray(answer))
    except (ValueError, TypeError):
        actions = np.zeros(0)
    if actions.shape != (rows,) or actions.dtype.kind not in "iu":
        raise NoLegalAnswer(f"act must return {rows} whole numbers, not {answer!r:.60}")
    return actions.astype(np.int64)
