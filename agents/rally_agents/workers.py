"""Worker processes that end with the process that started them, however it ends."""

import contextlib
import multiprocessing
import os
import signal
import threading
from pathlib import Path
from typing import Any

import loky

from rally_agents.imports import finder

MOST_WORKERS_A_CORE = 8
"""More than one a core only helps bots that wait for other machines. Each worker takes some 200 MB."""


class WorkerPool(loky.ProcessPoolExecutor):
    """A pool of processes that ignore Ctrl-C, which is for their parent to act on."""

    def __init__(self, workers: int, env: dict[str, str] | None = None) -> None:
        self.size = min(workers, MOST_WORKERS_A_CORE * loky.cpu_count())
        lifeline, self._held_end = multiprocessing.Pipe(duplex=False)
        super().__init__(
            self.size, initializer=_follow_parent, initargs=(lifeline, finder.locations), env=env
        )

    def close(self) -> None:
        self.shutdown(kill_workers=True)
        self._held_end.close()


def _follow_parent(lifeline: Any, users_modules: dict[str, Path]) -> None:
    def end_with_parent() -> None:
        with contextlib.suppress(EOFError, OSError):
            lifeline.recv()  # nothing is ever sent, and the system closes the other end
        os._exit(1)

    finder.adopt(users_modules)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=end_with_parent, daemon=True).start()
