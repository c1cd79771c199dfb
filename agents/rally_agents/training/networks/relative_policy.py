"""Policies that learn on the relative encoding, while SB3's calls take `features` and numbered actions."""

from typing import Any

import numpy as np
from gymnasium import spaces
from sb3_contrib.common.maskable.distributions import MaskableCategoricalDistribution
from torch import Tensor, nn

from rally_agents.bots.networks.relative import AnyNetwork, Interface, bare
from rally_agents.training.networks.module_policy import ModulePolicy
from rally_agents.training.networks.policy import Policy
from rally_env import RallyError, Variant
from rally_env.adapters.spaces import observation_box
from rally_env.core.relative import RELATIVE
from rally_env.core.renumbering import translate


class RelativePolicy(Policy):
    """The trainer calls `heads`, which is the bare network. `predict` and SB3's other calls translate."""

    def __init__(
        self, observation_space: spaces.Box, action_space: Any, *args: Any, relative: Variant, **kwargs: Any
    ) -> None:
        self.interface = interface = Interface(relative, RELATIVE)
        actions = spaces.Discrete(len(interface.action_names))
        super().__init__(observation_box(relative), actions, *args, **kwargs)
        self.observation_space, self.action_space = observation_space, action_space

    def forward(
        self, obs: Tensor, deterministic: bool = False, action_masks: np.ndarray | None = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        distribution, values = self._opinion(obs, action_masks)
        actions = distribution.get_actions(deterministic=deterministic)
        return actions, values, distribution.log_prob(actions)

    def evaluate_actions(
        self, obs: Any, actions: Tensor, action_masks: Tensor | None = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        distribution, values = self._opinion(obs, action_masks)
        return values, distribution.log_prob(actions), distribution.entropy()

    def get_distribution(self, obs: Any, action_masks: Any = None) -> MaskableCategoricalDistribution:
        return self._opinion(obs, action_masks)[0]

    def predict_values(self, obs: Any) -> Tensor:
        return self._opinion(obs, None)[1]

    def frozen(self) -> AnyNetwork:
        return self.interface.for_bot(bare(super().frozen()))

    def to_numpy(self) -> Any:
        return self.interface.for_bot(super().to_numpy())

    def as_module(self, variant: Variant) -> tuple[Interface, nn.Module]:
        """The bare network as a module, and what it takes and gives under these rules."""
        if variant.engine.relative != self.interface.variant.relative:
            raise RallyError(f"it plays {self.interface.variant.engine.id}, not {variant.engine.id}")
        return Interface(variant.observing(RELATIVE), RELATIVE), _Bare(self)

    def _opinion(self, features: Tensor, masks: Any) -> tuple[MaskableCategoricalDistribution, Tensor]:
        """The distribution over the numbered actions, and a column of values."""
        observations, indices = self._translated(features)
        logits, values = self.heads(observations)
        distribution = MaskableCategoricalDistribution(indices.shape[1])
        distribution.proba_distribution(logits.gather(1, indices))
        distribution.apply_masking(masks)
        return distribution, values[:, None]

    def _numbered_step(self, observations: Tensor, states: Tensor) -> tuple[Tensor, Tensor]:
        relative, indices = self._translated(observations)
        logits, states = super()._numbered_step(relative, states)
        return logits.gather(1, indices), states

    def _translated(self, features: Tensor) -> tuple[Tensor, Tensor]:
        observations, indices = translate(self.interface.variant, features.numpy(force=True))
        return self.tensor(observations), self.tensor(indices).long()


class RelativeModulePolicy(RelativePolicy, ModulePolicy):
    """A user's module on the relative encoding."""


class _Bare(nn.Module):
    def __init__(self, policy: Policy) -> None:
        super().__init__()
        self.policy = policy

    def forward(self, observations: Tensor) -> tuple[Tensor, Tensor]:
        return self.policy.heads(observations)


def policy_for(interface: Interface, is_module: bool) -> tuple[type[Policy], dict[str, Any]]:
    """A policy's class, and the keywords that it needs beside `config`."""
    keywords: dict[str, Any] = {"table": interface.variant, "actions": interface.actions} if is_module else {}
    if interface.is_relative:
        kind = RelativeModulePolicy if is_module else RelativePolicy
        return kind, keywords | {"relative": interface.variant}
    return ModulePolicy if is_module else Policy, keywords
