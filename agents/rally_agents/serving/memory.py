"""What a bot remembers between its decisions, which a position does not tell."""

import zlib
from collections import deque
from collections.abc import Mapping
from dataclasses import replace
from types import ModuleType
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from rally_agents.bots.asking import Needs
from rally_agents.bots.base import BaseBot
from rally_agents.bots.errors import BotError
from rally_agents.bots.external.remote import RemoteBot
from rally_agents.bots.player import Player
from rally_env.support.schema import Model, Real

_DEPTH = 8


class _NetworkState(Model):
    state: list[Annotated[Real, Field(ge=-1e30, le=1e30)]] | None


def is_recurrent(player: Player) -> bool:
    """Whether it is a network with memory."""
    return player.needs.context and player.network is not None and player.network.has_memory


def keeps_to_itself(player: Player) -> bool:
    """Whether it has memory that it cannot hand to the caller as numbers."""
    return player.remembers and not (is_recurrent(player) or isinstance(player.bot, RemoteBot))


def given(player: Player, state: list[Any] | None, seat: int, decision: int | None) -> Player:
    """The player as it was when it answered with this `state`; with None, as at the start of a game."""
    if is_recurrent(player):
        bot = player.bot.given(_NetworkState.read({"state": state}).state)
        return replace(player, bot=bot, network=bot)
    if isinstance(player.bot, RemoteBot) and (state is not None or decision):
        return replace(player, bot=player.bot.given(state, seat, decision or 1))
    if state is None:
        return player
    raise BotError("state: is only for a network with memory, a URL or a command, which this bot is not")


def state_of(player: Player, seat: int) -> list[Any] | None:
    """What the caller must keep for the bot after its latest move, if anything."""
    if is_recurrent(player):
        return player.bot.state_of(0, seat).tolist()
    return player.bot.state_of(0, seat) if isinstance(player.bot, RemoteBot) else None


def attributes_of(player: Player) -> Any:
    """A picture of what someone else's bot holds. If a move changes it, the bot keeps state.

    A bot that has a `reset` only to seed its generator keeps none, since a generator's insides do not show.
    """
    return _picture(player.bot, _DEPTH) if keeps_to_itself(player) and not player.at_once else None


def _picture(value: Any, depth: int) -> Any:
    match value:
        case str() | int() | float() | np.generic():
            return repr(value)
        case np.ndarray():
            return zlib.crc32(value.tobytes())
        case _ if not depth or isinstance(value, ModuleType | type):
            return None
        case BaseBot() if not (value.remembers or Needs.of(value).context):
            return None  # one of ours that it asks for advice only counts its decisions
        case Mapping():
            return [(key, _picture(each, depth - 1)) for key, each in value.items()]
        case list() | tuple() | set() | deque():
            return [_picture(each, depth - 1) for each in value]
    return id(value), _picture(getattr(value, "__dict__", {}), depth - 1)
