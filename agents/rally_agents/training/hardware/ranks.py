"""Data parallelism among processes, which are called ranks. A lone process is the only rank of its job."""

import contextlib
import ipaddress
import os
import socket
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, TypeVar
from unittest import mock

import psutil
import torch
from torch import Tensor, distributed

from rally_env import RallyError

T = TypeVar("T")
TIMEOUT_SETTING, TIMEOUT_SECONDS = "RALLY_RANK_TIMEOUT", 300
"""How long a rank under torchrun waits for one that has gone silent. It must cover rank 0's evaluations."""
_LOCAL_TIMEOUT = timedelta(days=7)
"""On one machine a rank's death is noticed at once, so a silent one is only busy."""


class RankLost(RallyError):
    """Another rank has stopped."""


@dataclass(frozen=True)
class Ranks:
    """This process's place among those of a run. The ranks of a *team* divide one `ppo.games` among them."""

    rank: int = 0
    size: int = 1
    team_size: int = 1
    is_torchruns: bool = False

    @classmethod
    def of_torchrun(cls) -> "Ranks":
        """Return this process's place in the job that `torchrun` has started; without one, it is alone."""
        size = int(os.environ.get("WORLD_SIZE", 1))
        return cls(int(os.environ.get("RANK", 0)), size, is_torchruns=size > 1)

    @property
    def leads(self) -> bool:
        return self.rank == 0

    @property
    def teams(self) -> int:
        return self.size // self.team_size

    @property
    def on_host(self) -> int:
        """Its number among the ranks of its machine."""
        return int(os.environ.get("LOCAL_RANK", self.rank))

    def share_of(self, games: int) -> int:
        """How many of its team's games this rank plays."""
        return len(range(self.rank % self.team_size, games, self.team_size))

    @contextlib.contextmanager
    def joined(self, store: Any = None) -> Iterator["Ranks"]:
        """Connect to the other ranks for the block: on this machine by a store, or else as torchrun says."""
        if self.size == 1:
            yield self
            return
        usual_hook = sys.excepthook  # torch's would put the rank before all later tracebacks
        try:
            with mock.patch.dict(
                os.environ, _interface_with("127.0.0.1") if store else _interface_to_leader()
            ):
                distributed.init_process_group("gloo", None, self._timeout, self.size, self.rank, store)
        except (RuntimeError, OSError) as error:
            raise RankLost(f"the ranks cannot reach each other: {str(error).splitlines()[0]}") from error
        try:
            yield self
        finally:
            distributed.destroy_process_group()
            sys.excepthook = usual_hook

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
        with self._reporting_lost_ranks():
            distributed.broadcast_object_list(outcome)
        if isinstance(outcome[0], RallyError):
            raise outcome[0]
        return outcome[0]

    def _summed(self, tensor: Tensor) -> Tensor:
        if self.size > 1:
            with self._reporting_lost_ranks():
                distributed.all_reduce(tensor)
        return tensor

    @property
    def _timeout(self) -> timedelta:
        if not self.is_torchruns:
            return _LOCAL_TIMEOUT
        text = os.environ.get(TIMEOUT_SETTING, str(TIMEOUT_SECONDS)).strip()
        if not (text.isdecimal() and 0 < int(text) < 10**7):
            raise RallyError(f"{TIMEOUT_SETTING}: should be a whole number of seconds, not {text!r:.60}")
        return timedelta(seconds=int(text))

    @contextlib.contextmanager
    def _reporting_lost_ranks(self) -> Iterator[None]:
        began = time.monotonic()
        try:
            yield
        except RuntimeError as error:
            seconds, cause = self._timeout.total_seconds(), "another rank has stopped"
            if time.monotonic() - began >= seconds:
                cause = (
                    f"another rank has not answered for {seconds:.0f} s, so its host or the link may be down"
                )
            raise RankLost(f"{cause}; the last checkpoint is kept, so --resume goes on") from error


def _interface_with(address: str) -> dict[str, str]:
    """Tell gloo the interface that has an address. It knows them by psutil's names, and not `socket`'s."""
    interfaces = psutil.net_if_addrs().items()
    names = [name for name, found in interfaces if address in [each.address for each in found]]
    return {"GLOO_SOCKET_IFNAME": names[0]} if names else {}


def _interface_to_leader() -> dict[str, str]:
    """Name the network interface for gloo, unless the user has.

    By itself gloo listens on the address of the host's own name, which is often a loopback address.
    """
    if "GLOO_SOCKET_IFNAME" in os.environ or "MASTER_ADDR" not in os.environ:
        return {}
    family, kind, _, _, leader = socket.getaddrinfo(os.environ["MASTER_ADDR"], 1, type=socket.SOCK_DGRAM)[0]
    with socket.socket(family, kind) as probe:
        probe.connect(leader)  # this only looks up the route, and sends nothing
        own = probe.getsockname()[0]
    is_between_hosts = os.environ.get("LOCAL_WORLD_SIZE") != os.environ.get("WORLD_SIZE")
    return {} if is_between_hosts and ipaddress.ip_address(own).is_loopback else _interface_with(own)
