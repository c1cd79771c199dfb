"""Our own network in torch."""

import contextlib
import math
from itertools import pairwise
from typing import Any, NamedTuple, Self

import numpy as np
import torch
from gymnasium import spaces
from sb3_contrib.common.maskable.distributions import MaskableCategoricalDistribution
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from stable_baselines3.common.utils import ConstantSchedule
from torch import Tensor, nn

from rally_agents.bots.networks.botfile import AnyNetwork
from rally_agents.bots.networks.interface import Interface
from rally_agents.bots.networks.layers import Cell, Layer, state_size
from rally_agents.bots.networks.mlp import Network
from rally_agents.config import NetworkConfig
from rally_agents.training.networks.cell import TorchCell
from rally_agents.training.networks.sparse_linear import linear
from rally_env import RallyError
from rally_env.adapters.spaces import observation_box
from rally_env.core.payoffs import reward_scale

ONLY_PREDICT = "this policy has memory, which of SB3's calls only `predict` can carry"
Rows = np.ndarray | Tensor


class Prediction(NamedTuple):
    """A policy's outputs, as float32 whatever the precision of the work."""

    logits: Tensor
    """Rows × actions, illegal ones included."""
    values: Tensor
    states: Tensor | None = None
    """With memory, the states after the last step."""
    forecasts: Tensor | None = None
    """Rows × forecasts, as `algorithm/forecasts.py` lists them."""


class Trunk(BaseFeaturesExtractor):
    """The hidden layers, which policy and value share. `forward` is for SB3, which passes no state."""

    scales: Tensor | None

    def __init__(
        self, observation_space: spaces.Box, config: NetworkConfig, scales: np.ndarray | None = None
    ) -> None:
        """Each input is divided by its entry in `scales`, if there are any."""
        super().__init__(observation_space, features_dim=config.hidden[-1])
        self.register_buffer("scales", None if scales is None else torch.tensor(scales))
        widths = [math.prod(observation_space.shape), *config.hidden]
        self.layers = nn.ModuleList(nn.Linear(*sizes) for sizes in pairwise(widths))
        self.activate = {"relu": torch.relu_, "tanh": torch.tanh_}[config.activation]
        self.cell = config.memory and TorchCell(config.memory, config.hidden[-1])

    def forward(self, numbers: Tensor) -> Tensor:
        if self.cell:
            raise RallyError(ONLY_PREDICT)
        return self.features(numbers)

    def features(self, numbers: Tensor) -> Tensor:
        numbers = numbers.flatten(1) if self.scales is None else numbers.flatten(1) / self.scales
        for layer in self.layers:
            numbers = self.activate(linear(layer, numbers))
        return numbers


