"""Calling a user's torch module, and checking that it returns logits and values."""

import contextlib
import functools
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from rally_agents.bots.networks.relative import Interface
from rally_env import RallyError


class Heads(nn.Module):
    """Wraps a module so that it returns float32 logits and, if it has them, a column of values."""

    def __init__(self, module: nn.Module) -> None:
        super().__init__()
        self.module = module

    def forward(self, observations: Tensor) -> tuple[Tensor, ...]:
        rows = observations.shape[0]
        outputs = self.module(observations.clone())  # it may change its input in place
        logits, *values = outputs if isinstance(outputs, tuple | list) else [outputs]
        # Reshaping restores the batch's axis where `squeeze()` has taken it from a batch of one.
        return logits.float().reshape(rows, -1), *(value.float().reshape(rows, 1) for value in values)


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
    with refusing(f"it fails on {shape} observations"), evaluating(module), torch.no_grad():
        outputs = module(input_for(module, real_positions(interface)[0][:rows]))
    outputs = outputs if isinstance(outputs, tuple | list) else [outputs]
    shapes = [tuple(each.shape) if isinstance(each, Tensor) else type(each).__name__ for each in outputs]
    allowed = [[(rows, actions), (rows,)], [(rows, actions), (rows, 1)]]
    if not needs_values:
        allowed.append([(rows, actions)])
    if shapes not in allowed:
        perhaps = "" if needs_values else "perhaps "
        wanted = f"logits of shape {(rows, actions)} and {perhaps}values of shape {(rows,)}"
        raise RallyError(
            f"for {rows} observations it should return {wanted}, not {', '.join(map(str, shapes))}"
        )


def input_for(module: nn.Module, observations: np.ndarray) -> Tensor:
    """A copy of the observations on the module's device."""
    first: Any = next(module.parameters(), torch.empty(0))
    return torch.tensor(observations, device=first.device)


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
