"""The record of what a built-in game offers on the agents' side. Each game's folder has one, as `OFFER`."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from rally_agents.bots.base import BaseBot, BatchBot
from rally_agents.bots.games.port import Port
from rally_agents.bots.networks.mlp import Network
from rally_agents.bots.networks.shipped import Pick
from rally_env import Variant
from rally_env.core.state import Position


@dataclass(frozen=True)
class Offer:
    bots: Mapping[str, Callable[[], BaseBot]]
    """The bots that are written for it, by name."""
    pick: Callable[[str, Variant], Pick]
    """The network that plays as `easy`, `medium` or `hard` under some rules, of which it may read only
    those that a seat's view holds."""
    port: Port
    """Its rules and its board in JavaScript."""
    continuous: Callable[[Network], BatchBot] | None = None
    """Makes a bot of a policy that was trained on its continuous actions."""
    for_person: Callable[[Position, str | None], Position | None] | None = None
    """Takes a bot's handicaps off the mover of a whole position. None if the move was subject to them."""
