"""A trained network as a player."""

import math
from collections.abc import Container, Sequence
from typing import Self

import numpy as np

from rally_agents.bots import base
from rally_agents.bots.analysis import Analysis, pays_for_wins
from rally_agents.bots.asking import Actions, Context, Seeds
from rally_agents.bots.base import BatchBot, masked_softmax
from rally_agents.bots.errors import BotError
from rally_agents.bots.kernels import pick_best
from rally_agents.bots.networks.botfile import AnyNetwork, BotFile
from rally_agents.bots.networks.interface import Interface, first_difference
from rally_agents.bots.networks.scope import Scope
from rally_env import Variant, View
from rally_env.core.renumbering import Renumbering
from rally_env.core.state import Mask, Observation, Position


class NeuralBot(BatchBot):
    """At temperature 0 it plays its likeliest move; at 1, as it did in training.

    It plays under all rules that give its `interface` the same layout and actions.
    """

    temperature: float
    value_is_reward = True
    """Whether the value head predicts the game's own reward. If not, an `Analysis` has no value."""
    scopes: Sequence[Scope] = ()
    """The rules under which its value is true enough to give as a win chance."""
    usual_temperature = 0.0
    """That of its file. At any other it is another player, whose chances its value does not tell."""

    def __init__(self, network: AnyNetwork, interface: Interface, temperature: float = 0.0) -> None:
        self.network, self.interface, self.temperature = network, interface, temperature
        self.trained_for = self._fits = interface.variant
        self.game, self.observation = self.trained_for.engine.id, self.trained_for.observation
        self.actions = interface.actions

    @classmethod
    def of_file(cls, file: BotFile) -> Self:
        bot = cls(file.network, file.interface, file.temperature)
        bot._take_values_as_in(file)
        return bot

    @property
    def has_memory(self) -> bool:
        return bool(self.network.state_size)

    def check(self, variant: Variant) -> None:
        if variant.has_rules_of(self._fits):
            return
        super().check(variant)
        trained, ours = self.trained_for, self.interface
        if difference := first_difference(ours.layout.description, ours.action_names, ours.at(variant)):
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

    def act(
        self, observations: Observation, masks: Mask, seeds: Seeds, *, renumbering: Renumbering | None = None
    ) -> Actions:
        if self.temperature == 0:
            logits, actions = self._logits(observations, masks), np.empty(len(masks), np.int64)
            pick_best(logits, np.ascontiguousarray(masks, np.int8), actions)
            return base.raise_if_all_masks_empty(actions)
        return self.pick(self.probabilities(observations, masks, self.temperature), seeds, renumbering)

    def pick(self, policy: np.ndarray, seeds: Seeds, renumbering: Renumbering | None) -> Actions:
        """Choose from rows of probabilities. Where it knows them, it draws in the numbered actions' order, so
        that a seed means the same to a network as to any other bot."""
        if not self.temperature:
            return base.where_legal(policy, policy.argmax(axis=1))
        if renumbering is None:
            return base.draw(policy, seeds)
        return renumbering.to_relative(
            base.draw(renumbering.in_numbered_order(policy), seeds), np.arange(len(policy))
        )

    def probabilities(self, observations: Observation, masks: Mask, temperature: float = 1.0) -> np.ndarray:
        """The probability of each action, as rows × actions. A row with no legal action is all 0."""
        return masked_softmax(self._logits(observations, masks), masks, temperature)

    def next_policy(self, observations: Observation, masks: Mask, context: Context | None) -> np.ndarray:
        """The probabilities that `act` draws from or, at temperature 0, takes the highest of."""
        return self.probabilities(observations, masks, self.temperature or 1)

    def values(self, observations: Observation) -> np.ndarray | None:
        """What the value head gives, if there is one. See `value_is_reward`."""
        return self.heads(observations)[1] if self.network.has_value else None

    def heads(self, observations: Observation) -> tuple[np.ndarray, np.ndarray]:
        """The logits, as rows × actions, and a value for each row, in one pass."""
        self._check_shapes(observations)
        return self.network.heads(observations)

    def analyse(self, position: Position, among: Container[str] | None = None) -> Analysis:
        """Each legal action's probability, and the win chance, from a position or the mover's view."""
        return self.opinion(base.movers_view(position))

    def opinion(self, view: View) -> Analysis:
        self.check(view.variant)
        names, bot = view.variant.action_names, self.at(view.variant)
        chances = bot.policy_in(view, bot.temperature or 1)
        legal = {name: float(chances[view.variant.action_indices[name]]) for name in view.legal_actions()}
        analysis = Analysis(names[chances.argmax()], legal, None)
        values = bot.values(view.observe(bot.observation)[0][None]) if bot.value_is_reward else None
        if values is None:
            return analysis
        return analysis.with_values(view.variant, float(values[0]), is_trusted=bot.knows_chances(view))

    def knows_chances(self, view: View) -> bool:
        """Whether its value can be given as a win chance under a view's rules."""
        is_usual = self.temperature == self.usual_temperature and not view.hides_rules
        is_measured = (scope.holds(view.variant) for scope in self.scopes)
        return is_usual and pays_for_wins(view.variant) and any(is_measured)

    def policy_in(self, view: View, temperature: float = 1.0) -> np.ndarray:
        """The probability of each numbered action of a view's mover."""
        request = self._request(view, np.zeros(1, np.uint64))
        assert request.observations is not None
        return request.in_numbered_order(
            self.probabilities(request.observations, request.own_masks, temperature)
        )[0]

    def network_for(self, variant: Variant) -> AnyNetwork:
        self.check(variant)
        return self.at(variant).network

    def _take_values_as_in(self, file: BotFile) -> None:
        self.value_is_reward, self.scopes = file.value_is_reward, file.scopes
        self.usual_temperature = file.temperature

    def _logits(self, observations: Observation, masks: Mask) -> np.ndarray:
        self._check_shapes(observations, masks)
        return self.network.logits(observations)

    def _check_shapes(self, observations: Observation, masks: Mask | None = None) -> None:
        fit_masks = masks is None or np.shape(masks) == (len(observations), self.network.actions)
        if math.prod(np.shape(observations)[1:]) != self.network.inputs or not fit_masks:
            raise self._other_kind(observations, masks)
