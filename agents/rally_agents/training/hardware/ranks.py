"""Data parallelism among processes, which are called ranks. A lone process is the only rank of its job."""

import contextlib
import os
from collections.abc import Callable, Iterable, Iterator
from datetime import timedelta
from typing import Any, TypeVar

import torch
from torch import Tensor, distributed

from rally_env import RallyError

T = TypeVar("T")
TIMEOUT = timedelta(minutes=5)
"""How long a rank waits for one that has gone silent."""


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
        distributed.init_process_group("gloo", meeting_point, TIMEOUT, self.size, self.rank)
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


@contextlib.contextmanager
def _reporting_lost_ranks() -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:
        raise RankLost(
            "another rank has stopped; the last checkpoint is kept, so --resume goes on"
        ) from error
