"""A network as an ONNX model, with what a caller needs to feed it."""

import contextlib
import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

from google.protobuf.message import DecodeError
from onnx import checker, load_model

from rally_agents.bots.errors import BotError
from rally_agents.bots.loading import load_player
from rally_agents.bots.naming import name_of
from rally_agents.bots.networks.interface import Interface
from rally_agents.bots.networks.neural import NeuralBot
from rally_agents.bots.networks.onnx_graph import PRODUCER, for_front_ends, model_of
from rally_env import RallyError, Variant
from rally_env.support.file_kinds import Kind
from rally_env.support.files import check_writable, has_keys, write_together
from rally_env.support.outputs import check_outputs, sparing_inputs


@sparing_inputs()
def export_onnx(bot: Any, table: Variant, path: str | Path) -> Path:
    """Write a network as an ONNX model, and beside it a JSON file that explains its inputs and outputs.

    Args:
        bot: A network's bot, or whatever `load_bot` takes.
        table: The rules that it is to play under.
        path: Its name ends in .onnx.

    Returns:
        The JSON file's path.

    Raises:
        RallyError: The bot is no network, or a file cannot be written or is a bot file.
    """
    player, path = load_player(bot, table).bot, Path(path)
    if not isinstance(player, NeuralBot):
        raise BotError(
            f"{name_of(bot)} is not a network with discrete actions, so there is nothing to export"
        )
    if path.suffix.lower() != ".onnx":
        raise RallyError(f"{path}: the model's name should end in .onnx")
    check_outputs(path, kind=Kind.NETWORK)
    check_outputs(legend := path.with_suffix(".json"))
    if "format_version" in _header(path)[1]:
        raise RallyError(f"{path} is a bot file, which an export cannot stand in for: write elsewhere")
    check_writable(legend, is_ours=lambda file: has_keys(file, "game", "rules", "actions", "observation"))
    network, interface = player.network, player.interface.at(table)
    checker.check_model(model := for_front_ends(model_of(network, interface.variant), player.temperature))
    explained = _legend(interface) | ({"state_size": network.state_size} if network.state_size else {})
    write_together({legend: json.dumps(explained, indent=2) + "\n", path: model.SerializeToString()})
    return legend


def is_exported(path: Path) -> bool:
    """Whether `export_onnx` wrote this model."""
    return _header(path) == (PRODUCER, [])


def _header(path: Path) -> tuple[str | None, list[str]]:
    """Return the producer of the model in a file, if it holds one, and the keys of its metadata."""
    with contextlib.suppress(DecodeError):
        if path.is_file():
            model = load_model(path, load_external_data=False)
            return model.producer_name, [entry.key for entry in model.metadata_props]
    return None, []


def _legend(interface: Interface) -> dict[str, Any]:
    variant, features, start = interface.variant, [], 0
    for name, feature in variant.layout:
        features.append({**asdict(feature), "name": name, "start": start})
        start += feature.size
    return {
        "game": variant.engine.id,
        "rules": variant.rules,
        "actions": interface.action_names,
        "action_kind": interface.actions,
        "observation": features,
        "observation_kind": variant.observation,
        "observation_shape": variant.layout.shape,
    }
