"""A user's own torch module as the policy."""

import contextlib
from collections.abc import Iterator
from typing import Any

import torch
from gymnasium import spaces
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from torch import Tensor, nn

from rally_agents.bots.networks.botfile import AnyNetwork
from rally_agents.bots.networks.interface import Interface
from rally_agents.bots.networks.onnx_network import OnnxNetwork
from rally_agents.config import NetworkConfig
from rally_agents.imports import import_named
from rally_agents.training.networks.exporting import check_agreement, export
from rally_agents.training.networks.heads import Heads, check_shapes, refusing
from rally_agents.training.networks.policy import ONLY_PREDICT, Policy, Prediction, Rows
from rally_agents.training.networks.precision import Float32WhereNeeded
from rally_env import RallyError
from rally_env.core.payoffs import reward_scale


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
    features_extractor: Outputs
    _last_export: OnnxNetwork | None = None

    def __init__(self, *args: Any, config: NetworkConfig, interface: Interface, **kwargs: Any) -> None:
        parts = {"config": config, "interface": interface}
        kwargs |= {
            "features_extractor_class": Outputs,
            "features_extractor_kwargs": parts,
            "ortho_init": False,
        }
        super().__init__(*args, config=config, interface=interface, **kwargs)
        self.action_net, self.value_net = Columns(slice(-1)), Columns(slice(-1, None))  # type: ignore[assignment]
        self.optimizer = self.optimizer_class(self.parameters(), lr=0, **self.optimizer_kwargs)  # type: ignore[call-arg]

    @property
    def state_size(self) -> int:
        return self.features_extractor.heads.state_size

    def heads(
        self, observations: Rows, states: Rows | None = None, widths: list[int] | None = None
    ) -> Prediction:
        module, seen = self.features_extractor.heads, self.tensor(observations)
        if states is None:
            return Prediction(*self._checked(*module(seen)))
        steps, latest = [], self.tensor(states)
        for rows in seen.split(widths or [len(seen)]):
            logits, values, latest = module(rows, latest[: len(rows)])
            steps.append(self._checked(logits, values))
        logits, values = map(torch.cat, zip(*steps, strict=True))
        return Prediction(logits, values, latest)

    def _checked(self, logits: Tensor, values: Tensor) -> tuple[Tensor, Tensor]:
        """The kernels trust these shapes."""
        if (logits.shape[1], values.shape[1]) != (actions := len(self.interface.action_names), 1):
            found = f"{logits.shape[1]} logits for {actions} actions"
            raise RallyError(
                f"the module returned {found}, and {values.shape[1]} values for each observation"
            )
        return logits, values[:, 0]

    @contextlib.contextmanager
    def precision(self) -> Iterator[None]:
        with super().precision(), Float32WhereNeeded() if self.uses_bfloat16 else contextlib.nullcontext():
            yield

    def frozen(self) -> AnyNetwork:
        with blamed_on_module(self.config):
            self._last_export = export(self._as_bot(), self.interface, self._last_export)
        return self._last_export

    def _as_bot(self) -> Heads:
        """The same module, with its values as the game's own rewards."""
        return Heads(self.features_extractor.heads.module, reward_scale(self.interface.variant))

    def take_weights(self, network: AnyNetwork) -> None:
        from rally_agents.bots.networks.onnx_graph import weights_in

        heads, complaint = self._as_bot(), f"start_from: is not a network of {self.config.module}"
        if not isinstance(network, OnnxNetwork):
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
