"""Starting further ranks on this machine, so that a run needs no `torchrun` to use many cores."""

import contextlib
import multiprocessing
import os
import tempfile
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, FIRST_EXCEPTION, Future, wait
from pathlib import Path

from loky.process_executor import ShutdownExecutorError
from torch import distributed

from rally_agents.training.hardware.ranks import RankLost, Ranks
from rally_agents.workers import WorkerPool
from rally_env import InvalidGame, RallyError

LARGEST_TEAM = 4
"""Each rank takes every step of the optimiser, so smaller shares of a minibatch would gain little."""
_SECONDS_TO_END = 10
_READY = "ready"


def can_start_ranks() -> bool:
    """Whether this process is free to lead others: it is not itself one of a job's or a sweep's workers."""
    is_worker = multiprocessing.parent_process() or threading.current_thread() is not threading.main_thread()
    return distributed.is_available() and not is_worker and "WORLD_SIZE" not in os.environ


@contextlib.contextmanager
def local_ranks(teams: int, team_size: int, work: Callable[[Ranks], None]) -> Iterator[Ranks]:
    """Join a job of `teams` × `team_size` ranks. This process is the first, and each other does `work`.

    The others end with this one, however it ends.
    """
    if (size := teams * team_size) == 1:
        yield Ranks()
        return
    with (
        tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder,
        contextlib.closing(WorkerPool(size - 1)) as pool,
    ):
        if pool.size < size - 1:
            raise RallyError(f"ranks: {size} processes are too many for this machine's cores")
        file, (first, *rest) = str(Path(folder, "ranks")), (Ranks(n, size, team_size) for n in range(size))
        store, others = distributed.FileStore(file, size), [pool.submit(_follow, n, file, work) for n in rest]
        try:
            while store.add(_READY, 0) < len(others):
                if wait(others, 0.05, FIRST_COMPLETED).done:
                    raise RankLost("another rank could not start")
            threading.Thread(target=_end_at_failure, args=(others, pool), daemon=True).start()
            with first.joined(store):
                yield first
        except RankLost as error:
            raise _with_cause(error, others) from error.__cause__


def _follow(ranks: Ranks, file: str, work: Callable[[Ranks], None]) -> None:
    (store := distributed.FileStore(file, ranks.size)).add(_READY, 1)
    with ranks.joined(store):
        work(ranks)


def _end_at_failure(others: list[Future[None]], pool: WorkerPool) -> None:
    """A rank that has raised may keep its connections open, and the first would wait for it for ever."""
    if any(each.exception() for each in wait(others, return_when=FIRST_EXCEPTION).done):
        pool.shutdown(wait=False, kill_workers=True)


def _with_cause(error: RankLost, others: list[Future[None]]) -> RallyError:
    """This rank has only noticed that another is gone, so add what became of that one."""
    failures = (each.exception() for each in wait(others, _SECONDS_TO_END).done)
    effects = RankLost, ShutdownExecutorError
    cause = next((each for each in failures if each and not isinstance(each, effects)), None)
    if isinstance(cause, InvalidGame):
        return cause
    return RankLost(f"{error}. It ended with {type(cause).__name__}: {cause}") if cause else error
