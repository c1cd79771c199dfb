"""The shipped networks, and which of them plays under which rules."""

import warnings
from typing import Self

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
from rally_agents.bots.networks.botfile import AnyNetwork
from rally_agents.bots.networks.mlp import Network
from rally_agents.bots.networks.shipped import Shipped, Weights
from rally_env import Variant
from rally_env.core.registry import AnyGame
from rally_env.core.state import Mask, Observation

WEIGHTS = Weights(("machbox_ppo",), levels={"easy": 8.0, "medium": 5.5, "hard": 0.0})
"""The network and the levels of `machbox_v0`."""


def select_network(level: str, variant: Variant) -> tuple[str, float]:
    """The name of a level's network, and its temperature."""
    if variant.engine.version == 0:
        return WEIGHTS.names[0], WEIGHTS.levels[level]
    if level != "hard":
        return f"machbox_v1_{level}", 0.0
    # Cars of one row are too short to hit turn after turn, so they race as under `recovery`.
    is_race = variant.options.recovery or max(variant.options.car_lengths) == 1
    return "machbox_v1_ppo" + "_recovery" * is_race, 0.0


class Driver(Shipped):
    """`ppo` or one of the levels, under any rules. `at` gives the one with the right network for them."""

    network: Network

    def __init__(self, level: str = "hard", game: AnyGame = "machbox") -> None:
        self.level, self.variant = level, rally_env.variant(game)
        name, self._usual_temperature = select_network(level, self.variant)
        super().__init__(Weights((name,), {}), self._usual_temperature)
        options = self.variant.options
        self._size = dimensions_for(options.lanes, options.length, options.players)
        self._assumes_rules = level == "hard" and self.variant.engine.version > 0 and game is not self.variant

    def __reduce__(self) -> tuple[object, ...]:
        kept = {name: getattr(self, name) for name in ("temperature", "_seed", "_decisions")}
        return Driver, (self.level, self.variant), kept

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

    def act(self, observations: Observation, masks: Mask, seeds: Seeds) -> Actions:
        if self._assumes_rules:
            self._assumes_rules = False
            warnings.warn(
                "ppo was loaded for no rules, and an observation does not show `recovery`, so act plays the "
                'network for the rulebook. Give it the rules: load_bot("ppo", batch.variant)',
                stacklevel=2,
            )
        return super().act(observations, masks, seeds)

    def check(self, variant: Variant) -> None:
        BaseBot.check(self, variant)

    def network_for(self, variant: Variant) -> AnyNetwork:
        """The bare network. It is refused unless the rules have the shapes that it was trained on."""
        return Shipped(self.at(variant).weights).network_for(variant)

    def heads(self, observations: Observation) -> tuple[np.ndarray, np.ndarray]:
        return focused_heads(self.network, self._size_of(observations), observations)

    def _logits(self, observations: Observation, masks: Mask) -> np.ndarray:
        are_rows = observations.ndim == masks.ndim == 2 and len(observations) == len(masks)
        size = dimensions_with(observations.shape[1], masks.shape[1]) if are_rows else None
        if size is None:
            return super()._logits(observations, masks)  # which says what is wrong
        return focused_heads(self.network, size, observations)[0]

    def _size_of(self, observations: Observation) -> Dimensions:
        """The dimensions to focus from. Observations of a wrong size go on unchanged, for the network to
        refuse."""
        return self._size if observations.shape[1:] == (observation_size(self._size),) else USUAL
