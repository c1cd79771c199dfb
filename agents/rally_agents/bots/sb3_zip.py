"""The policy in a .zip that Stable-Baselines3 saved. Nothing in it is unpickled but tensors."""

import io
import json
import pickle
import zipfile
import zlib
from pathlib import Path
from typing import Any

import numpy as np

from rally_agents.bots.base import BotError
from rally_agents.bots.botfile import MAX_BYTES, read_layer
from rally_agents.bots.network import ACTIVATIONS, Activation, Layer, Network
from rally_env.extras import require_extra

MAX_DATA_BYTES = 64 * 2**20
_STOCK_POLICIES = ("stable_baselines3.common.policies", "sb3_contrib.common.maskable.policies")
_STOCK_WEIGHTS = (
    "mlp_extractor.policy_net.",
    "mlp_extractor.value_net.",
    "action_net.",
    "value_net.",
    "log_std",
)


def read_sb3_zip(path: Path) -> tuple[Network, bool]:
    """The policy network, and whether its outputs are a continuous action and not logits."""
    require_extra("train", "torch")
    try:
        with zipfile.ZipFile(path) as archive:
            data, weights = (
                json.loads(_member(archive, "data", MAX_DATA_BYTES)),
                _member(archive, "policy.pth", MAX_BYTES),
            )
        activation, tensors = _activation(data), _tensors(weights)
        return _network(tensors, activation), "log_std" in tensors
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
    ) as error:
        raise BotError(f"{path} is damaged, or is not an SB3 model: {error}") from None


def _member(archive: zipfile.ZipFile, name: str, limit: int) -> bytes:
    if name not in archive.namelist():
        raise BotError(f"not an SB3 model: it holds no {name}")
    if archive.getinfo(name).file_size > limit:
        raise BotError(f"its {name} is larger than the limit of {limit // 2**20} MB")
    return archive.read(name)


def _activation(data: dict[str, Any]) -> Activation:
    """From the readable copies that SB3 writes beside its pickles."""
    options, policy = data.get("policy_kwargs", {}), data.get("policy_class", {}).get("__module__")
    if policy not in _STOCK_POLICIES:
        raise BotError(f"its architecture can't be told: the policy is from {policy}, not a stock MlpPolicy")
    if "FlattenExtractor" not in options.get("features_extractor_class", "FlattenExtractor") or data.get(
        "use_sde"
    ):
        raise BotError("its architecture can't be told: it has its own features extractor, or uses SDE")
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
