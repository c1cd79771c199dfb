"""A trained network as a player."""

import copy
import math
from typing import Self

import numpy as np

from rally_agents.bots import base
from rally_agents.bots.analysis import Analysis
from rally_agents.bots.base import Actions, BatchBot, BotError, Seeds, masked_softmax
from rally_agents.bots.kernels import pick_best
from rally_agents.bots.networks.botfile import AnyNetwork, BotFile, first_difference
from rally_agents.bots.networks.relative import RelativeNetwork
from rally_env import Variant, View
from rally_env.core.engine import FEATURES
from rally_env.core.state import Mask, Observation, Position


class NeuralBot(BatchBot):
    """At temperature 0 it plays its likeliest move; at 1, as it did in training.

    A network from elsewhere has no `trained_for`, and plays wherever its inputs and outputs fit.
    """

    value_is_reward = True
    """Whether the value head predicts the game's own reward. If not, an `Analysis` has no value."""

    def __init__(self, network: AnyNetwork, trained_for: Variant | None, temperature: float = 0.0) -> None:
        self.network, self.trained_for, self.temperature = network, trained_for, temperature
        self.game = trained_for.engine.id if trained_for else None
        self.observation = trained_for.observation if trained_for else FEATURES
        self._fits = trained_for

    @classmethod
    def of_file(cls, file: BotFile) -> Self:
        bot = cls(file.network, file.trained_for, file.temperature)
        bot.value_is_reward = file.value_is_reward
        return bot

    def check(self, variant: Variant) -> None:
        if self._fits and variant.has_rules_of(self._fits):
            return
        super().check(variant)
        variant = variant.observing(self.observation)
        trained, sizes = self.trained_for, (self.network.inputs, self.network.actions)
        if isinstance(self.network, RelativeNetwork):
            if variant.engine.relative != self.network.variant.relative:
                raise BotError(
                    f"this network plays {self.network.variant.engine.id}, not {variant.engine.id}"
                )
        elif trained is None:
            if sizes != (needed := (variant.layout.size, len(variant.action_names))):
                raise BotError(f"this network's inputs and outputs are {sizes}; these rules need {needed}")
        elif difference := first_difference(trained.layout.description, list(trained.action_names), variant):
            changed = [
                name for name, value in trained.rules.items() if value != variant.rules.get(name, value)
            ]
            if not changed:
                raise BotError(
                    f"this network plays {trained.engine.id}, not {variant.engine.id}: {difference}"
                )
            then, now = (", ".join(f"{name}={v.rules[name]}" for name in changed) for v in (trained, variant))
            raise BotError(f"this network was trained for {then} and cannot play {now}: {difference}")
        self._fits = variant

    def at(self, variant: Variant) -> Self:
        """A network on the relative encoding is told the rules, which `features` do not show."""
        if not isinstance(self.network, RelativeNetwork) or variant.has_rules_of(self.network.variant):
            return self
        self.check(variant)
        twin = copy.copy(self)
        twin.network = self.network.at(variant)
        return twin

    def act(self, observations: Observation, masks: Mask, seeds: Seeds) -> Actions:
        if self.temperature == 0:
            logits, actions = self._logits(observations, masks), np.empty(len(masks), np.int64)
            pick_best(logits, np.ascontiguousarray(masks, np.int8), actions)
            return base.raise_if_all_masks_empty(actions)
        return base.draw(self.probabilities(observations, masks, self.temperature), seeds)

    def probabilities(self, observations: Observation, masks: Mask, temperature: float = 1.0) -> np.ndarray:
        """The probability of each action. A row with no legal action is all 0."""
        return masked_softmax(self._logits(observations, masks), masks, temperature)

    def values(self, observations: Observation) -> np.ndarray | None:
        """What the value head gives, if there is one. See `value_is_reward`."""
        return self.heads(observations)[1] if self.network.has_value else None

    def heads(self, observations: Observation) -> tuple[np.ndarray, np.ndarray]:
        """Logits and values in one pass, for a search."""
        return self.network.heads(observations)

    def analyse(self, position: Position) -> Analysis:
        """Each legal action's probability, and the win chance, from a position or the mover's view."""
        return self.opinion(base.movers_view(position))

    def opinion(self, view: View) -> Analysis:
        self.check(view.variant)
        names, (observation, mask) = view.variant.action_names, view.observe(self.observation)
        bot = self.at(view.variant)
        chances = bot.probabilities(observation[None], mask[None], bot.temperature or 1)[0]
        legal = {names[action]: float(chances[action]) for action in mask.nonzero()[0]}
        analysis = Analysis(names[chances.argmax()], legal, None)
        values = bot.values(observation[None]) if bot.value_is_reward else None
        return analysis if values is None else analysis.with_values(view.variant, float(values[0]))

    def network_for(self, variant: Variant) -> AnyNetwork:
        self.check(variant)
        return self.at(variant).network

    def _logits(self, observations: Observation, masks: Mask) -> np.ndarray:
        self._check_shapes(observations, masks)
        return self.network.logits(observations)

    def _check_shapes(self, observations: Observation, masks: Mask) -> None:
        inputs, outputs = self.network.inputs, self.network.actions
        if math.prod(observations.shape[1:]) != inputs or masks.shape != (len(observations), outputs):
            got = f"{observations.shape} and {masks.shape}"
            hint = "; for other rules, give them to load_bot" * isinstance(self.network, RelativeNetwork)
            raise BotError(
                f"this network takes n × {inputs} observations and n × {outputs} masks, not {got}{hint}"
            )
