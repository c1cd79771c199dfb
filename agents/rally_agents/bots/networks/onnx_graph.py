"""Building ONNX models. This needs the `onnx` package, which playing one does not."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from onnx import (
    ModelProto,
    NodeProto,
    TensorProto,
    ValueInfoProto,
    helper,
    load_model_from_string,
    numpy_helper,
)

from rally_agents.bots.networks.layers import Cell
from rally_agents.bots.networks.mlp import Network
from rally_agents.bots.networks.onnx_network import OnnxNetwork
from rally_env import Variant

OPSET, PRODUCER = 17, "rally-env"
NEW_STATE = "new_state"
"""The state after this move. The output `next_state` is that only if the move left a choice."""
_GATE_ORDER = {"gru": [1, 0, 2], "lstm": [0, 3, 1, 2]}  # of torch's gates, as ONNX lists them
_OPERATORS = {"relu": "Relu", "tanh": "Tanh", "leakyrelu": "LeakyRelu", "elu": "Elu"}
_TEMPERATURE = "choice.temperature"
_node, _port = helper.make_node, helper.make_tensor_value_info


def model_of(network: Network | OnnxNetwork, variant: Variant) -> ModelProto:
    """The network as an ONNX model, with the inputs and outputs that `add_choice` gives."""
    if isinstance(network, OnnxNetwork):
        return load_model_from_string(network.model)
    nodes, features = [_node("Flatten", ["observation"], ["features"])], "features"

    def dense(name: str, output: str) -> NodeProto:
        return _node("Gemm", [features, f"{name}.weight", f"{name}.bias"], [output], transB=1)

    for index in range(len(network.hidden)):
        nodes.append(dense(f"hidden.{index}", sums := f"sums.{index}"))
        nodes += _activation(network, sums, features := f"features.{index}")
    weights = network.tensors()
    if network.cell:
        nodes += _cell_nodes(network.cell, features, features := "memory.features")
        weights = {name: each for name, each in weights.items() if not name.startswith("memory.")}
        weights |= _cell_weights(network.cell)
    nodes += [dense("policy", "logits"), *([dense("value", "value")] if network.value else [])]
    inputs = [_port("observation", TensorProto.FLOAT, ["batch", *variant.layout.shape])]
    inputs += [state_port("state", network.state_size)] if network.cell else []
    constants = [numpy_helper.from_array(tensor, name) for name, tensor in weights.items()]
    graph = helper.make_graph(nodes, "rally", inputs, [], constants)
    model = helper.make_model_gen_version(graph, opset_imports=[helper.make_opsetid("", OPSET)])
    return add_choice(model, network.actions, network.has_value)


def add_choice(model: ModelProto, actions: int, has_value: bool) -> ModelProto:
    """Give a model that computes `logits`, and perhaps `value`, a mask and the choice of a legal action.

    One with a second input, `state`, must also compute NEW_STATE.
    """
    graph, model.producer_name = model.graph, PRODUCER
    for port in graph.input:
        port.type.tensor_type.shape.dim[0].dim_param = "batch"
    states = [port.type.tensor_type.shape.dim[1].dim_value for port in graph.input[1:]]
    graph.ClearField("value_info")  # the shapes of inner values, in which torch has another name for "batch"
    graph.input.append(_port("action_mask", TensorProto.INT8, ["batch", actions]))
    for name, number in ((_TEMPERATURE, 1), ("choice.never", -1e30)):
        graph.initializer.append(numpy_helper.from_array(np.array(number, np.float32), name))
    graph.node.extend(
        [
            _node("Div", ["logits", _TEMPERATURE], ["choice.scaled"]),
            _node("Cast", ["action_mask"], ["choice.is_legal"], to=TensorProto.BOOL),
            _node("Where", ["choice.is_legal", "choice.scaled", "choice.never"], ["choice.masked"]),
            _node("ArgMax", ["choice.masked"], ["action"], axis=1, keepdims=0),
            _node("Softmax", ["choice.masked"], ["probabilities"], axis=1),
        ]
    )
    graph.ClearField("output")
    graph.output.append(_port("action", TensorProto.INT64, ["batch"]))
    sizes = {"probabilities": actions, "value": int(has_value), "next_state": sum(states), "logits": actions}
    for name, size in sizes.items():
        graph.output.extend([_port(name, TensorProto.FLOAT, ["batch", size])] if size else [])
    graph.node.extend(_state_unless_forced() if states else [])
    return model


def state_port(name: str, size: int) -> ValueInfoProto:
    return _port(name, TensorProto.FLOAT, ["batch", size])


def for_front_ends(model: ModelProto, temperature: float) -> ModelProto:
    """Remove the `logits` output and the metadata that make a model a bot file, and set its temperature.

    Above 0, its `action` is drawn from its `probabilities`.
    """
    model.graph.output.pop()
    model.ClearField("metadata_props")
    constant = next(tensor for tensor in model.graph.initializer if tensor.name == _TEMPERATURE)
    constant.CopyFrom(numpy_helper.from_array(np.array(temperature or 1, np.float32), _TEMPERATURE))
    if temperature:
        model.graph.node.remove(next(node for node in model.graph.node if "action" in node.output))
        model.graph.node.extend(
            [
                _node("Multinomial", ["choice.masked"], ["choice.drawn"], dtype=TensorProto.INT64),
                _node("Constant", [], ["choice.column"], value_ints=[1]),
                _node("Squeeze", ["choice.drawn", "choice.column"], ["action"]),
            ]
        )
    return model


def with_metadata(network: OnnxNetwork, metadata: Mapping[str, str]) -> bytes:
    helper.set_model_props(model := load_model_from_string(network.model), dict(metadata))
    return model.SerializeToString()


def with_weights(network: OnnxNetwork, weights: Mapping[str, Any]) -> ModelProto:
    """The network's model, with these torch tensors in place of its weights of the same names."""
    model = load_model_from_string(network.model)
    for stored in model.graph.initializer:
        if stored.name in weights:
            stored.CopyFrom(numpy_helper.from_array(weights[stored.name].numpy(force=True), stored.name))
    return model


