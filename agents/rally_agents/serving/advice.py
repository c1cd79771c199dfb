"""A bot's answer to one position."""

import copy
import json
import zlib
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from rally_agents.bots.base import BaseBot, takes_history, with_choice
from rally_agents.bots.external.remote import OutsideBot
from rally_agents.bots.loading import bot_for
from rally_agents.bots.networks.neural import NeuralBot
from rally_agents.bots.seating import action_index
from rally_agents.serving.messages import Advice, Thought
from rally_env import Game, Variant, View
from rally_env.core.chance import checked_seed
from rally_env.core.registry import engine_of
from rally_env.core.state import Position

LIKELIEST = 4


class BotFailure(Exception):
    """A bot from elsewhere raised, or chose an action that is not legal."""


class Question(NamedTuple):
    """A position that has been read, for a bot to answer."""

    view: View
    game: Game | None = None
    """The whole table, where the game tells a front-end the outcome of a turn."""
    history: Sequence[str] = ()

    @classmethod
    def read(cls, position: Position, seed: int | None = None, history: Sequence[str] = ()) -> "Question":
        engine = engine_of(position)
        if engine.turn_outcome and position.get("seat") is None:
            game = Game.read(engine, position, seed)
            return cls.at(game)._replace(game=game, history=history)
        return cls(with_choice(engine.read_view(position)), history=history)

    @classmethod
    def at(cls, game: Game) -> "Question":
        """With only what the mover knows."""
        return cls(with_choice(game.variant.engine.read_view(game.position(game.to_move))))


def advise(bot: Any, question: Question, seed: int | None = None, nodes: int | None = None) -> Advice:
    """With no seed the bot's own chance follows from what it sees, and only its hand's is fresh."""
    view, game, history = question
    bot = bot_for(view.variant, bot)
    if isinstance(bot, BaseBot):
        bot = copy.copy(bot)  # with a seed and a budget for this request alone
        bot.nodes = bot.nodes and (nodes or bot.nodes)
    extras = _opinion(bot, view)
    own_seed = zlib.crc32(json.dumps(view.position()).encode()) if seed is None else checked_seed(seed)
    turn = _whole_turn(bot, view, own_seed, history)
    if game and (outcome := game.variant.engine.turn_outcome):
        for action in turn:
            game.play(action)
        extras |= outcome(game.position())
    return Advice(action=turn[0], turn=turn, **extras)


def thought_at(game: Game, judges: Mapping[str, Any]) -> Thought | None:
    """Of the first of some bots that has a network for this table."""
    for name, bot in judges.items():
        if isinstance(bot, BaseBot) and (network := _network_of(bot, game.variant)):
            opinion = network.opinion(Question.at(game).view)
            likeliest = Counter(opinion.probabilities).most_common(LIKELIEST)
            return Thought(by=name, probabilities=dict(likeliest), win_chance=opinion.win_chance)
    return None


def is_local(bot: Any) -> bool:
    """Whether it is one of our own, and runs in our process."""
    return isinstance(bot, BaseBot) and not isinstance(bot, OutsideBot)


def _whole_turn(bot: Any, view: View, seed: int, history: Sequence[str]) -> list[str]:
    turn: list[str] = []
    try:
        if hasattr(bot, "reset"):
            bot.reset(seed)
        while not turn or view.foresee(turn[-1]):
            turn.append(_action(bot, view, () if turn else history))
    except Exception as error:
        if is_local(bot):
            raise
        raise BotFailure(f"the bot failed: {type(error).__name__}: {error}") from error
    return turn


def _action(bot: Any, view: View, history: Sequence[str]) -> str:
    news = {"history": list(history)} if takes_history(bot) else {}
    if isinstance(bot, BaseBot) and not news:
        return bot.decide(view)
    index = action_index(view.variant, answer := bot.choose(view.position(), **news))
    return answer if index is None else view.variant.action_names[index]


def _network_of(bot: Any, variant: Variant) -> NeuralBot | None:
    """The bot itself or its guide, if that is a network for this table."""
    network = getattr(bot, "guide", bot)
    return network if isinstance(network, NeuralBot) and network.fits(variant) else None


def _opinion(bot: Any, view: View) -> dict[str, Any]:
    opinion = network.opinion(view) if (network := _network_of(bot, view.variant)) else None
    return {key: getattr(opinion, key, None) for key in ("probabilities", "win_chance")}
