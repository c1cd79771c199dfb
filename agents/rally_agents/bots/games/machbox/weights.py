"""The shipped networks, and which of them plays at a table."""

from typing import Self

import numpy as np

from rally_agents.bots.base import BaseBot
from rally_agents.bots.games.machbox.focus import (
    USUAL,
    Dimensions,
    dimensions_for,
    dimensions_with,
    focused_heads,
    observation_size,
)
from rally_agents.bots.networks.botfile import AnyNetwork
from rally_agents.bots.networks.mlp import Network
from rally_agents.bots.networks.shipped import Shipped, Weights
from rally_env import Variant, variant
from rally_env.core.registry import AnyGame
from rally_env.core.state import Mask, Observation

WEIGHTS = Weights(("machbox_ppo",), levels={"easy": 8.0, "medium": 5.5, "hard": 0.0})
"""Those of `machbox_v0`."""


def select_network(level: str, table: Variant) -> tuple[str, float]:
    """The name of a level's network, and its temperature."""
    if table.engine.version == 0:
        return WEIGHTS.names[0], WEIGHTS.levels[level]
    if level != "hard":
        return f"machbox_v1_{level}", 0.0
    # Cars of one row are too short to hit turn after turn, so they race as under `recovery`.
    is_race = table.options.recovery or max(table.options.car_lengths) == 1
    return "machbox_v1_ppo" + "_recovery" * is_race, 0.0


class Driver(Shipped):
    """`ppo` or one of the levels, at any table.

    An observation shows neither the version nor `recovery`, so `act` takes them to be those of `game`.
    """

    network: Network

    def __init__(self, level: str = "hard", game: AnyGame = "machbox") -> None:
        self.level, self.table = level, variant(game)
        name, self._usual_temperature = select_network(level, self.table)
        super().__init__(Weights((name,), {}), self._usual_temperature)
        self._size = dimensions_for(self.table.options.lanes, self.table.options.length, self.table.players)

    def __reduce__(self) -> tuple[object, ...]:
        kept = {name: getattr(self, name) for name in ("temperature", "_seed", "_decisions")}
        return Driver, (self.level, self.table), kept

    def at(self, variant: Variant) -> Self:
        if variant.has_rules_of(self.table):
            return self
        self.check(variant)
        twin = object.__new__(type(self))
        vars(twin).update(vars(self))
        Driver.__init__(twin, self.level, variant)
        if self.temperature != self._usual_temperature:
            twin.temperature = self.temperature
        return twin

    def check(self, variant: Variant) -> None:
        BaseBot.check(self, variant)

    def network_for(self, variant: Variant) -> AnyNetwork:
        """Only for a table that the network fits as it stands."""
        return Shipped(self.at(variant).weights).network_for(variant)

    def heads(self, observations: Observation) -> tuple[np.ndarray, np.ndarray]:
        return focused_heads(self.network, self._size_of(observations), observations)

    def values(self, observations: Observation) -> np.ndarray:
        return self.heads(observations)[1]

    def _logits(self, observations: Observation, masks: Mask) -> np.ndarray:
        are_rows = observations.ndim == masks.ndim == 2 and len(observations) == len(masks)
        size = dimensions_with(observations.shape[1], masks.shape[1]) if are_rows else None
        if size is None:
            return super()._logits(observations, masks)  # which says what is wrong
        return focused_heads(self.network, size, observations)[0]

    def _size_of(self, observations: Observation) -> Dimensions:
        """Observations of the wrong size go to the network as they are, and it says what is wrong."""
        return self._size if observations.shape[1:] == (observation_size(self._size),) else USUAL
