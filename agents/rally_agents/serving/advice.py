"""A bot's answer to one position."""

import copy
import json
import zlib
from typing import Any, NamedTuple

from rally_agents.bots.base import BaseBot, with_choice
from rally_agents.bots.loading import bot_for
from rally_agents.bots.neural import NeuralBot
from rally_agents.bots.remote import RemoteBot
from rally_agents.bots.seating import action_index
from rally_agents.serving.messages import Advice
from rally_env import Game, View
from rally_env.chance import checked_seed
from rally_env.registry import engine_of
from rally_env.state import Position


class BotFailure(Exception):
    """A bot from elsewhere raised, or chose an action that is not legal."""


class Question(NamedTuple):
    """A position that has been read, for a bot to answer."""

    view: View
    game: Game | None = None
    """The whole table, where the game tells a front-end the outcome of a turn."""

    @classmethod
    def read(cls, position: Position, seed: int | None = None) -> "Question":
        engine = engine_of(position)
        if engine.turn_outcome and position.get("seat") is None:
            game = Game.read(engine, position, seed)
            return cls.at(game)._replace(game=game)
        return cls(with_choice(engine.read_view(position)))

    @classmethod
    def at(cls, game: Game) -> "Question":
        """With only what the mover knows."""
        return cls(with_choice(game.variant.engine.read_view(game.position(game.to_move))))


def advise(bot: Any, question: Question, seed: int | None = None, nodes: int | None = None) -> Advice:
    """With no seed the bot's own chance follows from what it sees, and only its hand's is fresh."""
    view, game = question
    bot = bot_for(view.variant, bot)
    if isinstance(bot, BaseBot):
        bot = copy.copy(bot)  # with a seed and a budget for this request alone
        bot.nodes = bot.nodes and (nodes or bot.nodes)
    extras = _opinion(getattr(bot, "guide", bot), view)
    own_seed = zlib.crc32(json.dumps(view.position()).encode()) if seed is None else checked_seed(seed)
    turn = _whole_turn(bot, view, own_seed)
    if game and (outcome := game.variant.engine.turn_outcome):
        for action in turn:
            game.play(action)
        extras |= outcome(game.position())
    return Advice(action=turn[0], turn=turn, **extras)


def is_local(bot: Any) -> bool:
    """Whether it is one of our own, and runs in our process."""
    return isinstance(bot, BaseBot) and not isinstance(bot, RemoteBot)


def _whole_turn(bot: Any, view: View, seed: int) -> list[str]:
    turn: list[str] = []
    try:
        if hasattr(bot, "reset"):
            bot.reset(seed)
        while not turn or view.foresee(turn[-1]):
            turn.append(bot.decide(view) if isinstance(bot, BaseBot) else _guests_action(bot, view))
    except Exception as error:
        if is_local(bot):
            raise
        raise BotFailure(f"the bot failed: {type(error).__name__}: {error}") from error
    return turn


def _guests_action(bot: Any, view: View) -> str:
    index = action_index(view.variant, answer := bot.choose(view.position()))
    return answer if index is None else view.variant.action_names[index]


def _opinion(bot: Any, view: View) -> dict[str, Any]:
    opinion = bot.opinion(view) if isinstance(bot, NeuralBot) and bot.fits(view.variant) else None
    return {key: getattr(opinion, key, None) for key in ("probabilities", "win_chance")}
