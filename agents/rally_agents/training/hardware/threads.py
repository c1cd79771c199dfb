"""A trainer's threads.

torch would share each small operation among its threads, which spin while they wait for each other, and
so crawl on a busy machine. Here each thread takes a share of the games or of a minibatch, and waits asleep.
"""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor, wait
from typing import Any, TypeVar

import loky
import torch

T = TypeVar("T")
MOST_THREADS = 4
"""With more worker threads than this, the shares are so small that the threads mostly wait for Python's
global lock. Any further threads, up to one a core, are given to torch itself."""
_TORCH_THREADS = torch.get_num_threads()


class WorkerThreads:
    def __init__(self, threads: int) -> None:
        self.size = min(threads, MOST_THREADS)
        torch.set_num_threads(each := max(1, min(threads, loky.cpu_count()) // self.size))
        self._helpers = ThreadPoolExecutor(self.size - 1 or 1, "rally-train", torch.set_num_threads, (each,))

    def map(self, work: Callable[[Any], T], shares: Iterable[Any]) -> list[T]:
        """Call `work` on each share, and return the results in order. The calling thread does the first."""
        shares = list(shares)
        futures = [self._helpers.submit(work, share) for share in shares[1:]]
        try:
            return [*map(work, shares[:1]), *(future.result() for future in futures)]
        finally:
            wait(futures)


def default_threads(ranks: int = 1) -> int:
    """For each rank, one thread for each core of its share."""
    return max(1, min(_cores() // ranks, MOST_THREADS))


def ranks_for_all_cores() -> int:
    """As many ranks as it takes to give each core a worker thread."""
    return max(1, _cores() // MOST_THREADS)


def _cores() -> int:
    """Or fewer, if OMP_NUM_THREADS or the like said so when torch was imported."""
    return min(_TORCH_THREADS, loky.cpu_count())
