"""Building ONNX models. This needs the `onnx` package, which playing one does not."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from onnx import ModelProto, NodeProto, TensorProto, helper, load_model_from_string, numpy_helper

from rally_agents.bots.networks.mlp import Network
from rally_agents.bots.networks.onnx_network import OnnxNetwork
from rally_env import Variant

OPSET, PRODUCER = 17, "rally-env"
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
    nodes += [dense("policy", "logits"), *([dense("value", "value")] if network.value else [])]
    inputs = [_port("observation", TensorProto.FLOAT, ["batch", *variant.layout.shape])]
    weights = [numpy_helper.from_array(tensor, name) for name, tensor in network.tensors().items()]
    graph = helper.make_graph(nodes, "rally", inputs, [], weights)
    model = helper.make_model_gen_version(graph, opset_imports=[helper.make_opsetid("", OPSET)])
    return add_choice(model, network.actions, network.has_value)


def add_choice(model: ModelProto, actions: int, has_value: bool) -> ModelProto:
    """Give a model that computes `logits`, and perhaps `value`, a mask and the choice of a legal action."""
    graph, model.producer_name = model.graph, PRODUCER
    graph.input[0].type.tensor_type.shape.dim[0].dim_param = "batch"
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
    for name, size in {"probabilities": actions, "value": int(has_value), "logits": actions}.items():
        graph.output.extend([_port(name, TensorProto.FLOAT, ["batch", size])] if size else [])
    return model


def for_front_ends(model: ModelProto, temperature: float) -> ModelProto:
    """Remove the `logits` output and the metadata that make a model a bot file, and set its temperature."""
    model.graph.output.pop()
    model.ClearField("metadata_props")
    constant = next(tensor for tensor in model.graph.initializer if tensor.name == _TEMPERATURE)
    constant.CopyFrom(numpy_helper.from_array(np.array(temperature, np.float32), _TEMPERATURE))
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
    """The network's weights by name. Files from 0.2 hold equal tensors once, and Identity nodes copy them."""
    graph = load_model_from_string(network.model).graph
    weights = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
    copies = (node for node in graph.node if node.op_type == "Identity" and node.input[0] in weights)
    return weights | {node.output[0]: weights[node.input[0]] for node in copies}


def _activation(network: Network, sums: str, output: str) -> list[NodeProto]:
    if network.activation == "silu":
        return [_node("Sigmoid", [sums], [f"{sums}.gate"]), _node("Mul", [sums, f"{sums}.gate"], [output])]
    return [_node(_OPERATORS[network.activation], [sums], [output])]
