"""Our own MLP in torch."""

import contextlib
import math
from itertools import pairwise
from typing import Any

import torch
from gymnasium import spaces
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from torch import Tensor, nn

from rally_agents.bots.networks.mlp import Layer, Network
from rally_agents.bots.networks.relative import AnyNetwork, bare
from rally_agents.config import NetworkConfig
from rally_agents.training.optimization.soap import Soap


class Trunk(BaseFeaturesExtractor):
    """The hidden layers, which policy and value share."""

    def __init__(self, observation_space: spaces.Box, config: NetworkConfig) -> None:
        super().__init__(observation_space, features_dim=config.hidden[-1])
        widths = [math.prod(observation_space.shape), *config.hidden]
        self.layers = nn.ModuleList(nn.Linear(*sizes) for sizes in pairwise(widths))
        self.activate = {"relu": torch.relu_, "tanh": torch.tanh_}[config.activation]

    def forward(self, numbers: Tensor) -> Tensor:
        numbers = numbers.flatten(1)
        for layer in self.layers:
            numbers = self.activate(layer(numbers))
        return numbers


class Policy(MaskableActorCriticPolicy):
    """SB3's masked policy, with a short cut past its preprocessing and distribution objects."""

    uses_bfloat16 = False
    fewest_rows = 1
    """The smallest batch that it is given to learn from."""
    plays_in_threads = learns_in_threads = True
    """Whether several threads may call it at once, in `eval` mode and in `train` mode."""
    learns_in_shares = True
    """Whether it may be called on a second share of a minibatch before the first is backpropagated."""

    def __init__(self, *args: Any, config: NetworkConfig, **kwargs: Any) -> None:
        self.config = config
        trunk = {"features_extractor_class": Trunk, "features_extractor_kwargs": {"config": config}}
        super().__init__(*args, **{"net_arch": [], "optimizer_class": Soap, **trunk, **kwargs})

    def heads(self, observations: Tensor) -> tuple[Tensor, Tensor]:
        """The logits of all actions, and the value, as float32 whatever the precision of the work."""
        features = self.features_extractor(observations)
        return self.action_net(features).float(), self.value_net(features)[:, 0].float()

    def precision(self) -> contextlib.AbstractContextManager[Any]:
        """The context in which to call `heads`, so that it works in the run's precision."""
        return torch.autocast(self.device.type, torch.bfloat16, enabled=self.uses_bfloat16)

    def trained_parameters(self) -> list[nn.Parameter]:
        return [parameter for parameter in self.parameters() if parameter.requires_grad]

    def frozen(self) -> AnyNetwork:
        """A copy that plays without torch."""
        return self.to_numpy()

    def to_numpy(self) -> Network:
        *hidden, policy, value = (
            Layer(*(tensor.detach().cpu().numpy().copy() for tensor in (layer.weight, layer.bias)))
            for layer in self.layers()
        )
        return Network(hidden, self.config.activation, policy, value)

    @torch.no_grad()
    def take_weights(self, network: AnyNetwork) -> None:
        """Copy the weights of a network of the same architecture. If it has no value head, ours is kept."""
        network = bare(network)
        assert isinstance(network, Network)
        for ours, theirs in zip(self.layers(), [*network.hidden, network.policy, network.value], strict=True):
            if theirs is not None:
                ours.weight.copy_(torch.tensor(theirs.weight))
                ours.bias.copy_(torch.tensor(theirs.bias))

    def layers(self) -> list[Any]:
        """The hidden layers, then the policy head, then the value head."""
        assert isinstance(self.features_extractor, Trunk)
        return [*self.features_extractor.layers, self.action_net, self.value_net]
