"""A linear layer that skips zeros, forwards and backwards.

Most numbers of an observation are 0. So are most outputs of a ReLU, the gradients that it passes back, and
the gradients of illegal actions. Each of a layer's three matrix products may thus have a sparse factor.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from rally_agents.bots.networks.tiles import WIDTH
from rally_agents.training.networks.sparse_product import sparse_product

MOST_DENSITY, FEWEST_ROWS = 0.4, 128
"""With a greater share of numbers that are not 0, or with fewer rows, torch's own product is quicker."""
SAMPLED_ROWS = 8


def linear(layer: nn.Module, inputs: Tensor) -> Tensor:
    """Return `layer(inputs)`, for an `nn.Linear`."""
    if _skips_zeros(inputs.device) and inputs.dtype == torch.float32 and len(inputs) >= FEWEST_ROWS:
        return _Linear.apply(inputs, layer.weight, layer.bias)
    return layer(inputs)


def compile_products(device: torch.device) -> None:
    """Compile now whatever `linear` may need there."""
    if _skips_zeros(device):
        sparse_product(*np.zeros((2, 1, 1), np.float32))


def _skips_zeros(device: torch.device) -> bool:
    """A GPU, bfloat16 and torch's threads are all for dense products."""
    return device.type == "cpu" and torch.get_num_threads() == 1 and not torch.is_autocast_enabled("cpu")


class _Linear(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, inputs: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        context.save_for_backward(inputs, weight)
        context.density = _density(inputs)
        return _product(inputs, weight.T, context.density).add_(bias)

    @staticmethod
    def backward(context: Any, by_output: Tensor) -> tuple[Tensor | None, Tensor, Tensor]:
        (inputs, weight), density = context.saved_tensors, _density(by_output)
        by_input = _product(by_output, weight, density) if context.needs_input_grad[0] else None
        if context.density < density:
            return by_input, _product(inputs.T, by_output, context.density).T, by_output.sum(0)
        return by_input, _product(by_output.T, inputs, density), by_output.sum(0)


def _density(matrix: Tensor) -> float:
    """About what share of the numbers is not 0."""
    sample = matrix.numpy(force=True)[:: 1 + len(matrix) // SAMPLED_ROWS]
    return np.count_nonzero(sample != 0) / sample.size


def _product(left: Tensor, right: Tensor, density: float) -> Tensor:
    if density > MOST_DENSITY or right.shape[1] < WIDTH:
        return left @ right
    return torch.from_numpy(sparse_product(left.numpy(force=True), right.numpy(force=True)))
