"""Where blocks are played: here, in threads, in processes, or on a Dask cluster. They return in order."""

import contextlib
import functools
import pickle
import threading
import warnings
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping
from concurrent.futures import CancelledError
from multiprocessing.pool import ThreadPool
from typing import Any

import cloudpickle
import loky

from rally_agents.arena.matches.log import GameKey
from rally_agents.arena.matches.match import Block, Match, Write, one_blas_thread
from rally_agents.arena.matches.playing import Result
from rally_agents.bots.base import Outage
from rally_agents.workers import WorkerPool
from rally_env import RallyError
from rally_env.support.extras import require_extra

CONNECT_SECONDS, CHECK_SECONDS, WORKERLESS_SECONDS = 10, 3.0, 300
_AHEAD = 3
"""Blocks sent out for each worker, so that none idles while memory stays flat."""


Work = tuple[range, Mapping[GameKey, Result]]
"""A block's deals, and those of its games that have been played before."""


def play_blocks(
    match: Match, blocks: Iterable[Work], workers: int, cluster: str | None, write: Write | None = None
) -> Generator[Block, None, None]:
    """Games that are played in this process go to `write` as they end."""
    if cluster is not None:
        return _on_cluster(_packed(match), blocks, cluster, match.at_once)
    if workers > 1:
        return _in_processes(_packed(match), blocks, min(workers, match.at_once or workers))
    if (match.at_once or 1) > 1:
        return _in_threads(_packed(match), blocks, match.at_once or 1, write)
    return (match.play(deals, known, write) for deals, known in blocks)


def _in_threads(
    packed: bytes, blocks: Iterable[Work], threads: int, write: Write | None
) -> Generator[Block, None, None]:
    """For bots that mostly wait. Each thread has bots of its own, and none holds up our exit."""
    halt, own = threading.Event(), threading.local()

    def play(work: Work) -> Block:
        if not hasattr(own, "match"):
            own.match = pickle.loads(packed)
        return own.match.play(*work, write, halt)

    with one_blas_thread(), ThreadPool(threads) as pool:
        try:
            for sent in _in_order(
                lambda work: pool.apply_async(play, [work]), blocks, lambda: _AHEAD * threads
            ):
                yield sent.get()
        finally:
            halt.set()


def _in_processes(packed: bytes, blocks: Iterable[Work], workers: int) -> Generator[Block, None, None]:
    with contextlib.closing(WorkerPool(workers)) as pool:
        try:
            submit = functools.partial(pool.submit, _play, packed)
            for future in _in_order(submit, blocks, lambda: _AHEAD * pool.size):
                yield future.result()
        except loky.BrokenProcessPool:
            raise Outage("a worker process died; a bot may have crashed it or run out of memory") from None


def _on_cluster(
    packed: bytes, blocks: Iterable[Work], address: str, at_once: int | None
) -> Generator[Block, None, None]:
    require_extra("cluster", "distributed")
    from distributed import Client, KilledWorker

    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise RallyError(f"cannot reach a Dask scheduler at {address}: {error}") from None
    with contextlib.closing(client):
        try:
            # As a task and not scattered data, the match outlives any worker that holds it.
            shared = client.submit(bytes, packed, pure=False)
            submit = functools.partial(client.submit, _play, shared, pure=False)
            for future in _in_order(
                submit, blocks, lambda: at_once or _AHEAD * max(1, sum(client.nthreads().values()))
            ):
                yield _result_from(client, future)
        except KilledWorker:
            raise Outage("one block killed several workers; a bot may be crashing them") from None
        except RallyError:
            raise
        except Exception as error:  # Dask has no one class for these
            if client.status != "running" or isinstance(error, OSError | CancelledError):
                raise Outage(f"lost the Dask scheduler at {address}") from None
            raise Outage(
                f"the cluster at {address} failed, and may lack this release of rally-env, which both the "
                f"scheduler and the workers need: {type(error).__name__}: {str(error).strip():.200}"
            ) from None


def _result_from(client: Any, future: Any) -> Block:
    """A cluster with no workers may be about to get some, so that is said, and waited out for a time."""
    idle_checks = 0
    while True:
        with contextlib.suppress(TimeoutError):
            return future.result(CHECK_SECONDS)
        idle_checks = 0 if client.nthreads() else idle_checks + 1
        if idle_checks * CHECK_SECONDS > WORKERLESS_SECONDS:
            raise Outage(f"the Dask scheduler has had no workers for {WORKERLESS_SECONDS} s")
        if idle_checks == 1:
            warnings.warn(
                f"the Dask scheduler has no workers; waiting up to {WORKERLESS_SECONDS} s for one",
                stacklevel=1,
            )


def _in_order(
    submit: Callable[[Work], Any], blocks: Iterable[Work], ahead: Callable[[], int]
) -> Iterator[Any]:
    """Each block's future, with some more always sent ahead."""
    sent: deque[Any] = deque()
    for work in blocks:
        sent.append(submit(work))
        if len(sent) >= ahead():
            yield sent.popleft()
    while sent:
        yield sent.popleft()


def _packed(match: Match) -> bytes:
    """With the bots' weights in it, so that a worker needs none of their files."""
    try:
        return cloudpickle.dumps(match)
    except (pickle.PicklingError, TypeError) as error:
        raise RallyError(
            f"a bot cannot be copied for another process or thread ({error}); name it as module:Class"
        ) from None


def _play(packed: bytes, work: Work) -> Block:
    return _unpacked(packed, threading.get_ident()).play(*work)


@functools.lru_cache(maxsize=64)
def _unpacked(packed: bytes, thread: int) -> Match:
    """Each of a worker's threads has bots of its own."""
    return pickle.loads(packed)
