"""Choosing the device that a run trains on."""

import os
import warnings

import torch

from rally_env import RallyError


def choose_device(device: str) -> None:
    """Refuse a device that cannot be used. Under torchrun, give each rank on a host its own GPU."""
    if torch.cuda.is_available() and "LOCAL_RANK" in os.environ:
        torch.cuda.set_device(int(os.environ["LOCAL_RANK"]) % torch.cuda.device_count())
    if fault := _fault_of(device):
        raise RallyError(f"device: cannot use {device!r}: {fault}")


def is_cpu(device: str) -> bool:
    return device == "cpu" or (device == "auto" and not torch.cuda.is_available())


def available_device(device: str) -> str:
    """The device of a run that is resumed, or "auto" if this machine does not have it."""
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
