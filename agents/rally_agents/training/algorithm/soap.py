"""SOAP (Vyas et al., 2024): Adam, run in the eigenbasis of each weight matrix's gradients.

On networks this small its extra products cost less than it gains.
"""

from typing import Any

import torch
from torch import Tensor

MOMENTUM, SCALE_MEMORY, BASIS_MEMORY = 0.9, 0.99, 0.97
WARM_UP = 20
COVARIANCE_EVERY, BASIS_EVERY = 4, 40
"""Steps between updates of the gradients' covariances, and of their eigenvectors."""
LONGEST_SIDE = 4096
"""A larger matrix gets plain Adam, since its eigenvectors would cost more than they gain."""
_SIDES = ("left", "right")


class Soap(torch.optim.Optimizer):
    def __init__(self, parameters: Any, lr: float, weight_decay: float = 0, bfloat16: bool = False) -> None:
        """`weight_decay` is as in AdamW. `bfloat16` applies to the changes of basis."""
        super().__init__(parameters, {"lr": lr})
        self._weight_decay, self._precision = weight_decay, torch.bfloat16 if bfloat16 else torch.float32

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        for group in self.param_groups:
            for parameter in group["params"]:
                state = self.state[parameter]
                direction = _direction(state, _as_matrix(parameter.grad), self._precision)
                steps = state["steps"]
                unbiased = (1 - SCALE_MEMORY**steps) ** 0.5 / (1 - MOMENTUM**steps)
                rate = group["lr"] * unbiased * min(1, steps / WARM_UP)
                parameter.mul_(1 - group["lr"] * self._weight_decay)
                parameter.sub_(direction.view(parameter.shape), alpha=rate)


def _as_matrix(gradient: Tensor) -> Tensor:
    """Flatten a convolution's gradient to one row for each output channel."""
    return gradient.flatten(1) if gradient.ndim > 2 else gradient


def _direction(state: dict[str, Any], gradient: Tensor, precision: torch.dtype) -> Tensor:
    """Adam's step for one parameter. For a matrix it is worked out in the eigenbasis."""
    if not state:
        state.update(steps=0, mean=torch.zeros_like(gradient), square=torch.zeros_like(gradient))
    state["steps"] += 1
    if is_matrix := gradient.ndim == 2 and gradient.numel() > 0 and max(gradient.shape) <= LONGEST_SIDE:
        _update_basis(state, gradient)
        left, right = (state[side].to(precision) for side in _SIDES)
        gradient = (left.T @ gradient.to(precision) @ right).to(gradient.dtype)
    mean = state["mean"].lerp_(gradient, 1 - MOMENTUM)
    square = state["square"].lerp_(gradient * gradient, 1 - SCALE_MEMORY)
    direction = mean / square.sqrt().add_(1e-7)
    return left @ direction.to(precision) @ right.T if is_matrix else direction


def _update_basis(state: dict[str, Any], gradient: Tensor) -> None:
    """Keep the covariances of the gradient's rows and columns up to date, and their eigenvectors."""
    steps = state["steps"]
    for side, rows in zip(_SIDES, (gradient, gradient.T), strict=True):
        if steps == 1:
            state[f"{side}_covariance"] = covariance = rows @ rows.T
            exact = covariance.nan_to_num().cpu().double()  # Apple's GPUs have no float64, and no QR
            state[side] = torch.linalg.eigh(exact).eigenvectors.flip(1).to(gradient.dtype).to(gradient.device)
        elif steps % COVARIANCE_EVERY == 1:
            state[f"{side}_covariance"].addmm_(rows, rows.T, beta=BASIS_MEMORY)
    if steps % (BASIS_EVERY if steps > BASIS_EVERY else 2 * COVARIANCE_EVERY) == 0:
        _refine_eigenvectors(state)


def _refine_eigenvectors(state: dict[str, Any]) -> None:
    """One step of power iteration on each side. The running means move with the basis."""
    mean = state["left"] @ state["mean"] @ state["right"].T
    for axis, side in enumerate(_SIDES):
        stretched = state[f"{side}_covariance"] @ state[side]
        order = (state[side] * stretched).sum(dim=0).argsort(descending=True, stable=True)
        state["square"] = state["square"].index_select(axis, order)
        state[side] = torch.linalg.qr(stretched[:, order].cpu()).Q.to(stretched.device)
    state["mean"] = state["left"].T @ mean @ state["right"]
