"""Threads that share out a kernel's range of games."""

import queue
import threading
import weakref
from collections.abc import Callable
from typing import Any

Job = tuple[Callable[..., None], tuple[Any, ...]]


class Crew:
    """Like a thread pool, without the futures, which cost as much as stepping a few hundred games."""

    def __init__(self, threads: int) -> None:
        self.threads = threads
        self._jobs: queue.SimpleQueue[Job | None] = queue.SimpleQueue()
        self._done: queue.SimpleQueue[BaseException | None] = queue.SimpleQueue()
        for _ in range(threads - 1):
            threading.Thread(target=_work, args=(self._jobs, self._done), daemon=True).start()
            weakref.finalize(self, self._jobs.put, None)

    def share(self, kernel: Callable[..., None], arguments: tuple[Any, ...], count: int) -> None:
        """Call `kernel(*arguments, start, stop)` over ranges that cover 0 to `count`."""
        for part in range(1, self.threads):
            self._jobs.put(
                (kernel, (*arguments, count * part // self.threads, count * (part + 1) // self.threads))
            )
        try:
            kernel(*arguments, 0, count // self.threads)
        finally:
            failures = [self._done.get() for _ in range(self.threads - 1)]
        for failure in filter(None, failures):
            raise failure

    def __reduce__(self) -> tuple[Any, ...]:
        return Crew, (self.threads,)


def _work(jobs: queue.SimpleQueue[Job | None], done: queue.SimpleQueue[BaseException | None]) -> None:
    while job := jobs.get():
        try:
            job[0](*job[1])
        except Exception as failure:
            done.put(failure)
        else:
            done.put(None)
