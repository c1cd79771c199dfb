"""A bot's answer to one position."""

import copy
import json
import zlib
from typing import Any

from rally_agents.bots.base import BaseBot, BotError
from rally_agents.bots.loading import bot_for
from rally_agents.bots.neural import NeuralBot
from rally_agents.bots.remote import RemoteBot
from rally_agents.serving.messages import MAX_ACTIONS, Advice
from rally_env import IllegalAction, Variant, from_position
from rally_env.chance import checked_seed
from rally_env.game import read_view, view_of
from rally_env.games import engine_of
from rally_env.state import Mask, Observation, Position


class BotFailure(Exception):
    """A bot from elsewhere raised, or chose an action that is not legal."""


def advise(bot: Any, position: Position, seed: int | None = None, nodes: int | None = None) -> Advice:
    """With no seed the bot's own chance follows from what it sees, and only its hand's is fresh."""
    engine = engine_of(position)
    game = from_position(position, seed) if engine.handiwork and position.get("seat") is None else None
    view = view_of(position) if game is None else game.position(game.to_move)
    variant, observation, mask = read_view(view)
    if not mask.any():
        raise BotError("there is nothing to choose: the game is over, or `seat` is not `to_move`")
    bot = bot_for(variant, bot)
    if isinstance(bot, BaseBot):
        bot = copy.copy(bot)  # with a seed and a budget for this request alone
        bot.nodes = bot.nodes and (nodes or bot.nodes)
    own_seed = zlib.crc32(json.dumps(view).encode()) if seed is None else checked_seed(seed)
    turn = _whole_turn(bot, variant, view, own_seed)
    extras = _opinion(getattr(bot, "guide", bot), variant, observation, mask)
    if game and engine.handiwork:
        for action in turn:
            game.play(action)
        extras |= engine.handiwork(game.position())
    return Advice(action=turn[0], turn=turn, **extras)


def legal_actions(view: Position) -> list[str]:
    variant, _, mask = read_view(view)
    return [variant.action_names[action] for action in mask.nonzero()[0]]


def after_action(view: Position, action: str) -> Position | None:
    """`Engine.foresee`, checked."""
    if action not in (legal := legal_actions(view)):
        raise IllegalAction(f"{action!r:.60} is not legal here; legal: {', '.join(legal) or 'nothing'}")
    return engine_of(view).foresee(view, action)


def _whole_turn(bot: Any, variant: Variant, view: Position, seed: int) -> list[str]:
    turn: list[str] = []
    ahead: Position | None = view
    is_ours = isinstance(bot, BaseBot) and not isinstance(bot, RemoteBot)
    try:
        if hasattr(bot, "reset"):
            bot.reset(seed)
        while ahead is not None and len(turn) < MAX_ACTIONS:
            turn.append(bot.choose(ahead))
            ahead = (variant.engine.foresee if is_ours else after_action)(ahead, turn[-1])
    except Exception as error:
        if is_ours:
            raise
        raise BotFailure(f"the bot failed: {type(error).__name__}: {error}") from error
    return turn


def _opinion(bot: Any, variant: Variant, observation: Observation, mask: Mask) -> dict[str, Any]:
    if not (isinstance(bot, NeuralBot) and bot.fits(variant)):
        return {"probabilities": None, "win_chance": None}
    chances = bot.probabilities(observation[None], mask[None], bot.temperature or 1)[0].tolist()
    values, worst = bot.values(observation[None]), variant.engine.worst_reward(variant.players)
    return {
        "probabilities": {variant.action_names[action]: chances[action] for action in mask.nonzero()[0]},
        "win_chance": None if values is None else min(max((float(values[0]) - worst) / (1 - worst), 0), 1),
    }
