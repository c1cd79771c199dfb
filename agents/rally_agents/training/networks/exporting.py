"""From a torch module to a network that plays without torch."""

import contextlib
import functools
import io
import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from rally_agents.bots.networks.botfile import MAX_BYTES
from rally_agents.bots.networks.onnx_network import OnnxNetwork
from rally_env import Batch, RallyError, Variant
from rally_env.support.extras import require_extra

TOLERANCE = 1e-3


class Heads(nn.Module):
    """Holds a user's module to its contract: float32 logits, and values unless it has none."""

    def __init__(self, module: nn.Module) -> None:
        super().__init__()
        self.module = module

    def forward(self, observations: Tensor) -> tuple[Tensor, ...]:
        outputs = self.module(observations)
        logits, *values = outputs if isinstance(outputs, tuple | list) else [outputs]
        return logits.float(), *(value.float().reshape(-1, 1) for value in values)


@functools.lru_cache(maxsize=4)
def real_positions(variant: Variant) -> tuple[np.ndarray, np.ndarray]:
    """Observations and masks from all through some random games."""
    batch, observations, masks = Batch(variant, 4, seed=0), [], []
    for step in range(400):
        if step % 13 == 0:
            observations.append(batch.observations.copy())
            masks.append(batch.masks.copy())
        batch.step(batch.random_actions())
    return np.concatenate(observations), np.concatenate(masks)


def check_shapes(module: nn.Module, variant: Variant, needs_values: bool) -> None:
    rows, actions = 3, len(variant.action_names)
    if not isinstance(module, nn.Module):
        raise RallyError("it is not a torch.nn.Module")
    try:
        with _evaluating(module), torch.no_grad():
            outputs = module(_input_for(module, real_positions(variant)[0][:rows]))
    except Exception as error:
        shape = " × ".join(map(str, (rows, *variant.layout.shape)))
        raise RallyError(f"it fails on {shape} observations: {_gist(error)}") from error
    outputs = outputs if isinstance(outputs, tuple | list) else [outputs]
    shapes = [tuple(each.shape) if isinstance(each, Tensor) else type(each).__name__ for each in outputs]
    allowed = [[(rows, actions), (rows,)], [(rows, actions), (rows, 1)]] + [[(rows, actions)]] * (
        not needs_values
    )
    if shapes not in allowed:
        perhaps = "" if needs_values else "perhaps "
        wanted = f"logits of shape {(rows, actions)} and {perhaps}values of shape {(rows,)}"
        raise RallyError(
            f"for {rows} observations it should return {wanted}, not {', '.join(map(str, shapes))}"
        )


def export(heads: Heads, variant: Variant) -> OnnxNetwork:
    """The network, once it has been seen to agree with the module."""
    require_extra("export", "onnx", "onnxruntime")
    import onnx

    from rally_agents.bots.networks.onnx_graph import OPSET, add_choice

    example, file = _input_for(heads, real_positions(variant)[0][:2]), io.BytesIO()
    try:
        with _evaluating(heads), warnings.catch_warnings():
            warnings.simplefilter("ignore")  # what they warn of, the check below finds
            names = ["logits", "value"][: len(heads(example))]
            # Tracing takes milliseconds, and keeps the weights' names, which `start_from` needs.
            torch.onnx.export(
                heads,
                (example,),
                file,  # type: ignore[arg-type]
                input_names=["observation"],
                output_names=names,
                dynamic_axes={name: {0: "batch"} for name in ("observation", *names)},
                opset_version=OPSET,
                do_constant_folding=False,
                dynamo=False,
            )
    except Exception as error:
        raise RallyError(f"it cannot be exported to ONNX: {_gist(error)}") from error
    if file.tell() > MAX_BYTES:
        raise RallyError(f"it makes a bot file of {file.tell() >> 20} MB; the limit is {MAX_BYTES >> 20} MB")
    model = add_choice(
        onnx.load_model_from_string(file.getvalue()), len(variant.action_names), "value" in names
    )
    check_agreement(network := OnnxNetwork(model.SerializeToString()), heads, variant)
    return network


def check_agreement(network: OnnxNetwork, heads: Heads, variant: Variant) -> None:
    """On many positions at once, and on some alone."""
    seen = real_positions(variant)[0]
    for observations in (seen, *seen[::31, None]):
        with _evaluating(heads), torch.no_grad():
            theirs = [each.numpy(force=True).ravel() for each in heads(_input_for(heads, observations))]
        ours = network.heads(observations) if network.has_value else [network.logits(observations)]
        for our, their in zip(ours, theirs, strict=False):
            scale = max(1.0, float(np.median(np.abs(their))))
            if not np.allclose(our.ravel(), their, rtol=TOLERANCE, atol=TOLERANCE * scale):
                raise RallyError(
                    "it and its ONNX form disagree on real positions. Does it draw random numbers, keep "
                    "state, leave torch, or branch in Python on its input?"
                )


@contextlib.contextmanager
def _evaluating(module: nn.Module) -> Iterator[None]:
    modes = {part: part.training for part in module.modules()}
    module.eval()
    try:
        yield
    finally:
        for part, mode in modes.items():
            part.training = mode


def _input_for(module: nn.Module, observations: np.ndarray) -> Tensor:
    first: Any = next(module.parameters(), torch.empty(0))
    return torch.tensor(observations, device=first.device)


def _gist(error: Exception) -> str:
    return f"{type(error).__name__}: {' '.join(str(error).split())[:300]}"
