"""A trained network as a player."""

import numpy as np

from rally_agents.bots.base import Actions, BatchBot, BotError, Seeds, draw
from rally_agents.bots.botfile import first_difference
from rally_agents.bots.network import Network
from rally_env import Variant
from rally_env.state import Mask, Observation

_NEVER = np.float32(-np.inf)


class NeuralBot(BatchBot):
    """At temperature 0 it plays its likeliest move; at 1, as it did in training."""

    def __init__(self, network: Network, trained_for: Variant, temperature: float = 0.0) -> None:
        self.network, self.trained_for, self.temperature = network, trained_for, temperature
        self.game = trained_for.engine.id
        self._fits = trained_for

    def check(self, variant: Variant) -> None:
        if variant == self._fits:
            return
        super().check(variant)
        trained = self.trained_for
        if difference := first_difference(trained.layout.description, list(trained.action_names), variant):
            changed = [name for name, value in trained.rules.items() if value != variant.rules.get(name)]
            then, now = (", ".join(f"{name}={v.rules[name]}" for name in changed) for v in (trained, variant))
            raise BotError(f"this network was trained for {then} and cannot play {now}: {difference}")
        self._fits = variant

    def act(self, observations: Observation, masks: Mask, seeds: Seeds) -> Actions:
        if self.temperature == 0:
            return self._logits(observations, masks).argmax(axis=1)
        return draw(self.probabilities(observations, masks, self.temperature), seeds)

    def probabilities(self, observations: Observation, masks: Mask, temperature: float = 1.0) -> np.ndarray:
        logits = self._logits(observations, masks).astype(np.float64)
        weights = np.exp((logits - logits.max(axis=1, keepdims=True)) / temperature)
        return weights / weights.sum(axis=1, keepdims=True)

    def _logits(self, observations: Observation, masks: Mask) -> np.ndarray:
        inputs, outputs = self.network.inputs, len(self.network.policy.bias)
        if observations.shape[1:] != (inputs,) or masks.shape != (len(observations), outputs):
            got = f"{observations.shape} and {masks.shape}"
            raise BotError(f"this network takes n × {inputs} observations and n × {outputs} masks, not {got}")
        return np.where(masks, self.network.logits(observations), _NEVER)
