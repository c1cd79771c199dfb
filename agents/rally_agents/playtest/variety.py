"""Varied games from a network, in a game with no chance, where all its games would otherwise be one.

The arena's random openings would hide a seat's edge. So the network samples instead, and so coldly that it
strays only where two moves seem almost as good.
"""

import copy

import numpy as np

from rally_agents.bots.networks.neural import NeuralBot
from rally_agents.bots.networks.recurrent import RecurrentBot
from rally_agents.bots.player import Player, bind

STRAYING = 0.03
"""About the most of its choices in which a network passes over its likeliest move."""
_TEMPERATURES = 0.25 * 0.7 ** np.arange(16)
_GAMES, _STEPS = 32, 64


def with_variety(player: Player) -> Player:
    """Any other bot, and a network that samples already, stays as it is."""
    if not isinstance(bot := player.bot, NeuralBot) or bot.temperature:
        return player
    batch, seen = bot.interface.at(player.variant).batch(_GAMES, skip_forced=True), []
    for _ in range(_STEPS):
        seen.append((batch.observations.copy(), batch.masks.copy()))
        batch.step(batch.random_actions())
    observations, masks = map(np.concatenate, zip(*seen, strict=True))
    bot, probe = copy.copy(bot), bot.given(None) if isinstance(bot, RecurrentBot) else bot
    for temperature in _TEMPERATURES.tolist():
        bot.temperature = temperature
        if probe.probabilities(observations, masks, temperature).max(axis=1).mean() >= 1 - STRAYING:
            break
    return bind(bot, player.variant)
