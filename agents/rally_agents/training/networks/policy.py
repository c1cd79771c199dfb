"""Our own network in torch."""

import contextlib
import math
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from sb3_contrib.common.maskable.distributions import MaskableCategoricalDistribution
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from torch import Tensor, nn

from rally_agents.bots.networks.layers import Cell, Layer, state_size
from rally_agents.bots.networks.mlp import Network
from rally_agents.bots.networks.relative import AnyNetwork, bare
from rally_agents.config import NetworkConfig
from rally_agents.training.networks.cell import TorchCell
from rally_agents.training.optimization.soap import Soap
from rally_env import RallyError

ONLY_PREDICT = "this policy has memory, which of SB3's calls only `predict` can carry"


class Trunk(BaseFeaturesExtractor):
    """The hidden layers, which policy and value share. `forward` is for SB3, which passes no state."""

    def __init__(self, observation_space: spaces.Box, config: NetworkConfig) -> None:
        super().__init__(observation_space, features_dim=config.hidden[-1])
        widths = [math.prod(observation_space.shape), *config.hidden]
        self.layers = nn.ModuleList(nn.Linear(*sizes) for sizes in pairwise(widths))
        self.activate = {"relu": torch.relu_, "tanh": torch.tanh_}[config.activation]
        self.cell = config.memory and TorchCell(config.memory, config.hidden[-1])

    def forward(self, numbers: Tensor) -> Tensor:
        if getattr(self, "cell", None):  # a pickle of 0.2 has no such attribute
            raise RallyError(ONLY_PREDICT)
        return self.features(numbers)

    def features(self, numbers: Tensor) -> Tensor:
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
        return self._heads_on(self.features_extractor(observations))

    @property
    def state_size(self) -> int:
        """How many numbers it remembers for a seat. With any, `step` and `unroll` stand in for `heads`."""
        return state_size(self.config.memory, self.config.hidden[-1])

    def step(self, observations: Tensor, states: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The logits, the values and the next states."""
        return self._through_cell(observations, states, [len(states)])

    def unroll(self, observations: Tensor, states: Tensor, widths: list[int]) -> tuple[Tensor, Tensor]:
        """The logits and values at every step of some `packed` sequences, from the state before each."""
        return self._through_cell(observations, states, widths)[:2]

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
            logits, next_states = self._numbered_step(seen, self.tensor(states))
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

    def tensor(self, array: np.ndarray) -> Tensor:
        return torch.from_numpy(array).to(self.device)

    def trained_parameters(self) -> list[nn.Parameter]:
        return [parameter for parameter in self.parameters() if parameter.requires_grad]

    def frozen(self) -> AnyNetwork:
        """A copy that plays without torch."""
        return self.to_numpy()

    def to_numpy(self) -> Network:
        *hidden, policy, value = map(_copied, self.layers())
        cell = self.config.memory and Cell(self.config.memory, *map(_copied, self._cell_layers()))
        return Network(hidden, self.config.activation, policy, value, cell)

    @torch.no_grad()
    def take_weights(self, network: AnyNetwork) -> None:
        """Copy the weights of a network of the same architecture. If it has no value head, ours is kept."""
        network = bare(network)
        assert isinstance(network, Network)
        layers = [*network.hidden, network.policy, network.value, *(network.cell[1:] if network.cell else ())]
        for ours, theirs in zip(self.layers() + self._cell_layers(), layers, strict=True):
            if theirs is not None:
                ours.weight.copy_(torch.tensor(theirs.weight))
                ours.bias.copy_(torch.tensor(theirs.bias))

    def layers(self) -> list[Any]:
        """The hidden layers, then the policy head, then the value head."""
        assert isinstance(self.features_extractor, Trunk)
        return [*self.features_extractor.layers, self.action_net, self.value_net]

    def _cell_layers(self) -> list[nn.Linear]:
        trunk: Any = self.features_extractor
        return [trunk.cell.from_input, trunk.cell.from_state] if self.config.memory else []

    def _heads_on(self, features: Tensor) -> tuple[Tensor, Tensor]:
        return self.action_net(features).float(), self.value_net(features)[:, 0].float()

    def _through_cell(
        self, observations: Tensor, states: Tensor, widths: list[int]
    ) -> tuple[Tensor, Tensor, Tensor]:
        """The heads get the cell's input too, so what is seen now need not pass through its gates."""
        trunk: Any = self.features_extractor
        features = trunk.features(observations)
        outputs, states = trunk.cell(features, states, widths)
        return *self._heads_on(features + outputs), states

    def _numbered_step(self, observations: Tensor, states: Tensor) -> tuple[Tensor, Tensor]:
        """The logits and the next states, for the observations and actions that SB3's calls use."""
        logits, _, states = self.step(observations, states)
        return logits, states


def _copied(layer: nn.Linear) -> Layer:
    return Layer(*(tensor.numpy(force=True).copy() for tensor in (layer.weight, layer.bias)))
