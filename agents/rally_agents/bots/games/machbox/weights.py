"""The shipped networks, and which of them plays under which rules."""

import copy
import warnings
from typing import Any, Self

import numpy as np

import rally_env
from rally_agents.bots.base import Actions, BaseBot, Seeds
from rally_agents.bots.games.machbox.focus import (
    USUAL,
    Dimensions,
    dimensions_for,
    dimensions_with,
    focused_heads,
    observation_size,
)
from rally_agents.bots.networks.mlp import Network
from rally_agents.bots.networks.relative import AnyNetwork, RelativeNetwork
from rally_agents.bots.networks.shipped import Shipped, Weights
from rally_env import Variant
from rally_env.core.registry import AnyGame
from rally_env.core.state import Mask, Observation

WEIGHTS = Weights(("machbox_ppo",), levels={"easy": 8.0, "medium": 5.5, "hard": 0.0})
"""The network and the levels of `machbox_v0`."""
NETWORKS = {
    "easy": "machbox_v1_easy_relative",
    "medium": "machbox_v1_medium_relative",
    "hard": "machbox_v1_ppo_relative",
}
"""The levels of `machbox_v1`."""
OF_0_2 = " of 0.2"
"""After a level's name, this picks the networks of that release. What it stored keeps them."""


def select_network(level: str, variant: Variant) -> tuple[str, float]:
    """The name of a level's network, and its temperature. In place of a level, a network may be named."""
    level, is_old, _ = level.partition(OF_0_2)
    if level not in NETWORKS:
        return level, 0.0
    if variant.engine.version == 0:
        return WEIGHTS.names[0], WEIGHTS.levels[level]
    if not is_old:
        return NETWORKS[level], 0.0
    is_race = variant.options.recovery or max(variant.options.car_lengths) == 1
    return "machbox_v1_ppo" + "_recovery" * is_race if level == "hard" else f"machbox_v1_{level}", 0.0


class Driver(Shipped):
    """A level or a named network, under any rules. `at` gives the one that has been told those."""

    network: Network | RelativeNetwork

    def __init__(self, level: str = "hard", game: AnyGame = "machbox") -> None:
        self.level, self.variant = level, rally_env.variant(game)
        name, self._usual_temperature = select_network(level, self.variant)
        super().__init__(Weights((name,), {}), self._usual_temperature)
        if isinstance(self.network, RelativeNetwork):
            self.network = self.network.at(self.variant)
        options = self.variant.options
        self._size = dimensions_for(options.lanes, options.length, options.players)
        self._assumes_rules = level == "hard" and self.variant.engine.version > 0 and game is not self.variant

    def __reduce__(self) -> tuple[object, ...]:
        kept = {name: getattr(self, name) for name in ("level", "temperature", "_seed", "_decisions")}
        return Driver, (self.level, self.variant), kept

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "level" not in state:
            Driver.__init__(self, self.level + OF_0_2, self.variant)
        vars(self).update(state)

    def at(self, variant: Variant) -> Self:
        if (is_same := variant.has_rules_of(self.variant)) and not self._assumes_rules:
            return self
        self.check(variant)
        twin = object.__new__(type(self))
        vars(twin).update(vars(self), _assumes_rules=False)
        if not is_same:
            Driver.__init__(twin, self.level, variant)
        if self.temperature != self._usual_temperature:
            twin.temperature = self.temperature
        return twin

    def as_in_0_2(self) -> Self:
        twin = copy.copy(self)
        Driver.__init__(twin, self.level + OF_0_2, self.variant)
        twin.temperature = self.temperature
        return twin

    def act(self, observations: Observation, masks: Mask, seeds: Seeds) -> Actions:
        if self._assumes_rules:
            self._assumes_rules = False
            warnings.warn(
                "ppo was loaded for no rules, and an observation does not show `recovery`, so act plays as "
                'under the rulebook. Give it the rules: load_bot("ppo", batch.variant)',
                stacklevel=2,
            )
        return super().act(observations, masks, seeds)

    def check(self, variant: Variant) -> None:
        BaseBot.check(self, variant)

    def network_for(self, variant: Variant) -> AnyNetwork:
        """The network by itself. One that was trained on `features` is refused where it does not fit."""
        return Shipped(self.at(variant).weights).network_for(variant)

    def heads(self, observations: Observation) -> tuple[np.ndarray, np.ndarray]:
        fits = observations.shape[1:] == (observation_size(self._size),)
        return self._heads_at(self._size if fits else USUAL, observations)  # or the network refuses them

    def _logits(self, observations: Observation, masks: Mask) -> np.ndarray:
        """The road is read from the shapes, so `act` takes any, whatever rules the bot was given."""
        are_rows = observations.ndim == masks.ndim == 2 and len(observations) == len(masks)
        size = dimensions_with(observations.shape[1], masks.shape[1]) if are_rows else None
        if size is None:
            return super()._logits(observations, masks)  # which says what is wrong
        return self._heads_at(size, observations)[0]

    def _heads_at(self, size: Dimensions, observations: Observation) -> tuple[np.ndarray, np.ndarray]:
        if isinstance(self.network, Network):
            return focused_heads(self.network, size, observations)
        if size == self._size:
            return self.network.heads(observations)
        players = min(size.rivals + 1, size.lanes)
        road = rally_env.variant(
            self.variant, lanes=size.lanes, length=size.length, players=players, car_lengths=3
        )
        return self.network.at(road).heads(observations)
