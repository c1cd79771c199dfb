"""A bot that is bound to its rules. `bind` inspects a bot once, and all other code asks the `Player`."""

import copy
from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from rally_agents.bots.analysis import Analysis
from rally_agents.bots.asking import Actions, Needs, Request, ask, checked, takes
from rally_agents.bots.base import BaseBot
from rally_agents.bots.errors import BotError
from rally_agents.bots.kernels import are_legal
from rally_agents.bots.networks.neural import NeuralBot
from rally_env import Batch, RallyError, Variant, View
from rally_env.core.state import Position
from rally_env.support.checks import is_whole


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
    remembers: bool = False
    """Whether its moves depend on what it was asked earlier in the game."""
    is_local: bool = False
    """Whether it is a `BaseBot` that thinks in this process."""
    at_once: int | None = None
    """How many games it may play at once, if it only waits for an endpoint."""

    def act(self, request: Request) -> Actions:
        """A legal numbered action for each row of the request; else NoLegalAnswer."""
        if request.view is None:
            return ask(self.bot, request)
        answer = self._choice(request.view, request.history)
        return checked(np.array([self._index_of(answer)]), request.masks, answer)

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


def bind(bot: Any, variant: Variant) -> Player:
    """Check a bot against some rules, and note what it declares."""
    if not callable(getattr(bot, "choose", None)):
        raise BotError(f"{bot!r} is no bot: it has no choose(position) method")
    if is_ours := isinstance(bot, BaseBot):
        bot.check(variant)
        bot = bot.at(variant)
    needs, network = Needs.of(bot), _network(getattr(bot, "guide", None) or bot, variant)
    try:
        variant.observing(needs.observation).checked_actions(needs.actions)
    except RallyError as error:
        raise BotError(str(error)) from None
    remembers = needs.context or (bot.remembers if is_ours else hasattr(bot, "reset"))
    traits = (bot.is_local, bot.at_once) if is_ours else ()
    return Player(bot, variant, needs, network, getattr(bot, "is_quick", False), remembers, *traits)


def _network(bot: object, variant: Variant) -> NeuralBot | None:
    return bot.at(variant) if isinstance(bot, NeuralBot) and bot.fits(variant) else None
