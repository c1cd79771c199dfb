"""A network as an ONNX model, with what a caller needs to feed it."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
from google.protobuf.message import DecodeError
from onnx import ModelProto, TensorProto, checker, helper, load_model, numpy_helper

from rally_agents.bots.base import BotError
from rally_agents.bots.botfile import named_tensors
from rally_agents.bots.loading import bot_for, name_of
from rally_agents.bots.network import Network
from rally_agents.bots.neural import NeuralBot
from rally_env import RallyError, Variant
from rally_env.files import check_writable, has_keys, write_atomically

OPSET, PRODUCER = 17, "rally-env"
_OPERATORS = {"relu": "Relu", "tanh": "Tanh", "leakyrelu": "LeakyRelu", "elu": "Elu"}


def export_onnx(bot: Any, table: Variant, path: str | Path) -> Path:
    """Write the model, and beside it a JSON file, whose path is returned."""
    player, path = bot_for(table, bot), Path(path)
    if not isinstance(player, NeuralBot):
        raise BotError(
            f"{name_of(bot)} is not a network with numbered actions, so there is nothing to export"
        )
    if path.suffix.lower() != ".onnx":
        raise RallyError(f"{path}: the model's name should end in .onnx")
    check_writable(path)
    legend = path.with_suffix(".json")
    check_writable(legend, is_ours=lambda file: has_keys(file, "game", "rules", "actions", "observation"))
    write_atomically(path, _model(player.network_for(table), player.temperature or 1).SerializeToString())
    write_atomically(legend, json.dumps(_legend(table), indent=2) + "\n")
    return legend


def is_exported(path: Path) -> bool:
    """Whether `export_onnx` wrote this model."""
    try:
        return load_model(path, load_external_data=False).producer_name == PRODUCER
    except DecodeError:
        return False


def _model(network: Network, temperature: float) -> ModelProto:
    node, features, nodes = helper.make_node, "observation", []

    def dense(name: str, output: str, scale: float = 1.0) -> Any:
        return node(
            "Gemm", [features, f"{name}.weight", f"{name}.bias"], [output], transB=1, alpha=scale, beta=scale
        )

    for index in range(len(network.hidden)):
        nodes += [
            dense(f"hidden.{index}", f"sums.{index}"),
            *_activation(network, f"sums.{index}", f"features.{index}"),
        ]
        features = f"features.{index}"
    nodes += [
        dense("policy", "all_logits", 1 / temperature),
        node("Cast", ["action_mask"], ["is_legal"], to=TensorProto.BOOL),
        node("Where", ["is_legal", "all_logits", "never"], ["logits"]),
        node("ArgMax", ["logits"], ["action"], axis=1, keepdims=0),
        node("Softmax", ["logits"], ["probabilities"], axis=1),
        *([dense("value", "value")] if network.value else []),
    ]
    port, actions = helper.make_tensor_value_info, len(network.policy.bias)
    inputs = [
        port("observation", TensorProto.FLOAT, ["batch", network.inputs]),
        port("action_mask", TensorProto.INT8, ["batch", actions]),
    ]
    outputs = [
        port("action", TensorProto.INT64, ["batch"]),
        port("probabilities", TensorProto.FLOAT, ["batch", actions]),
    ]
    outputs += [port("value", TensorProto.FLOAT, ["batch", 1])] if network.value else []
    constants = {**named_tensors(network), "never": np.array(-1e30, np.float32)}
    graph = helper.make_graph(
        nodes, "rally", inputs, outputs, [numpy_helper.from_array(t, n) for n, t in constants.items()]
    )
    model = helper.make_model_gen_version(
        graph, opset_imports=[helper.make_opsetid("", OPSET)], producer_name=PRODUCER
    )
    checker.check_model(model, full_check=True)
    return model


def _activation(network: Network, sums: str, output: str) -> list[Any]:
    if network.activation == "silu":
        return [
            helper.make_node("Sigmoid", [sums], [f"{sums}.gate"]),
            helper.make_node("Mul", [sums, f"{sums}.gate"], [output]),
        ]
    return [helper.make_node(_OPERATORS[network.activation], [sums], [output])]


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
    }
