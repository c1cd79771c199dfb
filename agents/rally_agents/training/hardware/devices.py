"""What a run trains on."""

import os
import warnings

import torch

from rally_env import RallyError


def choose_device(device: str) -> None:
    if torch.cuda.is_available() and "LOCAL_RANK" in os.environ:
        torch.cuda.set_device(int(os.environ["LOCAL_RANK"]) % torch.cuda.device_count())
    if fault := _fault_of(device):
        raise RallyError(f"device: cannot use {device!r}: {fault}")


def still_there(device: str) -> str:
    """The device for a run that is resumed, perhaps on another machine."""
    if _fault_of(device) is None:
        return device
    warnings.warn(
        f"this run was on {device}, which this machine lacks; it goes on with what there is", stacklevel=1
    )
    return "auto"


def _fault_of(device: str) -> str | None:
    try:
        torch.zeros(1, device="cpu" if device == "auto" else device).cpu()
    except (RuntimeError, AssertionError, ImportError) as error:
        return str(error).partition("\n")[0]
    return None


def uses_bfloat16(precision: str, device: torch.device) -> bool:
    """By default only where the hardware has instructions for it. Emulated, it is slower than float32."""
    if precision != "auto":
        return precision == "bfloat16"
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return (
        device.type == "cpu"
        and torch.backends.mkldnn.is_available()
        and torch.cpu._is_avx512_bf16_supported()
    )