class Policy(MaskableActorCriticPolicy):
    """SB3's masked policy, with a short cut past its preprocessing and distribution objects."""

    uses_bfloat16 = False
    fewest_rows = 1
    """The smallest batch that it is given to learn from."""

    def __init__(
        self, *args: Any, config: NetworkConfig, interface: Interface, forecasts: int = 0, **kwargs: Any
    ) -> None:
        self.config, self.interface, self.forecasts = config, interface, forecasts
        own = {"config": config, "scales": interface.variant.scales}
        trunk = {"features_extractor_class": Trunk, "features_extractor_kwargs": own}
        super().__init__(*args, **{"net_arch": [], **trunk, **kwargs})
        self.forecast_net = nn.Linear(config.hidden[-1], forecasts) if forecasts else None

    @classmethod
    def new(cls, config: NetworkConfig, interface: Interface, forecasts: int = 0) -> Self:
        """Make a policy with random weights, and with the spaces of the interface."""
        observations, actions = (
            observation_box(interface.variant),
            spaces.Discrete(len(interface.action_names)),
        )
        return cls(
            observations,
            actions,
            ConstantSchedule(0),
            config=config,
            interface=interface,
            forecasts=forecasts,
        )

    @property
    def state_size(self) -> int:
        """How many numbers it remembers for a seat."""
        return state_size(self.config.memory, self.config.hidden[-1])

    def heads(
        self, observations: Rows, states: Rows | None = None, widths: list[int] | None = None
    ) -> Prediction:
        """Run the network.

        Args:
            observations: With memory, those of some `packed` sequences.
            states: With memory, the state before each sequence.
            widths: How many sequences reach each step. By default each has one step.
        """
        trunk: Any = self.features_extractor
        features, last_states = trunk.features(self.tensor(observations)), None
        if states is not None:
            outputs, last_states = trunk.cell(features, self.tensor(states), widths or [len(states)])
            features = features + outputs  # so that what is seen now need not pass through the cell's gates
        logits, values = linear(self.action_net, features).float(), self.value_net(features)[:, 0].float()
        forecasts = self.forecast_net(features).float() if self.forecast_net else None
        return Prediction(logits, values, last_states, forecasts)

    def predict(  # type: ignore[override]
        self,
        observation: np.ndarray,
        state: tuple[np.ndarray, ...] | None = None,
        episode_start: np.ndarray | None = None,
        deterministic: bool = False,
        action_masks: np.ndarray | None = None,
    ) -> tuple[np.ndarray, tuple[np.ndarray, ...] | None]:
        """As in SB3. With memory, pass back the state that it returns, as for `RecurrentPPO`."""
        if not self.state_size:
            return super().predict(observation, state, episode_start, deterministic, action_masks)
        self.set_training_mode(False)
        seen, is_batch = self.obs_to_tensor(observation)
        assert isinstance(seen, Tensor)
        states = np.zeros((len(seen), self.state_size), np.float32) if state is None else state[0].copy()
        if episode_start is not None:
            states[np.asarray(episode_start, bool).reshape(-1)] = 0
        with torch.no_grad():
            logits, _, next_states, _ = self.heads(seen, states)
        assert next_states is not None
        distribution = MaskableCategoricalDistribution(logits.shape[1]).proba_distribution(logits)
        distribution.apply_masking(action_masks)
        actions = distribution.get_actions(deterministic).numpy(force=True)
        masks = np.ones(logits.shape) if action_masks is None else np.reshape(action_masks, logits.shape)
        has_choice = np.count_nonzero(masks, axis=1) > 1
        states[has_choice] = next_states.numpy(force=True)[has_choice]
        return actions if is_batch else actions.squeeze(0), (states,)

    def precision(self) -> contextlib.AbstractContextManager[Any]:
        """The context in which to call `heads`, so that it works in the run's precision."""
        return torch.autocast(self.device.type, torch.bfloat16, enabled=self.uses_bfloat16)

    def tensor(self, array: Rows) -> Tensor:
        return torch.as_tensor(array, device=self.device)

    def trained_parameters(self) -> list[nn.Parameter]:
        return [parameter for parameter in self.parameters() if parameter.requires_grad]

    def frozen(self) -> AnyNetwork:
        """Return a copy that plays without torch. If it forecasts the outcome, that is its value.

        The value is learnt in the units of `reward_scale`, and the copy gives it as the game's own reward.
        Any scales of the inputs become part of its first layer.
        """
        *hidden, policy, value = map(_copied, self._layers())
        hidden[0].weight[:] /= self._scales().numpy(force=True)
        if self.forecast_net:
            value = Layer(*(part[:1] for part in _copied(self.forecast_net)))
        scale = reward_scale(self.interface.variant)
        value = Layer(value.weight * scale.spread, scale.to_rewards(value.bias))
        cell = self.config.memory and Cell(self.config.memory, *map(_copied, self._cell_layers()))
        return Network(hidden, self.config.activation, policy, value, cell)

    @torch.no_grad()
    def take_weights(self, network: AnyNetwork) -> None:
        """Copy the weights of a network of the same architecture. If it has no value head, ours is kept.

        Its layers may be narrower. Our further units keep their random weights, and at first nothing that was
        copied reads them, so the outputs are the same.
        """
        assert isinstance(network, Network)
        scale, value = reward_scale(self.interface.variant), network.value
        value = value and Layer(value.weight / scale.spread, scale.to_units(value.bias))
        layers = [*network.hidden, network.policy, value, *(network.cell[1:] if network.cell else ())]
        for ours, theirs in zip(self._layers() + self._cell_layers(), layers, strict=True):
            if theirs is not None:
                outputs, inputs = theirs.weight.shape
                ours.weight[:outputs, :inputs], ours.weight[:outputs, inputs:] = (
                    torch.tensor(theirs.weight),
                    0,
                )
                ours.bias[:outputs] = torch.tensor(theirs.bias)
        self._layers()[0].weight.mul_(self._scales())
        if self.forecast_net:  # random forecasts would pull at the trained layers
            for forecasts, outcome in zip(
                self.forecast_net.parameters(), self.value_net.parameters(), strict=True
            ):
                forecasts[:1], forecasts[1:] = outcome, 0

    def _layers(self) -> list[Any]:
        """The hidden layers, then the policy head, then the value head."""
        assert isinstance(self.features_extractor, Trunk)
        return [*self.features_extractor.layers, self.action_net, self.value_net]

    def _scales(self) -> Tensor:
        trunk: Any = self.features_extractor
        return torch.ones(()) if trunk.scales is None else trunk.scales

    def _cell_layers(self) -> list[nn.Linear]:
        trunk: Any = self.features_extractor
        return [trunk.cell.from_input, trunk.cell.from_state] if self.config.memory else []

    def _get_constructor_parameters(self) -> dict[str, Any]:
        """What SB3's `save` keeps of a policy, for `load` to make it again."""
        own = {"config": self.config, "interface": self.interface, "forecasts": self.forecasts}
        return super()._get_constructor_parameters() | own


def zero_gradients(parameters: list[nn.Parameter]) -> None:
    """Give each parameter a dense gradient of zeros, even one that is unused or sparse."""
    for parameter in parameters:
        parameter.grad = torch.zeros_like(parameter, memory_format=torch.contiguous_format)


def _copied(layer: nn.Linear) -> Layer:
    return Layer(*(tensor.numpy(force=True).copy() for tensor in (layer.weight, layer.bias)))
