"""The bot file: one safetensors or ONNX file that says what it is for. docs/formats.md describes it."""

import json
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple, Self

import numpy as np
import safetensors
import safetensors.numpy
from pydantic import Field

from rally_agents.bots.errors import BotError
from rally_agents.bots.networks.interface import Interface, first_difference
from rally_agents.bots.networks.layers import GATES, Cell, Layer, Memory
from rally_agents.bots.networks.migrations import FORMAT
from rally_agents.bots.networks.mlp import Activation, Network
from rally_agents.bots.networks.onnx_network import OnnxNetwork
from rally_agents.bots.networks.scope import Scope
from rally_agents.zoo.engine import described_variant
from rally_agents.zoo.spaces import Spaces
from rally_env import RallyError
from rally_env.core.registry import find_engine
from rally_env.support.files import parse_json, write_atomically
from rally_env.support.schema import Model, Real, Whole

AnyNetwork = Network | OnnxNetwork
MAX_BYTES = 256 * 2**20
SUFFIXES = ".safetensors", ".onnx"
RUN_BOT, RUN_ONNX_BOT = (f"bot{suffix}" for suffix in SUFFIXES)
"""The names of the bot file in a run's folder."""


class Architecture(Model):
    hidden: list[Whole]
    activation: Activation
    memory: Memory | None = None

    @classmethod
    def of(cls, network: Network) -> Self:
        hidden = [len(layer.bias) for layer in network.hidden]
        return cls(hidden=hidden, activation=network.activation, memory=network.cell and network.cell.kind)


class Contents(Model):
    """The metadata that are stored as JSON."""

    rules: dict[str, Any]
    layout: list[tuple[str, Whole]]
    actions: list[str]
    architecture: Architecture | None = None
    value: Literal["reward", "other"]
    win_chance_under: list[Scope]
    temperature: Annotated[Real, Field(ge=0)] = 0.0
    spaces: Spaces | None = None


class BotFile(NamedTuple):
    network: AnyNetwork
    interface: Interface
    value_is_reward: bool
    """Whether the value head predicts the game's own reward, with no discount and no shaping."""
    temperature: float = 0.0
    """Above 0, the bot samples its moves, as one that bluffs must."""
    scopes: Sequence[Scope] = ()
    """The rules under which it gives a win chance."""


def write_bot_file(path: Path, file: BotFile) -> None:
    network, interface, value_is_reward, temperature, scopes = file
    contents: dict[str, Any] = {
        "rules": interface.variant.rules,
        "layout": interface.layout.description,
        "actions": interface.action_names,
        "value": "reward" if value_is_reward else "other",
        "win_chance_under": [scope.model_dump(mode="json") for scope in scopes],
    }
    if temperature:
        contents["temperature"] = temperature
    if spaces := interface.variant.engine.described(interface.variant):
        contents["spaces"] = spaces
    if isinstance(network, Network):
        contents["architecture"] = Architecture.of(network).model_dump(exclude_none=True)
    metadata = {key: json.dumps(value) for key, value in contents.items()}
    metadata |= {"format_version": str(FORMAT.version), "game": interface.variant.engine.id}
    metadata |= {"observation": interface.variant.observation, "action_kind": interface.actions}
    if isinstance(network, Network):
        write_atomically(path, safetensors.numpy.save(network.tensors(), metadata))
    else:
        from rally_agents.bots.networks.onnx_graph import with_metadata

        write_atomically(path, with_metadata(network, metadata))


def suffix_for(network: AnyNetwork) -> str:
    return SUFFIXES[isinstance(network, OnnxNetwork)]


def read_bot_file(path: Path) -> BotFile:
    try:
        return _read(path)
    except (safetensors.SafetensorError, TypeError) as error:
        raise BotError(f"{path} is damaged, or is not a bot file: {error}") from None
    except (RallyError, OSError) as error:
        raise BotError(f"{path}: {error}") from None


def _read(path: Path) -> BotFile:
    if path.stat().st_size > MAX_BYTES:
        raise BotError(f"a bot file may be at most {MAX_BYTES // 2**20} MB")
    network: AnyNetwork
    if path.suffix.lower() == ".onnx":
        network = OnnxNetwork(path.read_bytes())
        contents, interface = _described_by(path, network.metadata)
        if (network.inputs, network.actions) != (interface.layout.size, len(interface.action_names)):
            raise BotError("its inputs are not the size that its metadata say")
    else:
        with safetensors.safe_open(path, "numpy") as file:
            contents, interface = _described_by(path, file.metadata() or {})
            tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118 (not a dict)
        if contents.architecture is None:
            raise BotError("architecture: is required")
        network = network_from(tensors, contents.architecture, interface)
    return BotFile(
        network, interface, contents.value == "reward", contents.temperature, contents.win_chance_under
    )


def _described_by(path: Path, metadata: dict[str, str]) -> tuple[Contents, Interface]:
    if "game" not in metadata:
        raise BotError("not a bot file: its metadata name no game")
    today = FORMAT.upgraded({**metadata, "path": path})
    contents = Contents.read({key: parse_json(today[key]) for key in Contents.model_fields if key in today})
    if contents.spaces:
        variant = described_variant(today["game"], contents.rules, contents.spaces)
    else:
        variant = find_engine(today["game"]).variant(contents.rules, today.get("observation", "missing"))
    interface = Interface.checked(variant, today.get("action_kind"))
    if difference := first_difference(contents.layout, contents.actions, interface):
        raise BotError(difference)
    return contents, interface


def network_from(tensors: dict[str, np.ndarray], architecture: Architecture, interface: Interface) -> Network:
    widths = [interface.layout.size, *architecture.hidden]
    hidden = [read_layer(tensors, f"hidden.{index}", *sizes) for index, sizes in enumerate(pairwise(widths))]
    policy = read_layer(tensors, "policy", widths[-1], len(interface.action_names))
    value = read_layer(tensors, "value", widths[-1], 1) if "value.weight" in tensors else None
    cell = architecture.memory and _read_cell(tensors, architecture.memory, widths[-1])
    return Network(hidden, architecture.activation, policy, value, cell)


def _read_cell(tensors: dict[str, np.ndarray], kind: Memory, width: int) -> Cell:
    names = "memory.input", "memory.state"
    return Cell(kind, *(read_layer(tensors, name, width, GATES[kind] * width) for name in names))


def read_layer(tensors: dict[str, np.ndarray], name: str, inputs: int, outputs: int) -> Layer:
    for part, shape in (("weight", (outputs, inputs)), ("bias", (outputs,))):
        tensor = tensors.get(f"{name}.{part}")
        if tensor is None or tensor.shape != shape:
            found = "is missing" if tensor is None else f"has shape {tensor.shape}"
            raise BotError(f"{name}.{part} {found}; the architecture needs shape {shape}")
        if not np.isfinite(tensor).all():
            raise BotError(f"{name}.{part} holds NaN or infinite numbers")
    return Layer(tensors[f"{name}.weight"].astype(np.float32), tensors[f"{name}.bias"].astype(np.float32))
