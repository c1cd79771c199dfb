"""A user's own torch module as the policy."""

import contextlib
from collections.abc import Iterator
from typing import Any

import torch
from gymnasium import spaces
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from torch import Tensor, nn

from rally_agents.bots.networks.botfile import AnyNetwork
from rally_agents.bots.networks.onnx_network import OnnxNetwork
from rally_agents.config import NetworkConfig
from rally_agents.imports import import_named
from rally_agents.training.networks.exporting import Heads, check_agreement, check_shapes, export
from rally_agents.training.networks.policy import Policy
from rally_env import RallyError, Variant


class Outputs(BaseFeaturesExtractor):
    """For SB3's own calls, the module's logits and value stand as features."""

    def __init__(self, observation_space: spaces.Box, config: NetworkConfig, table: Variant) -> None:
        super().__init__(observation_space, features_dim=len(table.action_names) + 1)
        make = import_named(str(config.module), "network.module")
        with _blamed_on(config):
            try:
                module = make(table.layout.shape, len(table.action_names), **config.options)
            except Exception as error:
                call = "cannot be called with (shape, actions, **options)"
                raise RallyError(f"it {call}: {type(error).__name__}: {error}") from error
            check_shapes(module, table, needs_values=True)
            if not any(parameter.requires_grad for parameter in module.parameters()):
                raise RallyError("it has no parameters to train")
        self.heads = Heads(module)

    def forward(self, observations: Tensor) -> Tensor:
        return torch.cat(self.heads(observations), dim=1)


class Columns(nn.Module):
    def __init__(self, columns: slice) -> None:
        super().__init__()
        self.columns = columns

    def forward(self, outputs: Tensor) -> Tensor:
        return outputs[:, self.columns]


class ModulePolicy(Policy):
    features_extractor: Outputs

    def __init__(self, *args: Any, config: NetworkConfig, table: Variant, **kwargs: Any) -> None:
        self.table, parts = table, {"config": config, "table": table}
        extractor = {"features_extractor_class": Outputs, "features_extractor_kwargs": parts}
        super().__init__(*args, config=config, **{**kwargs, **extractor, "ortho_init": False})
        self.action_net, self.value_net = Columns(slice(-1)), Columns(slice(-1, None))  # type: ignore[assignment]
        self.optimizer = self.optimizer_class(self.parameters(), lr=0)  # type: ignore[call-arg]
        self.frozen()  # a module that cannot be saved is refused now

    def heads(self, observations: Tensor) -> tuple[Tensor, Tensor]:
        logits, values = self.features_extractor.heads(observations)
        return logits.contiguous(), values[:, 0].contiguous()

    def frozen(self) -> OnnxNetwork:
        with _blamed_on(self.config):
            return export(self.features_extractor.heads, self.table)

    def take_weights(self, network: AnyNetwork) -> None:
        from rally_agents.bots.networks.onnx_graph import weights_in

        heads, complaint = (
            self.features_extractor.heads,
            f"start_from: is not a network of {self.config.module}",
        )
        if not isinstance(network, OnnxNetwork):
            raise RallyError(f"{complaint}, but of our own MLP")
        try:
            heads.load_state_dict(
                {name: torch.tensor(each) for name, each in weights_in(network).items()}, strict=False
            )
            check_agreement(network, heads, self.table)
        except (RuntimeError, RallyError):
            raise RallyError(
                f"{complaint} with these options: its weights have other names or shapes"
            ) from None


@contextlib.contextmanager
def _blamed_on(config: NetworkConfig) -> Iterator[None]:
    try:
        yield
    except RallyError as error:
        raise RallyError(f"network.module: {config.module}: {error}") from error
