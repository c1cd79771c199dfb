"""Asking a player for its probabilities along with its moves, for a dataset or for a learner to imitate."""

from typing import Any

import numpy as np

from rally_agents.bots.asking import Actions, Request
from rally_agents.bots.networks.neural import NeuralBot
from rally_agents.bots.player import Player


def act_with_probabilities(player: Player, request: Request) -> tuple[Actions, np.ndarray | float]:
    """With a network's policy or a search's improved one, as `analyse` gives them; 0 if there is neither."""
    bot, observations = player.bot, request.observations
    if observations is None:
        probabilities = _analysed(player, request)
        return player.act(request), probabilities
    is_ours = type(bot).__module__.startswith("rally_agents.")  # a user's subclass may choose otherwise
    if not (isinstance(bot, NeuralBot) and is_ours):
        return player.act(request), 0
    # These are the moves that `act` would choose, which saves a second pass through the network.
    policy = bot.next_policy(observations, request.own_masks, request.context)
    if not np.isfinite(policy).all():
        raise ValueError("its network's outputs are not finite")
    actions = bot.pick(policy, request.seeds, request.renumbering)
    return request.numbered(actions), request.in_numbered_order(policy)


def _analysed(player: Player, request: Request) -> np.ndarray | float:
    view: Any = request.view
    analysis = player.analyse(view, among=()) if request.masks.sum() > 1 else None
    if not (policy := getattr(analysis, "policy", None) or getattr(analysis, "probabilities", None)):
        return 0
    row = np.array([policy.get(name, 0) for name in player.variant.action_names], float) * request.masks[0]
    if not (row.min() >= 0 and abs(row.sum() - 1) < 1e-3):
        raise ValueError("the probabilities that its analyse gives the legal actions do not add up to 1")
    return row
