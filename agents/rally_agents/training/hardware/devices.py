"""Choosing the device that a run trains on, its precision, and how many cores it uses."""

import warnings

import loky
import torch
from stable_baselines3.common.utils import get_device

from rally_agents.training.hardware.ranks import Ranks
from rally_env import RallyError
from rally_env.support.checks import memory_limit

_TORCH_THREADS = torch.get_num_threads()
_BYTES_A_PROCESS = 2**30


def choose_device(name: str, threads: int, ranks: Ranks) -> torch.device:
    """Return this rank's device. The ranks of a host take its GPUs in turn.

    torch gets those of the `threads` that have no process of their own. That is the second best use of them,
    since its threads spin while they wait for each other, and so crawl on a busy machine.
    """
    torch.set_num_threads(max(1, min(threads, loky.cpu_count()) // ranks.team_size))
    if (device := get_device(name)).type == "cuda" and ranks.size > 1:
        torch.cuda.set_device(ranks.on_host % torch.cuda.device_count())
    return device


def keep_freed_memory() -> None:
    """Have glibc keep a minibatch's memory for the next, which saves some page faults in every array.

    Once a program has freed one large block, it keeps up to twice as much from going back to the system.
    """
    torch.empty(30 * 2**20, dtype=torch.uint8)


def check_device(name: str) -> None:
    if fault := _fault_of(name):
        raise RallyError(f"device: cannot use {name!r}: {fault}")


def available_device(name: str) -> str:
    """The device of a run that is resumed, or "auto" if this machine does not have it."""
    if _fault_of(name) is None:
        return name
    warnings.warn(
        f"this run was on {name}, which this machine lacks; it goes on with what there is", stacklevel=1
    )
    return "auto"


def usable_cores(device: str) -> int:
    """How many processes a run can use: one a core, within the memory and OMP_NUM_THREADS; on a GPU, one."""
    is_cpu = device == "cpu" or (device == "auto" and not torch.cuda.is_available())
    return max(1, min(_TORCH_THREADS, loky.cpu_count(), memory_limit() // _BYTES_A_PROCESS)) if is_cpu else 1


def uses_bfloat16(precision: str, device: torch.device) -> bool:
    """`auto` takes bfloat16 only where the hardware has it, since emulating it is slower than float32."""
    if precision != "auto":
        return precision == "bfloat16"
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return (
        device.type == "cpu"
        and torch.backends.mkldnn.is_available()
        and torch.cpu._is_avx512_bf16_supported()
    )


def _fault_of(name: str) -> str | None:
    try:
        torch.zeros(1, device="cpu" if name == "auto" else name).cpu()
    except (RuntimeError, AssertionError, ImportError) as error:
        return str(error).partition("\n")[0]
    return None
