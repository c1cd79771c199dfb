"""The recurrent cell of our own network, in torch.

torch's `GRU` and `LSTM` compute the same. On a CPU, its `GRU` learns from packed sequences more slowly.
"""

import torch
from torch import Tensor, nn

from rally_agents.bots.networks.layers import GATES, Memory


class TorchCell(nn.Module):
    """A GRU or an LSTM whose state is one row of numbers, as in the bots' `Cell`."""

    def __init__(self, kind: Memory, width: int) -> None:
        super().__init__()
        self.kind, self.width = kind, width
        self.from_input, self.from_state = (nn.Linear(width, GATES[kind] * width) for _ in range(2))

    def forward(self, inputs: Tensor, states: Tensor, widths: list[int]) -> tuple[Tensor, Tensor]:
        """For packed sequences and the state before each: the output at every step, and the last states."""
        step, outputs = self._gru_step if self.kind == "gru" else self._lstm_step, []
        for fresh in self.from_input(inputs).split(widths):
            output, states = step(fresh.float(), states[: len(fresh)])
            outputs.append(output)
        return torch.cat(outputs), states

    def _gru_step(self, fresh: Tensor, states: Tensor) -> tuple[Tensor, Tensor]:
        parts = [2 * self.width, self.width]
        fresh_gates, fresh_candidate = fresh.split(parts, dim=1)
        old_gates, old_candidate = self.from_state(states).float().split(parts, dim=1)
        reset, update = (fresh_gates + old_gates).sigmoid_().chunk(2, dim=1)
        states = torch.lerp(torch.addcmul(fresh_candidate, reset, old_candidate).tanh_(), states, update)
        return states, states

    def _lstm_step(self, fresh: Tensor, states: Tensor) -> tuple[Tensor, Tensor]:
        output, cell_state = states.chunk(2, dim=1)
        admit, forget, candidate, show = (fresh + self.from_state(output)).chunk(4, dim=1)
        cell_state = forget.sigmoid() * cell_state + admit.sigmoid() * candidate.tanh()
        output = show.sigmoid() * cell_state.tanh()
        return output, torch.cat([output, cell_state], dim=1)
