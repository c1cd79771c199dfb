"""Calling a user's torch module, and checking that it returns logits and values."""

import contextlib
import functools
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from rally_agents.bots.asking import takes
from rally_agents.bots.networks.interface import Interface
from rally_env import RallyError
from rally_env.core.rewards import RewardScale
from rally_env.support.checks import checked_count


class Heads(nn.Module):
    """Wraps a module so that it returns float32 logits and, if it has them, a column of values.

    A module with memory takes its state as a second input, and returns the next as its last output.
    With a `scale`, the module's values are in those units, and are returned as rewards.
    """

    def __init__(self, module: nn.Module, scale: RewardScale | None = None) -> None:
        super().__init__()
        self.module, self.scale = module, None if scale == RewardScale() else scale

    @property
    def state_size(self) -> int:
        return state_size_of(self.module)

    def forward(self, observations: Tensor, state: Tensor | None = None) -> tuple[Tensor, ...]:
        inputs = [observations] if state is None else [observations, state]
        outputs = self.module(*(each.clone() for each in inputs))  # it may change its inputs in place
        outputs = outputs if isinstance(outputs, tuple | list) else [outputs]
        # Reshaping restores the batch's axis where `squeeze()` has taken it from a batch of one.
        results = [output.float().reshape(observations.shape[0], -1) for output in outputs]
        if self.scale:
            results[1] = self.scale.to_rewards(results[1])
        return tuple(results)


def state_size_of(module: nn.Module) -> int:
    """A module has memory if it has a `state_size`, and its `forward` has a parameter called `state`."""
    return getattr(module, "state_size", 0) if takes(module.forward, "state") else 0


@functools.lru_cache(maxsize=4)
def real_positions(interface: Interface) -> tuple[np.ndarray, np.ndarray]:
    """Observations and masks from all stages of some random games. Callers must not change them."""
    batch, observations, masks = interface.batch(4, seed=0), [], []
    for step in range(400):
        if step % 13 == 0:
            observations.append(batch.observations.copy())
            masks.append(batch.masks.copy())
        batch.step(batch.random_actions())
    return np.concatenate(observations), np.concatenate(masks)


def check_shapes(module: nn.Module, interface: Interface, needs_values: bool) -> None:
    """Refuse a module that fails on the game's observations, or whose outputs have the wrong shapes."""
    rows, actions = 3, len(interface.action_names)
    if not isinstance(module, nn.Module):
        raise RallyError("it is not a torch.nn.Module")
    shape = " × ".join(map(str, (rows, *interface.layout.shape)))
    size = state_size_of(module) and checked_count("state_size", state_size_of(module))
    lacks_size = takes(module.forward, "state") and not size
    complaint = f"it fails on {shape} observations" + ", and has no state_size" * lacks_size
    with refusing(complaint), evaluating(module), torch.no_grad():
        outputs = module(*inputs_for(module, real_positions(interface)[0][:rows], size))
    outputs = outputs if isinstance(outputs, tuple | list) else [outputs]
    shapes = [tuple(each.shape) if isinstance(each, Tensor) else type(each).__name__ for each in outputs]
    allowed: list[list[tuple[int, ...]]] = [[(rows, actions), (rows,)], [(rows, actions), (rows, 1)]]
    if not needs_values:
        allowed.append([(rows, actions)])
    if shapes not in [each + [(rows, size)] * bool(size) for each in allowed]:
        perhaps = "" if needs_values else "perhaps "
        wanted = f"logits of shape {(rows, actions)} and {perhaps}values of shape {(rows,)}"
        wanted += f", then a state of shape {(rows, size)}" * bool(size)
        raise RallyError(
            f"for {rows} observations it should return {wanted}, not {', '.join(map(str, shapes))}"
        )


def inputs_for(module: nn.Module, observations: np.ndarray, state_size: int) -> tuple[Tensor, ...]:
    """A copy of the observations on the module's device, and for a module with memory some states."""
    first: Any = next(module.parameters(), torch.empty(0))
    states = np.random.default_rng(0).random((len(observations), state_size), np.float32)
    return tuple(
        torch.tensor(each, device=first.device) for each in [observations, *[states] * bool(state_size)]
    )


@contextlib.contextmanager
def evaluating(module: nn.Module) -> Iterator[None]:
    """Put a module in `eval` mode, and afterwards give each of its parts the mode that it had."""
    modes = {part: part.training for part in module.modules()}
    module.eval()
    try:
        yield
    finally:
        for part, mode in modes.items():
            part.training = mode


@contextlib.contextmanager
def in_float32() -> Iterator[None]:
    """Have torch compute with all of float32's digits, as onnxruntime does.

    By default cuDNN rounds to TF32, and a user may have allowed that or bfloat16 for other products too.
    """
    cudnn: Any = torch.backends.cudnn
    mkldnn: Any = torch.backends.mkldnn
    operators = cudnn.conv, cudnn.rnn, torch.backends.cuda.matmul, mkldnn.conv, mkldnn.rnn, mkldnn.matmul
    before = [operator.fp32_precision for operator in operators]

    def choose(precisions: list[str]) -> None:
        cudnn.allow_tf32 = precisions[0] == "tf32"  # torch raises if this older switch disagrees with the new
        for operator, precision in zip(operators, precisions, strict=True):
            operator.fp32_precision = precision

    choose(["ieee"] * len(operators))
    try:
        yield
    finally:
        choose(before)


@contextlib.contextmanager
def refusing(complaint: str) -> Iterator[None]:
    """Turn an error from the module or from torch into one line that begins with the complaint."""
    try:
        yield
    except Exception as error:
        cause: BaseException = error
        while isinstance(cause, torch.onnx.OnnxExporterError) and cause.__cause__:
            cause = cause.__cause__  # the outer errors only say how to report a bug to torch
        kind = "" if isinstance(cause, RallyError) else f"{type(cause).__name__}: "
        raise RallyError(f"{complaint}: {kind}{' '.join(str(cause).split())[:300]}") from error
