"""Letting a user's module run in bfloat16, though some of torch's operations cannot."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode

_FAIL_IN_BFLOAT16 = {torch.bilinear, torch.lstm, torch.rms_norm, torch.nn.functional.rms_norm}
"""Under autocast these fail on some processors, or warn that their arguments have mixed types."""


class Float32WhereNeeded(TorchFunctionMode):
    """Within this context, the operations that autocast cannot handle run in float32."""

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: dict[str, Any] | None = None
    ) -> Any:
        if func not in _FAIL_IN_BFLOAT16 or not args:
            return func(*args, **kwargs or {})
        with torch.autocast(args[0].device.type, enabled=False):
            return func(*_widened(args), **{name: _widened(each) for name, each in (kwargs or {}).items()})


def _widened(argument: Any) -> Any:
    if isinstance(argument, list | tuple):
        return list(map(_widened, argument))
    return argument.float() if isinstance(argument, Tensor) and argument.dtype == torch.bfloat16 else argument
