"""Turning a torch module into an ONNX network, which plays without torch."""

import contextlib
import io
import logging
import warnings
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any
from unittest import mock

import numpy as np
import torch
from torch import Tensor

from rally_agents.bots.networks.botfile import MAX_BYTES
from rally_agents.bots.networks.interface import Interface
from rally_agents.bots.networks.onnx_network import OnnxNetwork
from rally_agents.training.networks.heads import (
    Heads,
    evaluating,
    in_float32,
    inputs_for,
    real_positions,
    refusing,
)
from rally_env import RallyError
from rally_env.support.extras import require_extra

TOLERANCE = 1e-3
OPSET = 18
"""The oldest set of ONNX operators that torch's exporter writes."""
_INPUTS = ["observation", "state"]


def export(heads: Heads, interface: Interface, earlier: OnnxNetwork | None = None) -> OnnxNetwork:
    """The module as an ONNX network, which has been seen to agree with it on real positions.

    Exporting takes seconds. Given an `earlier` export of the same module, this only replaces the weights in
    it, unless the module has changed in some other way too.
    """
    require_extra("export", "onnx", "onnxruntime", "onnxscript")
    from rally_agents.bots.networks.onnx_graph import NEW_STATE, add_choice, with_weights

    if earlier:
        with contextlib.suppress(RallyError):
            return _checked(with_weights(earlier, _weights_of(heads)), heads, interface)
    example = inputs_for(heads, real_positions(interface)[0][:3], heads.state_size)
    conversion_errors, check_errors = [], []
    for convert in (_converted, _traced):
        try:
            with refusing("it cannot be exported to ONNX"), evaluating(heads), _quietly():
                state = [NEW_STATE] * bool(heads.state_size)
                outputs = ["logits", "value"][: len(heads(*example)) - len(state)] + state
                model = convert(heads, example, outputs)
        except RallyError as error:
            conversion_errors.append(error)
            continue
        try:
            return _checked(
                add_choice(model, len(interface.action_names), "value" in outputs), heads, interface
            )
        except RallyError as error:
            check_errors.append(error)
    raise (check_errors or conversion_errors)[0]  # our checks explain a fault more plainly than torch does


def check_agreement(network: OnnxNetwork, heads: Heads, interface: Interface) -> None:
    """Compare the outputs on many positions at once, and on some positions one at a time."""
    positions = real_positions(interface)[0]
    for observations in (positions, *positions[::31, None]):
        complaint = f"it fails on a batch of {len(observations)}"
        inputs = inputs_for(heads, observations, heads.state_size)
        with refusing(complaint), evaluating(heads), in_float32(), torch.no_grad():
            theirs = [each.numpy(force=True).ravel() for each in heads(*inputs)]
        with refusing("its ONNX form fails, perhaps because it leaves torch or takes `len` of its input"):
            ours = _outputs_of(network, observations, *(states.numpy(force=True) for states in inputs[1:]))
        if not all(_is_close(our.ravel(), their) for our, their in zip(ours, theirs, strict=False)):
            raise RallyError(
                "it and its ONNX form disagree on real positions. Does it draw random numbers, keep "
                "state, leave torch, or branch in Python on its input?"
            )


def _outputs_of(
    network: OnnxNetwork, observations: np.ndarray, states: np.ndarray | None = None
) -> Sequence[np.ndarray]:
    if states is not None:
        return [each for each in network.step(observations, states) if each is not None]
    return network.heads(observations) if network.has_value else [network.logits(observations)]


def _is_close(ours: np.ndarray, theirs: np.ndarray) -> bool:
    sizes = np.abs(theirs[theirs > -1e4])  # lower logits are the module's own mask, and set no scale
    scale = max(1.0, float(np.median(sizes))) if sizes.size else 1.0
    return ours.shape == theirs.shape and np.allclose(ours, theirs, rtol=TOLERANCE, atol=TOLERANCE * scale)


def _converted(heads: Heads, example: tuple[Tensor, ...], outputs: list[str]) -> Any:
    """The ONNX model that torch's current exporter makes, by way of `torch.export`."""
    from onnx_ir.passes.common import ClearMetadataAndDocStringPass

    program: Any = torch.onnx.export(
        heads,
        example,
        input_names=_INPUTS[: len(example)],
        output_names=outputs,
        dynamic_shapes=({0: torch.export.Dim.DYNAMIC},) * len(example),
        opset_version=OPSET,
        dynamo=True,
        optimize=False,  # this would merge weights and lose their names; onnxruntime optimises as it loads
        verbose=False,
    )
    ClearMetadataAndDocStringPass()(program.model)  # they quote the user's source code and its paths
    return program.model_proto


def _traced(heads: Heads, example: tuple[Tensor, ...], outputs: list[str]) -> Any:
    """The ONNX model that torch's deprecated tracer makes.

    Only it takes a module whose Python looks at a tensor's values, as `assert` does.
    """
    import onnx

    torch.onnx.export(
        heads,
        example,
        file := io.BytesIO(),  # type: ignore[arg-type]
        input_names=(inputs := _INPUTS[: len(example)]),
        output_names=outputs,
        dynamic_axes={name: {0: "batch"} for name in (*inputs, *outputs)},
        opset_version=OPSET,
        dynamo=False,
        do_constant_folding=False,
        keep_initializers_as_inputs=True,  # or weights that happen to be equal now would be merged
    )
    model = onnx.load_model_from_string(file.getvalue())
    del model.graph.input[len(inputs) :]
    return model


def _weights_of(heads: Heads) -> dict[str, Tensor]:
    """Its parameters and buffers, under every name that each has."""
    return dict(
        chain(heads.named_parameters(remove_duplicate=False), heads.named_buffers(remove_duplicate=False))
    )


def _checked(model: Any, heads: Heads, interface: Interface) -> OnnxNetwork:
    if (size := model.ByteSize()) > MAX_BYTES:
        raise RallyError(f"it makes a bot file of {size >> 20} MB; the limit is {MAX_BYTES >> 20} MB")
    check_agreement(network := OnnxNetwork(model.SerializeToString()), heads, interface)
    return network


@contextlib.contextmanager
def _quietly() -> Iterator[None]:
    """Hide what the exporters log, print and warn of. `check_agreement` finds whatever matters in it."""
    level = logging.root.manager.disable
    logging.disable(logging.CRITICAL)
    try:
        with (
            warnings.catch_warnings(action="ignore"),
            contextlib.redirect_stderr(io.StringIO()),
            # A tracer that fails prints its whole graph from C++, and `verbose=False` does not stop it.
            mock.patch.object(torch._C, "_jit_onnx_log", create=True),
        ):
            yield
    finally:
        logging.disable(level)
