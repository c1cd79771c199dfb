"""Saving a model whose own arithmetic is coarser than its export's."""

from functools import partial

import pytest
import torch
from torch import nn

import rally_env
from rally_agents import load_bot, save_bot

BACKENDS = torch.backends


class Coarse(nn.Linear):
    """Outside the exporter it keeps as few digits as TF32 does, where its operator is allowed to."""

    operator = BACKENDS.cudnn.conv

    def forward(self, numbers):
        is_exporting = torch.compiler.is_exporting() or torch.jit.is_tracing()
        if not is_exporting and (self.operator.fp32_precision == "tf32" or BACKENDS.cudnn.allow_tf32):
            numbers = numbers.half().float() + 0.01
        return super().forward(numbers)


@pytest.mark.slow
@pytest.mark.parametrize("operator", [BACKENDS.cudnn.conv, BACKENDS.cudnn.rnn, BACKENDS.cuda.matmul])
def test_tf32_does_not_keep_a_module_from_being_saved_and_stays_allowed(
    operator, tmp_path, monkeypatch, request
):
    monkeypatch.setattr(Coarse, "operator", operator)
    request.addfinalizer(partial(setattr, operator, "fp32_precision", operator.fp32_precision))
    operator.fp32_precision = "tf32"
    torch.manual_seed(0)
    rabbit = rally_env.variant("rabbit")
    module = Coarse(rabbit.layout.size, len(rabbit.action_names))
    assert load_bot(save_bot(module, tmp_path / "bot.onnx", rabbit)).observation == "features"
    assert (operator.fp32_precision, BACKENDS.cudnn.allow_tf32) == ("tf32", True)
