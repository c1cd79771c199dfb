"""The bot file: one safetensors file that says what it is for. docs/formats.md describes it."""

import json
from itertools import pairwise, zip_longest
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy

from rally_agents.bots.base import BotError
from rally_agents.bots.network import Activation, Layer, Network
from rally_env import RallyError, Variant, variant
from rally_env.files import parse_json, write_atomically
from rally_env.schema import Model, Whole

FORMAT_VERSION = 1
MAX_BYTES = 256 * 2**20
RUN_BOT = "bot.safetensors"
"""Its name in a run's folder."""


class Architecture(Model):
    hidden: list[Whole]
    activation: Activation


class Contents(Model):
    """The metadata that are stored as JSON."""

    rules: dict[str, Any]
    layout: list[tuple[str, Whole]]
    actions: list[str]
    architecture: Architecture


def write_bot_file(path: Path, network: Network, trained_for: Variant) -> None:
    hidden = [len(layer.bias) for layer in network.hidden]
    contents = {
        "rules": trained_for.rules,
        "layout": trained_for.layout.description,
        "actions": trained_for.action_names,
        "architecture": {"hidden": hidden, "activation": network.activation},
    }
    metadata = {key: json.dumps(value) for key, value in contents.items()}
    metadata |= {"format_version": str(FORMAT_VERSION), "game": trained_for.engine.id}
    write_atomically(path, safetensors.numpy.save(named_tensors(network), metadata))


def named_tensors(network: Network) -> dict[str, np.ndarray]:
    layers = {f"hidden.{index}": layer for index, layer in enumerate(network.hidden)}
    layers |= {"policy": network.policy} | ({"value": network.value} if network.value else {})
    return {
        f"{name}.{part}": np.ascontiguousarray(tensor, np.float32)
        for name, layer in layers.items()
        for part, tensor in layer._asdict().items()
    }


def read_bot_file(path: Path) -> tuple[Network, Variant]:
    """The network, and the rules that it was trained under."""
    try:
        return _read(path)
    except (safetensors.SafetensorError, TypeError) as error:
        raise BotError(f"{path} is damaged, or is not a bot file: {error}") from None
    except (RallyError, OSError) as error:
        raise BotError(f"{path}: {error}") from None


def first_difference(layout: list[tuple[str, int]], actions: list[str], table: Variant) -> str | None:
    """Why a network with these inputs and outputs cannot play at `table`; None if it can."""
    comparisons: list[tuple[str, list[Any], list[Any]]] = [
        ("observation layout", layout, table.layout.description),
        ("action list", actions, list(table.action_names)),
    ]
    for what, ours, theirs in comparisons:
        for our, their in zip_longest(ours, theirs, fillvalue="nothing"):
            if our != their:
                return f"its {what} has {our} where the game's has {their}"
    return None


def _read(path: Path) -> tuple[Network, Variant]:
    if path.stat().st_size > MAX_BYTES:
        raise BotError(f"a bot file may be at most {MAX_BYTES // 2**20} MB")
    with safetensors.safe_open(path, "numpy") as file:
        metadata = file.metadata() or {}
        if "format_version" not in metadata or "game" not in metadata:
            raise BotError("not a bot file: its metadata name no format version and game")
        if metadata["format_version"] != str(FORMAT_VERSION):
            raise BotError(
                f"format version {metadata['format_version']}; this release reads {FORMAT_VERSION}"
            )
        tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118 (not a dict)
    contents = Contents.read(
        {key: parse_json(metadata[key]) for key in Contents.model_fields if key in metadata}
    )
    trained_for = variant(metadata["game"], **contents.rules)
    if difference := first_difference(contents.layout, contents.actions, trained_for):
        raise BotError(difference)
    return network_from(tensors, contents.architecture, trained_for), trained_for


def network_from(tensors: dict[str, np.ndarray], architecture: Architecture, trained_for: Variant) -> Network:
    widths = [trained_for.layout.size, *architecture.hidden]
    hidden = [read_layer(tensors, f"hidden.{index}", *sizes) for index, sizes in enumerate(pairwise(widths))]
    policy = read_layer(tensors, "policy", widths[-1], len(trained_for.action_names))
    value = read_layer(tensors, "value", widths[-1], 1) if "value.weight" in tensors else None
    return Network(hidden, architecture.activation, policy, value)


def read_layer(tensors: dict[str, np.ndarray], name: str, inputs: int, outputs: int) -> Layer:
    for part, shape in (("weight", (outputs, inputs)), ("bias", (outputs,))):
        tensor = tensors.get(f"{name}.{part}")
        if tensor is None or tensor.shape != shape:
            found = "is missing" if tensor is None else f"has shape {tensor.shape}"
            raise BotError(f"{name}.{part} {found}; the architecture needs shape {shape}")
        if not np.isfinite(tensor).all():
            raise BotError(f"{name}.{part} holds NaN or infinite numbers")
    return Layer(tensors[f"{name}.weight"].astype(np.float32), tensors[f"{name}.bias"].astype(np.float32))
