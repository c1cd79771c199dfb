"""A user's own torch module as the policy."""

import contextlib
from collections.abc import Iterator
from typing import Any

import torch
from gymnasium import spaces
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from torch import Tensor, nn

from rally_agents.bots.networks.onnx_network import OnnxNetwork
from rally_agents.bots.networks.relative import AnyNetwork, Interface, bare
from rally_agents.config import NetworkConfig
from rally_agents.imports import import_named
from rally_agents.training.hardware.precision import Float32WhereNeeded
from rally_agents.training.networks.exporting import check_agreement, export
from rally_agents.training.networks.heads import Heads, check_shapes, refusing
from rally_agents.training.networks.policy import ONLY_PREDICT, Policy
from rally_env import RallyError, Variant
from rally_env.core.relative import NUMBERED


class Outputs(BaseFeaturesExtractor):
    """Presents the module to SB3 as a features extractor, whose features are the logits and the value."""

    def __init__(self, observation_space: spaces.Box, config: NetworkConfig, interface: Interface) -> None:
        super().__init__(observation_space, features_dim=len(interface.action_names) + 1)
        make = import_named(str(config.module), "network.module")
        with blamed_on_module(config):
            with refusing("it cannot be called with (shape, actions, **options)"):
                module = make(interface.layout.shape, len(interface.action_names), **config.options)
            check_shapes(module, interface, needs_values=True)
            if not any(parameter.requires_grad for parameter in module.parameters()):
                raise RallyError("it has no parameters to train")
        self.heads = Heads(module)

    def forward(self, observations: Tensor) -> Tensor:
        if self.heads.state_size:
            raise RallyError(ONLY_PREDICT)
        return torch.cat(self.heads(observations), dim=1)


class Columns(nn.Module):
    """Picks the logits or the value out of the features of `Outputs`."""

    def __init__(self, columns: slice) -> None:
        super().__init__()
        self.columns = columns

    def forward(self, outputs: Tensor) -> Tensor:
        return outputs[:, self.columns]


class ModulePolicy(Policy):
    """SB3's saved models name the variant by the keyword `table`, so that name stays."""

    features_extractor: Outputs
    _last_export: OnnxNetwork | None = None

    def __init__(
        self, *args: Any, config: NetworkConfig, table: Variant, actions: str = NUMBERED, **kwargs: Any
    ) -> None:
        self.interface = Interface(table, actions)
        parts = {"config": config, "interface": self.interface}
        extractor = {"features_extractor_class": Outputs, "features_extractor_kwargs": parts}
        super().__init__(*args, config=config, **{**kwargs, **extractor, "ortho_init": False})
        self.action_net, self.value_net = Columns(slice(-1)), Columns(slice(-1, None))  # type: ignore[assignment]
        self.optimizer = self.optimizer_class(self.parameters(), lr=0)  # type: ignore[call-arg]

    def heads(self, observations: Tensor) -> tuple[Tensor, Tensor]:
        if self.state_size:
            raise RallyError(ONLY_PREDICT)
        return self._checked(*self.features_extractor.heads(observations))

    @property
    def state_size(self) -> int:
        return self.features_extractor.heads.state_size

    def step(self, observations: Tensor, states: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        logits, values, states = self.features_extractor.heads(observations, states)
        return *self._checked(logits, values), states

    def unroll(self, observations: Tensor, states: Tensor, widths: list[int]) -> tuple[Tensor, Tensor]:
        steps = []
        for rows in observations.split(widths):
            *outputs, states = self.step(rows, states[: len(rows)])
            steps.append(outputs)
        logits, values = map(torch.cat, zip(*steps, strict=True))
        return logits, values

    def _checked(self, logits: Tensor, values: Tensor) -> tuple[Tensor, Tensor]:
        """The kernels trust these shapes."""
        if (logits.shape[1], values.shape[1]) != (actions := len(self.interface.action_names), 1):
            found = f"{logits.shape[1]} logits for {actions} actions"
            raise RallyError(
                f"the module returned {found}, and {values.shape[1]} values for each observation"
            )
        return logits.contiguous(), values[:, 0].contiguous()

    @contextlib.contextmanager
    def precision(self) -> Iterator[None]:
        with super().precision(), Float32WhereNeeded() if self.uses_bfloat16 else contextlib.nullcontext():
            yield

    def frozen(self) -> AnyNetwork:
        with blamed_on_module(self.config):
            self._last_export = export(self.features_extractor.heads, self.interface, self._last_export)
        return self._last_export

    def take_weights(self, network: AnyNetwork) -> None:
        from rally_agents.bots.networks.onnx_graph import weights_in

        heads, complaint = (
            self.features_extractor.heads,
            f"start_from: is not a network of {self.config.module}",
        )
        if not isinstance(network := bare(network), OnnxNetwork):
            raise RallyError(f"{complaint}, but of our own MLP")
        try:
            heads.load_state_dict(
                {name: torch.tensor(each) for name, each in weights_in(network).items()}, strict=False
            )
            check_agreement(network, heads, self.interface)
        except (RuntimeError, RallyError):
            raise RallyError(
                f"{complaint} with these options: its weights have other names or shapes"
            ) from None


@contextlib.contextmanager
def blamed_on_module(config: NetworkConfig) -> Iterator[None]:
    """Put the module's name in front of any RallyError."""
    try:
        yield
    except RallyError as error:
        raise RallyError(f"network.module: {config.module}: {error}") from error
