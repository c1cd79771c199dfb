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
"""Beyond this the shares get so small that the threads queue for Python. More, up to one a
core, go to torch itself."""
_TORCH_THREADS = torch.get_num_threads()


class WorkerThreads:
    def __init__(self, threads: int) -> None:
        self.size = min(threads, MOST_THREADS)
        torch.set_num_threads(each := max(1, min(threads, loky.cpu_count()) // self.size))
        self._helpers = ThreadPoolExecutor(self.size - 1 or 1, "rally-train", torch.set_num_threads, (each,))

    def map(self, work: Callable[[Any], T], shares: Iterable[Any]) -> list[T]:
        """The results in order. This thread does the first share."""
        own, *others = shares
        futures = [self._helpers.submit(work, share) for share in others]
        try:
            return [work(own), *(future.result() for future in futures)]
        finally:
            wait(futures)


def default_threads() -> int:
    """One a core, unless OMP_NUM_THREADS or the like said fewer when torch was imported."""
    return min(_TORCH_THREADS, loky.cpu_count(), MOST_THREADS)
