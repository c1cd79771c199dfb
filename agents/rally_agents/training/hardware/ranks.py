"""Data parallelism among processes, which are called ranks. A lone process is the only rank of its job."""

import contextlib
import ipaddress
import os
import socket
import time
from collections.abc import Callable, Iterable, Iterator
from datetime import timedelta
from typing import Any, TypeVar
from unittest import mock

import psutil
import torch
from torch import Tensor, distributed

from rally_env import RallyError

T = TypeVar("T")
TIMEOUT_SETTING, TIMEOUT_SECONDS = "RALLY_RANK_TIMEOUT", 300
"""How long a rank waits for one that has gone silent. It must cover rank 0's evaluations."""


class RankLost(RallyError):
    """Another rank has stopped."""


class Ranks:
    def __init__(self, rank: int | None = None, size: int | None = None) -> None:
        """By default, this process's place in the job that `torchrun` has started."""
        self.rank = int(os.environ.get("RANK", 0)) if rank is None else rank
        self.size = size or int(os.environ.get("WORLD_SIZE", 1))
        self.leads = self.rank == 0

    @classmethod
    def alone(cls) -> "Ranks":
        """The ranks of a process that trains by itself, even if torchrun started it."""
        return cls(0, 1)

    @contextlib.contextmanager
    def joined(self, meeting_point: str = "env://") -> Iterator[None]:
        """Connect to the other ranks for the length of the block."""
        if self.size == 1:
            yield
            return
        try:
            with mock.patch.dict(os.environ, _interface_toward_leader()):
                distributed.init_process_group("gloo", meeting_point, _timeout(), self.size, self.rank)
        except (RuntimeError, OSError) as error:
            raise RankLost(f"the ranks cannot reach each other: {str(error).splitlines()[0]}") from error
        try:
            yield
        finally:
            distributed.destroy_process_group()

    def average(self, tensors: Iterable[Any]) -> None:
        """Replace each tensor with its mean over the ranks."""
        if self.size > 1:
            tensors = list(tensors)
            means = self._summed(torch.cat([tensor.flatten() for tensor in tensors]).cpu()) / self.size
            for tensor, mean in zip(
                tensors, means.split([tensor.numel() for tensor in tensors]), strict=True
            ):
                tensor.copy_(mean.view_as(tensor))

    def total(self, *numbers: float) -> list[float]:
        """The sum of each number over the ranks. It waits until all of them have called it."""
        return self._summed(torch.tensor(numbers, dtype=torch.float64)).tolist()

    def from_leader(self, work: Callable[[], T]) -> T:
        """Only rank 0 does `work`. Every rank gets its result, or the RallyError that it raised."""
        if self.size == 1:
            return work()
        outcome: list[Any] = [None]
        if self.leads:
            try:
                outcome = [work()]
            except RallyError as error:
                outcome = [error]
        with _reporting_lost_ranks():
            distributed.broadcast_object_list(outcome)
        if isinstance(outcome[0], RallyError):
            raise outcome[0]
        return outcome[0]

    def _summed(self, tensor: Tensor) -> Tensor:
        if self.size > 1:
            with _reporting_lost_ranks():
                distributed.all_reduce(tensor)
        return tensor


def _timeout() -> timedelta:
    text = os.environ.get(TIMEOUT_SETTING, str(TIMEOUT_SECONDS)).strip()
    if not (text.isdecimal() and 0 < int(text) < 10**7):
        raise RallyError(f"{TIMEOUT_SETTING}: should be a whole number of seconds, not {text!r:.60}")
    return timedelta(seconds=int(text))


def _interface_toward_leader() -> dict[str, str]:
    """Name the network interface for gloo, unless the user has.

    By itself gloo listens on the address of the host's own name, which is often a loopback address.
    """
    if "GLOO_SOCKET_IFNAME" in os.environ or "MASTER_ADDR" not in os.environ:
        return {}
    family, kind, _, _, leader = socket.getaddrinfo(os.environ["MASTER_ADDR"], 1, type=socket.SOCK_DGRAM)[0]
    with socket.socket(family, kind) as probe:
        probe.connect(leader)  # this only looks up the route, and sends nothing
        own = probe.getsockname()[0]
    names = [name for name, found in psutil.net_if_addrs().items() if own in [each.address for each in found]]
    is_between_hosts = os.environ.get("LOCAL_WORLD_SIZE") != os.environ.get("WORLD_SIZE")
    is_useful = names and not (is_between_hosts and ipaddress.ip_address(own).is_loopback)
    return {"GLOO_SOCKET_IFNAME": names[0]} if is_useful else {}


@contextlib.contextmanager
def _reporting_lost_ranks() -> Iterator[None]:
    began = time.monotonic()
    try:
        yield
    except RuntimeError as error:
        seconds, cause = _timeout().total_seconds(), "another rank has stopped"
        if time.monotonic() - began >= seconds:
            cause = f"another rank has not answered for {seconds:.0f} s, so its host or the link may be down"
        raise RankLost(f"{cause}; the last checkpoint is kept, so --resume goes on") from error
