"""Computing the gradients of a minibatch in parts, and adding the parts up."""

import functools
from collections.abc import Sequence

import torch
from torch import Tensor, nn


def gradients_of(
    outputs: Sequence[Tensor], output_gradients: Sequence[Tensor], parameters: Sequence[nn.Parameter]
) -> Sequence[Tensor]:
    """Backpropagate from the outputs. A frozen output is passed over, and an unused parameter gets zeros."""
    trained = [index for index, output in enumerate(outputs) if output.requires_grad]
    return torch.autograd.grad(
        [outputs[index] for index in trained],
        parameters,
        [output_gradients[index] for index in trained],
        materialize_grads=True,
    )


def set_gradients(parameters: Sequence[nn.Parameter], parts: Sequence[Sequence[Tensor]]) -> None:
    """Set each parameter's `grad` to the sum of its gradients in the parts, which is 0 if there are none."""
    for parameter, *gradients in zip(parameters, *parts, strict=True):
        dense = [gradient.to_dense() for gradient in gradients] or [torch.zeros_like(parameter)]
        # autograd may return one tensor for two parameters, and clipping would then scale it twice.
        parameter.grad = functools.reduce(Tensor.add, dense).clone(memory_format=torch.contiguous_format)
