"""The learner's opponents: named bots, and its own past selves."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from rally_agents.bots.loading import load_player
from rally_agents.bots.networks.botfile import AnyNetwork
from rally_agents.bots.networks.interface import Interface
from rally_agents.bots.networks.recurrent import bot_class
from rally_agents.bots.player import Player
from rally_env import Variant

MEMORY = 200
"""A member's record reflects about this many of its latest games."""
_LEAST_WEIGHT = 0.01


class Pool:
    """The bots that the learner meets. Those that still beat it are drawn most often."""

    def __init__(self, named: Sequence[Any], most_early: int, most_past: int, interface: Interface) -> None:
        """Its first `most_early` past selves stay for good. `interface` is what they all take and give."""
        self._interface = interface
        self.bots = list(named)
        self.win_rates = [0.5] * len(named)
        """Each member's win rate against the learner."""
        self._named, self._most_early, self._most_past = len(named), most_early, most_past
        self._players: dict[Variant, list[Player]] = {}

    def players_for(self, variant: Variant) -> list[Player]:
        """The members, bound to some rules. The list is kept up to date as past selves join."""
        if variant not in self._players:
            self._players[variant] = [load_player(bot, variant) for bot in self.bots]
        return self._players[variant]

    def keep_only(self, variants: set[Variant]) -> None:
        """Forget the players for all other rules."""
        self._players = {variant: each for variant, each in self._players.items() if variant in variants}

    @property
    def past(self) -> list[AnyNetwork]:
        return [bot.network for bot in self.bots[self._named :]]

    def admit(self, network: AnyNetwork) -> None:
        """Add a past self. In a full pool it replaces the one that wins least, but never an early one."""
        if not self._most_past and len(self.past) == self._most_early:
            return
        bot, index = bot_class(network)(network, self._interface, temperature=1), len(self.bots)
        if len(self.past) == self._most_early + self._most_past:
            lasting = self._named + self._most_early
            index = lasting + int(np.argmin(self.win_rates[lasting:]))
        place = slice(index, index + 1)
        self.bots[place], self.win_rates[place] = [bot], [0.5]
        for variant, players in self._players.items():
            players[place] = [load_player(bot, variant)]

    def draw(self, chance: np.random.Generator, seats: int) -> list[int]:
        weights = np.square(self.win_rates) + _LEAST_WEIGHT
        return chance.choice(len(weights), seats, p=weights / weights.sum()).tolist()

    def note(self, member: int, lead: float) -> None:
        """Record a game in which `member` was paid `lead` more than the learner."""
        self.win_rates[member] += ((float(np.sign(lead)) + 1) / 2 - self.win_rates[member]) / MEMORY
