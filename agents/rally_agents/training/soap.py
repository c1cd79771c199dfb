"""SOAP (Vyas et al., 2024): Adam, run in the eigenbasis of each weight matrix's gradients.

On networks this small its extra products cost less than it gains; docs/training.md has the figures.
"""

from typing import Any

import torch
from torch import Tensor

MOMENTUM, SCALE_MEMORY, BASIS_MEMORY = 0.9, 0.99, 0.97
WARM_UP = 20
OBSERVE_EVERY, TURN_EVERY = 4, 40
"""Steps between updates of the gradients' covariances, and of their eigenvectors."""
_SIDES = ("left", "right")


class Soap(torch.optim.Optimizer):
    def __init__(self, parameters: Any, lr: float) -> None:
        super().__init__(parameters, {"lr": lr})

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        for group in self.param_groups:
            for parameter in group["params"]:
                state = self.state[parameter]
                direction = _direction(state, parameter.grad)
                parameter.sub_(direction, alpha=group["lr"] * min(1, state["steps"] / WARM_UP))


def _direction(state: dict[str, Any], gradient: Tensor) -> Tensor:
    if not state:
        state.update(steps=0, mean=torch.zeros_like(gradient), square=torch.zeros_like(gradient))
    state["steps"] = steps = state["steps"] + 1
    if gradient.ndim == 2:
        _follow_basis(state, gradient)
        gradient = state["left"].T @ gradient @ state["right"]
    mean = state["mean"].lerp_(gradient, 1 - MOMENTUM) / (1 - MOMENTUM**steps)
    square = state["square"].lerp_(gradient * gradient, 1 - SCALE_MEMORY) / (1 - SCALE_MEMORY**steps)
    direction = mean.div_(square.sqrt_().add_(1e-7))
    return state["left"] @ direction @ state["right"].T if gradient.ndim == 2 else direction


def _follow_basis(state: dict[str, Any], gradient: Tensor) -> None:
    steps = state["steps"]
    for side, rows in zip(_SIDES, (gradient, gradient.T), strict=True):
        if steps == 1:
            state[f"{side}_covariance"] = covariance = rows @ rows.T
            exact = covariance.nan_to_num().cpu().double()  # Apple's GPUs have no float64, and no QR
            state[side] = torch.linalg.eigh(exact).eigenvectors.flip(1).float().to(gradient.device)
        elif steps % OBSERVE_EVERY == 1:
            state[f"{side}_covariance"].addmm_(rows, rows.T, beta=BASIS_MEMORY)
    if steps % (TURN_EVERY if steps > TURN_EVERY else 2 * OBSERVE_EVERY) == 0:
        _turn_basis(state)


def _turn_basis(state: dict[str, Any]) -> None:
    """One step of power iteration on each side. The running means move with the basis."""
    mean = state["left"] @ state["mean"] @ state["right"].T
    for axis, side in enumerate(_SIDES):
        stretched = state[f"{side}_covariance"] @ state[side]
        order = (state[side] * stretched).sum(dim=0).argsort(descending=True, stable=True)
        state["square"] = state["square"].index_select(axis, order)
        state[side] = torch.linalg.qr(stretched[:, order].cpu()).Q.to(stretched.device)
    state["mean"] = state["left"].T @ mean @ state["right"]
