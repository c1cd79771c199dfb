"""The recurrent cell of our own network, in torch."""

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import PackedSequence

from rally_agents.bots.networks.layers import Memory


class TorchCell(nn.Module):
    """A GRU or an LSTM whose state is one row of numbers, as in the bots' `Cell`."""

    def __init__(self, kind: Memory, width: int) -> None:
        super().__init__()
        self.rnn = (nn.GRU if kind == "gru" else nn.LSTM)(width, width)

    def forward(self, inputs: Tensor, states: Tensor, widths: list[int]) -> tuple[Tensor, Tensor]:
        """For packed sequences and the state before each: the output at every step, and the last states."""
        sequences, states = PackedSequence(inputs, torch.tensor(widths)), states[None]
        if isinstance(self.rnn, nn.GRU):
            outputs, states = self.rnn(sequences, states)
            return outputs.data, states[0].float()
        outputs, parts = self.rnn(sequences, tuple(part.contiguous() for part in states.chunk(2, dim=2)))
        return outputs.data, torch.cat(parts, dim=2)[0].float()

    def layers(self) -> list[tuple[Tensor, Tensor]]:
        """The weight and the bias on the input, and those on the state."""
        input_weight, state_weight, input_bias, state_bias = self.rnn.parameters()
        return [(input_weight, input_bias), (state_weight, state_bias)]
