"""Threads that share out a kernel's range of games."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from typing import Any


class Crew:
    def __init__(self, threads: int) -> None:
        self.threads = threads
        self._helpers = ThreadPoolExecutor(threads - 1) if threads > 1 else None

    def share(self, kernel: Callable[..., None], arguments: tuple[Any, ...], count: int) -> None:
        """Call `kernel(*arguments, start, stop)` over ranges that cover 0 to `count`."""
        if self._helpers is None:
            return kernel(*arguments, 0, count)
        mine, *theirs = pairwise(count * part // self.threads for part in range(self.threads + 1))
        jobs = [self._helpers.submit(kernel, *arguments, *part) for part in theirs]
        kernel(*arguments, *mine)
        for job in jobs:
            job.result()
        return None

    def __reduce__(self) -> tuple[Any, ...]:
        return Crew, (self.threads,)