def weights_in(network: OnnxNetwork) -> dict[str, np.ndarray]:
    """The network's weights by name. An exporter may store equal ones once, and copy them by Identity."""
    graph = load_model_from_string(network.model).graph
    weights = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
    copies = (node for node in graph.node if node.op_type == "Identity" and node.input[0] in weights)
    return weights | {node.output[0]: weights[node.input[0]] for node in copies}


def _state_unless_forced() -> list[NodeProto]:
    return [
        _node("Constant", [], ["choice.one"], value_ints=[1]),
        _node("Cast", ["choice.is_legal"], ["choice.ones"], to=TensorProto.INT64),
        _node("ReduceSum", ["choice.ones", "choice.one"], ["choice.count"]),
        _node("Greater", ["choice.count", "choice.one"], ["choice.is_open"]),
        _node("Where", ["choice.is_open", NEW_STATE, "state"], ["next_state"]),
    ]


def _cell_nodes(cell: Cell, features: str, output: str) -> list[NodeProto]:
    """ONNX's cells take sequences, so the input and each part of the state get an axis of length 1."""
    parts = ["h"] if cell.kind == "gru" else ["h", "c"]
    old, new = ([f"memory.{age}_{part}" for part in parts] for age in ("old", "new"))
    options: dict[str, Any] = {"linear_before_reset": 1} if cell.kind == "gru" else {}
    inputs = ["memory.inputs", "memory.W", "memory.R", "memory.B", "", *old]
    return [
        _node("Constant", [], ["memory.axis"], value_ints=[0]),
        _node("Constant", [], ["memory.widths"], value_ints=[cell.width] * len(parts)),
        _node("Unsqueeze", [features, "memory.axis"], ["memory.inputs"]),
        _node("Unsqueeze", ["state", "memory.axis"], ["memory.old"]),
        _node("Split", ["memory.old", "memory.widths"], old, axis=2),
        _node(cell.kind.upper(), inputs, ["", *new], hidden_size=cell.width, **options),
        _node("Concat", new, ["memory.new"], axis=2),
        _node("Squeeze", ["memory.new", "memory.axis"], [NEW_STATE]),
        _node("Squeeze", [new[0], "memory.axis"], ["memory.output"]),
        _node("Add", [features, "memory.output"], [output]),
    ]


def _cell_weights(cell: Cell) -> dict[str, np.ndarray]:
    order = _GATE_ORDER[cell.kind]
    rows = np.arange(len(order) * cell.width).reshape(len(order), -1)[order].ravel()
    biases = np.concatenate([cell.from_input.bias[rows], cell.from_state.bias[rows]])
    weights = {"W": cell.from_input.weight[rows], "R": cell.from_state.weight[rows], "B": biases}
    return {f"memory.{name}": tensor[None] for name, tensor in weights.items()}


def _activation(network: Network, sums: str, output: str) -> list[NodeProto]:
    if network.activation == "silu":
        return [_node("Sigmoid", [sums], [f"{sums}.gate"]), _node("Mul", [sums, f"{sums}.gate"], [output])]
    return [_node(_OPERATORS[network.activation], [sums], [output])]
