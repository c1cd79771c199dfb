"""Networks that were trained on a game's relative encoding, and so fit every table of that game."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np

from rally_agents.bots.networks.mlp import Network, Outputs
from rally_agents.bots.networks.onnx_network import OnnxNetwork
from rally_env import Batch, RallyError, Variant
from rally_env.compiler.jit import kernel
from rally_env.core.engine import FEATURES
from rally_env.core.layout import Layout
from rally_env.core.relative import NUMBERED, RELATIVE
from rally_env.core.renumbering import translate
from rally_env.core.state import Observation

BareNetwork = Network | OnnxNetwork


@dataclass(frozen=True)
class RelativeNetwork:
    """Makes such a network look like any other: it takes one table's `features`, and scores its actions."""

    bare: BareNetwork
    variant: Variant

    @property
    def inputs(self) -> int:
        return self.variant.layout.size

    @property
    def actions(self) -> int:
        return len(self.variant.action_names)

    @property
    def has_value(self) -> bool:
        return self.bare.has_value

    def at(self, variant: Variant) -> Self:
        """The same weights, for another table."""
        return replace(self, variant=variant.observing(FEATURES))

    def logits(self, observations: Observation) -> np.ndarray:
        relative, indices = translate(self.variant, observations)
        return _in_order(self.bare.logits(relative), indices)

    def values(self, observations: Observation) -> np.ndarray | None:
        return self.heads(observations)[1] if self.has_value else None

    def heads(self, observations: Observation) -> tuple[np.ndarray, np.ndarray]:
        relative, indices = translate(self.variant, observations)
        logits, values = self.bare.heads(relative)
        return _in_order(logits, indices), values

    def step(self, observations: Observation, states: np.ndarray) -> Outputs:
        relative, indices = translate(self.variant, observations)
        outputs = self.bare.step(relative, states)
        return outputs._replace(logits=_in_order(outputs.logits, indices))

    def __getattr__(self, name: str) -> Any:
        """The layers and the weights are those of the bare network."""
        if name == "bare" or name.startswith("_"):
            raise AttributeError(name)
        return getattr(self.bare, name)


AnyNetwork = BareNetwork | RelativeNetwork


class Interface(NamedTuple):
    """What a bare network takes and gives: a variant's kind of observation, and one kind of action."""

    variant: Variant
    actions: str = NUMBERED

    @classmethod
    def checked(cls, variant: Variant, actions: str | None) -> Self:
        """By default the relative observation comes with the relative actions."""
        is_relative = variant.observation == RELATIVE and variant.engine.relative is not None
        actions = variant.checked_actions(actions or (RELATIVE if is_relative else NUMBERED))
        if actions == RELATIVE and not is_relative:
            raise RallyError(
                f"actions: a bot with {RELATIVE} actions needs the {RELATIVE} observation, "
                f"not {variant.observation}"
            )
        return cls(variant, actions)

    @classmethod
    def of(cls, network: AnyNetwork, trained_for: Variant) -> Self:
        if isinstance(network, RelativeNetwork):
            return cls(trained_for.observing(RELATIVE), RELATIVE)
        return cls(trained_for)

    @property
    def is_relative(self) -> bool:
        return self.actions == RELATIVE

    @property
    def layout(self) -> Layout:
        return self.variant.layout

    @property
    def action_names(self) -> tuple[str, ...]:
        return self.variant.names_of(self.actions)

    @property
    def bots_variant(self) -> Variant:
        """The variant with the kind of observation that the network's bot takes."""
        return self.variant.observing(FEATURES) if self.is_relative else self.variant

    def batch(self, games: int, **options: Any) -> Batch:
        return Batch(self.variant, games, actions=self.actions, **options)

    def for_bot(self, network: BareNetwork) -> AnyNetwork:
        return RelativeNetwork(network, self.bots_variant) if self.is_relative else network


def bare(network: AnyNetwork) -> BareNetwork:
    return network.bare if isinstance(network, RelativeNetwork) else network


def _in_order(logits: np.ndarray, indices: np.ndarray) -> np.ndarray:
    _gather(logits, indices, ordered := np.empty(indices.shape, np.float32))
    return ordered


@kernel("bots")
def _gather(logits: np.ndarray, indices: np.ndarray, ordered: np.ndarray) -> None:
    for row in range(len(indices)):
        for action in range(indices.shape[1]):
            ordered[row, action] = logits[row, indices[row, action]]
