"""A network as an ONNX model, with what a caller needs to feed it."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

from google.protobuf.message import DecodeError
from onnx import checker, load_model

from rally_agents.bots.base import BotError
from rally_agents.bots.loading import load_player
from rally_agents.bots.naming import name_of
from rally_agents.bots.networks.neural import NeuralBot
from rally_agents.bots.networks.onnx_graph import PRODUCER, for_front_ends, model_of
from rally_env import RallyError, Variant
from rally_env.support.files import check_writable, has_keys, write_atomically


def export_onnx(bot: Any, table: Variant, path: str | Path) -> Path:
    """Write a network as an ONNX model, and beside it a JSON file that explains its inputs and outputs.

    Args:
        bot: A network's bot, or whatever `load_bot` takes.
        table: The rules that it is to play under.
        path: Its name ends in .onnx.

    Returns:
        The JSON file's path.

    Raises:
        RallyError: The bot is no network, or a file cannot be written.
    """
    player, path = load_player(bot, table).bot, Path(path)
    if not isinstance(player, NeuralBot):
        raise BotError(
            f"{name_of(bot)} is not a network with numbered actions, so there is nothing to export"
        )
    if path.suffix.lower() != ".onnx":
        raise RallyError(f"{path}: the model's name should end in .onnx")
    check_writable(path)
    legend = path.with_suffix(".json")
    check_writable(legend, is_ours=lambda file: has_keys(file, "game", "rules", "actions", "observation"))
    table = table.observing(player.observation)
    model = for_front_ends(model_of(player.network_for(table), table), player.temperature or 1)
    checker.check_model(model)
    write_atomically(path, model.SerializeToString())
    write_atomically(legend, json.dumps(_legend(table), indent=2) + "\n")
    return legend


def is_exported(path: Path) -> bool:
    """Whether `export_onnx` wrote this model."""
    try:
        model = load_model(path, load_external_data=False)
        return model.producer_name == PRODUCER and not model.metadata_props  # those make it a bot file
    except DecodeError:
        return False


def _legend(table: Variant) -> dict[str, Any]:
    features, start = [], 0
    for name, feature in table.layout:
        features.append({**asdict(feature), "name": name, "start": start})
        start += feature.size
    return {
        "game": table.engine.id,
        "rules": table.rules,
        "actions": table.action_names,
        "observation": features,
        "observation_kind": table.observation,
        "observation_shape": table.layout.shape,
    }
