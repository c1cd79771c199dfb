"""A policy that was trained on continuous actions, playing the numbered ones."""

import numpy as np

from rally_agents.bots.base import Actions, BatchBot, Seeds, where_legal
from rally_agents.bots.errors import BotError
from rally_agents.bots.networks.mlp import Network
from rally_env.core.state import Mask, Observation
from rally_env.games.rabbit import actions
from rally_env.games.rabbit.layout import LAYOUT, OWN


class Rounded(BatchBot):
    """Takes the heading and the aim nearest to the policy's mean action."""

    game = "rabbit"

    def __init__(self, network: Network) -> None:
        if (network.inputs, len(network.policy.bias)) != (LAYOUT.size, 3):
            raise BotError("this continuous policy was not trained on Rabbit: its inputs or outputs differ")
        self.network = network

    def act(self, observations: Observation, masks: Mask, seeds: Seeds) -> Actions:
        if np.shape(observations)[1:] != LAYOUT.shape:
            raise self._other_kind(observations, masks)
        # The policy has only ever seen the start of a turn.
        as_at_start = np.array(observations, np.float32)
        own = as_at_start[:, : OWN.size].view(OWN.dtype)[:, 0]
        aiming = own["aiming"] > 0
        own["aiming"] = own["heading"] = own["chosen_blocked"] = 0
        call, heading, aim = self.network.logits(as_at_start).clip(-1, 1).T
        nearest = np.cos(np.radians(180 * heading[:, None] - actions.HEADINGS)).argmax(axis=1)
        aim = np.rint((aim + 1) / 2 * (len(actions.AIMS) - 1)).astype(np.int64)
        first_choice = np.where(call > 0, actions.CALL, actions.HEADING + nearest)
        return where_legal(masks, np.where(aiming, actions.AIM + aim, first_choice))
