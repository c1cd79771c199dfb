"""Putting a game's relative encoding round an ONNX model, so that it takes `features` like any other."""

import ndonnx
import numpy as np
from onnx import ModelProto, compose, helper, utils, version_converter

from rally_agents.bots.base import BotError
from rally_agents.bots.networks.onnx_graph import NEW_STATE, add_choice, model_of, state_port
from rally_agents.bots.networks.onnx_network import OnnxNetwork
from rally_agents.bots.networks.relative import RelativeNetwork
from rally_env import Batch, Variant
from rally_env.core.relative import RELATIVE

_BARE = "bare."
_TOLERANCE = 1e-3


def translating_model(network: RelativeNetwork) -> ModelProto:
    """The network as a model for its table, which has been seen to agree with it on real positions."""
    variant, front = network.variant, _translation(network.variant)
    body = compose.add_prefix(model_of(network.bare, variant.observing(RELATIVE)), _BARE)
    body = version_converter.convert_version(body, front.opset_import[0].version)
    others = ["value"] * network.has_value + [NEW_STATE] * bool(network.state_size)
    part = _without_choice(body, ["logits", *others], network.state_size)
    graph = compose.merge_graphs(front.graph, part.graph, [("relative", f"{_BARE}observation")])
    graph.node.append(helper.make_node("GatherElements", [f"{_BARE}logits", "indices"], ["logits"], axis=1))
    graph.node.extend(helper.make_node("Identity", [_BARE + name], [name]) for name in others)
    if network.state_size:
        graph.input[1].name = "state"
        graph.node.insert(0, helper.make_node("Identity", ["state"], [f"{_BARE}state"]))
    model = helper.make_model_gen_version(graph, opset_imports=body.opset_import, functions=body.functions)
    _check(model := add_choice(model, network.actions, network.has_value), network)
    return model


def _translation(variant: Variant) -> ModelProto:
    if variant.relative.in_arrays is None:
        raise BotError(f"{variant.engine.id}'s relative encoding has no `in_arrays`, which ONNX needs")
    features = ndonnx.argument(shape=("batch", variant.layout.size), dtype=ndonnx.float32)
    observations, indices = variant.relative.in_arrays(ndonnx, variant.options, features)
    return ndonnx.build({"observation": features}, {"relative": observations, "indices": indices})


def _without_choice(model: ModelProto, outputs: list[str], state_size: int) -> ModelProto:
    """The model without its mask and its choice of an action."""
    inputs = ["observation"]
    if state_size:
        inputs.append("state")
        model.graph.output.append(state_port(_BARE + NEW_STATE, state_size))
    return utils.Extractor(model).extract_model(
        *([_BARE + name for name in ports] for ports in (inputs, outputs))
    )


def _check(model: ModelProto, network: RelativeNetwork) -> None:
    batch, exported = Batch(network.variant, 16), OnnxNetwork(model.SerializeToString())
    states = np.random.default_rng(0).uniform(-1, 1, (len(batch), network.state_size)).astype(np.float32)

    def logits(of: RelativeNetwork | OnnxNetwork) -> np.ndarray:
        return of.step(batch.observations, states).logits if of.state_size else of.logits(batch.observations)

    for step in range(300):
        if step % 10 == 0 and not np.allclose(logits(network), logits(exported), _TOLERANCE, _TOLERANCE):
            raise BotError("the relative encoding's rules and its `in_arrays` disagree on real positions")
        batch.step(batch.random_actions())
