"""The policy in a .zip that Stable-Baselines3 saved. Nothing in it is unpickled but tensors."""

import contextlib
import io
import json
import pickle
import zipfile
import zlib
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from rally_agents.bots.errors import BotError
from rally_agents.bots.networks.botfile import MAX_BYTES, read_layer
from rally_agents.bots.networks.interface import Interface
from rally_agents.bots.networks.mlp import ACTIVATIONS, Activation, Layer, Network
from rally_agents.bots.networks.neural import NeuralBot
from rally_agents.bots.networks.sb3_spaces import TrainedSpaces
from rally_env import Variant
from rally_env.support.extras import require_extra

MAX_DATA_BYTES = 64 * 2**20
_STOCK_POLICIES = ("stable_baselines3.common.policies", "sb3_contrib.common.maskable.policies")
REPACK = "use the .zip that SB3 saved, or zip the files and not their folder"
_ALGORITHMS = {
    "dqn": "DQN",
    "qrdqn": "QR-DQN",
    "sac": "SAC",
    "td3": "TD3 or DDPG",
    "tqc": "TQC",
    "crossq": "CrossQ",
    "ars": "ARS",
    "recurrent": "RecurrentPPO",
}
_STOCK_WEIGHTS = (
    "mlp_extractor.policy_net.",
    "mlp_extractor.value_net.",
    "action_net.",
    "value_net.",
    "log_std",
)


class SB3Model(NamedTuple):
    network: Network
    is_continuous: bool
    """Whether the network's outputs are a continuous action, and not logits."""
    spaces: TrainedSpaces


class SB3Bot(NeuralBot):
    """A model from an SB3 .zip. It names no game, and plays wherever the spaces match those of its
    training."""

    def __init__(self, model: SB3Model, variants: Sequence[Variant]) -> None:
        """Its kinds are those under which the first of the `variants` that fits it does so."""
        fitting = (each for variant in variants if (each := _interface(model, variant)))
        super().__init__(model.network, next(fitting, Interface(variants[0])))
        self._model, self.game = model, None
        self._checked: Variant | None = None

    def check(self, variant: Variant) -> None:
        if self._checked == variant:
            return
        if (interface := _interface(self._model, variant)) is None:
            sizes = self.network.inputs, self.network.actions
            needed = (
                variant.observing(self._model.spaces.check(variant)).layout.size,
                len(variant.action_names),
            )
            raise BotError(f"this network's inputs and outputs are {sizes}; these rules need {needed}")
        self.interface, self.observation, self.actions = (
            interface,
            interface.variant.observation,
            interface.actions,
        )
        self._checked = variant


def _interface(model: SB3Model, variant: Variant) -> Interface | None:
    """The kinds of observation and action that a model has learnt on, if these rules have them."""
    seen = variant.observing(model.spaces.check(variant))
    for interface in (Interface.checked(seen, None), Interface(seen)):
        if (model.network.inputs, model.network.actions) == (seen.layout.size, len(interface.action_names)):
            return interface
    return None


def is_zip(path: Path) -> bool:
    """Whether a file is a zip, by its name or its content: SB3's `save("mine.v2")` adds no .zip."""
    with contextlib.suppress(OSError), path.open("rb") as file:
        return path.suffix.lower() == ".zip" or file.read(4) == b"PK\x03\x04"
    return False


def read_sb3_zip(path: Path, variants: Iterable[Variant] = ()) -> SB3Model:
    """Read a model. It is refused if it saw one of the `variants` through a wrapper."""
    require_extra("train", "torch")
    try:
        with zipfile.ZipFile(path) as archive:
            data = json.loads(_member(archive, "data", MAX_DATA_BYTES))
            activation, spaces = _activation(data), TrainedSpaces.read(data)
            tensors = _tensors(_member(archive, "policy.pth", MAX_BYTES))
        spaces.check(*variants)
        return SB3Model(_network(tensors, activation), "log_std" in tensors, spaces)
    except BotError as error:
        raise BotError(f"{path}: {error}") from None
    except (
        zipfile.BadZipFile,
        zlib.error,
        EOFError,
        ValueError,
        AttributeError,
        RuntimeError,
        TypeError,
        KeyError,
    ) as error:
        raise BotError(f"{path} is damaged, or is not an SB3 model: {error}") from None


def _member(archive: zipfile.ZipFile, name: str, limit: int) -> bytes:
    if name not in (names := archive.namelist()):
        if inner := next((other for other in names if other.endswith("/policy.pth")), None):
            raise BotError(f"an SB3 model that was unpacked and packed again, as {inner}: {REPACK}")
        raise BotError(f"not an SB3 model: it holds no {name}, but {', '.join(names[:4]) or 'nothing'}")
    if archive.getinfo(name).file_size > limit:
        raise BotError(f"its {name} is larger than the limit of {limit // 2**20} MB")
    return archive.read(name)


def _activation(data: dict[str, Any]) -> Activation:
    """The activation, from the readable text that SB3 writes beside its pickles."""
    options, policy = data.get("policy_kwargs", {}), data.get("policy_class", {}).get("__module__")
    if policy not in _STOCK_POLICIES:
        package = str(policy).removesuffix(".policies").rpartition(".")[2]
        found = (
            f"it is a model of {_ALGORITHMS[package]}"
            if package in _ALGORITHMS
            else f"the policy is from {policy}"
        )
        raise BotError(
            f"its architecture can't be told: {found}, and only PPO's stock MlpPolicy is read. "
            "rally_agents.save_bot takes most models; or enter a module:Class bot that calls its predict"
        )
    if "FlattenExtractor" not in options.get("features_extractor_class", "FlattenExtractor") or data.get(
        "use_sde"
    ):
        raise BotError(
            "its architecture can't be told: it has its own features extractor, or uses SDE. "
            "rally_agents.save_bot makes a bot of such a model"
        )
    if ":serialized:" in options and len(options) <= 2:
        raise BotError("its architecture can't be told: its policy_kwargs have no readable form")
    named = options.get("activation_fn", "<class 'torch.nn.modules.activation.Tanh'>")
    for activation in ACTIVATIONS:
        if named.lower() == f"<class 'torch.nn.modules.activation.{activation}'>":
            return activation
    raise BotError(f"its activation is {named}; the known ones are {', '.join(ACTIVATIONS)}")


def _tensors(weights: bytes) -> dict[str, np.ndarray]:
    import torch

    try:
        state = torch.load(io.BytesIO(weights), map_location="cpu", weights_only=True)
    except pickle.UnpicklingError:
        raise BotError("its policy.pth holds something other than weights") from None
    return {name: tensor.float().numpy() for name, tensor in state.items()}


def _network(tensors: dict[str, np.ndarray], activation: Activation) -> Network:
    for name in tensors:
        if not name.startswith(_STOCK_WEIGHTS):
            raise BotError(f"its architecture can't be told: a stock MlpPolicy has no {name}")
    depth = sum(name.startswith(_STOCK_WEIGHTS[0]) and name.endswith(".weight") for name in tensors)
    layers: list[Layer] = []
    for name in [*(f"{_STOCK_WEIGHTS[0]}{2 * index}" for index in range(depth)), "action_net"]:
        outputs, inputs = tensors.get(f"{name}.weight", np.empty((0, 0))).shape
        layers.append(read_layer(tensors, name, len(layers[-1].bias) if layers else inputs, outputs))
    return Network(layers[:-1], activation, layers[-1])
