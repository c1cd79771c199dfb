"""Where blocks are played: here, in worker processes, or on a Dask cluster. They come back in order."""

import contextlib
import functools
import pickle
import threading
import warnings
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import CancelledError
from typing import Any

import cloudpickle
import loky

from rally_agents.arena.match import Block, Match
from rally_agents.workers import WorkerPool
from rally_env import RallyError
from rally_env.extras import require_extra

CONNECT_SECONDS, CHECK_SECONDS, WORKERLESS_SECONDS = 10, 3.0, 300
_AHEAD = 3
"""Blocks sent out for each worker, so that none idles while memory stays flat."""


class Breakdown(RallyError):
    """The processes or machines that play have failed. The blocks that came back before are good."""


def play_blocks(
    match: Match, blocks: Iterable[range], workers: int, cluster: str | None
) -> Generator[Block, None, None]:
    if cluster is not None:
        return _on_cluster(_packed(match), blocks, cluster)
    if workers > 1:
        return _in_processes(_packed(match), blocks, workers)
    return (match.play(deals) for deals in blocks)


def _in_processes(packed: bytes, blocks: Iterable[range], workers: int) -> Generator[Block, None, None]:
    with contextlib.closing(WorkerPool(workers)) as pool:
        try:
            for future in _in_order(functools.partial(pool.submit, _play, packed), blocks, lambda: pool.size):
                yield future.result()
        except loky.BrokenProcessPool:
            raise Breakdown("a worker process died; a bot may have crashed it or run out of memory") from None


def _on_cluster(packed: bytes, blocks: Iterable[range], address: str) -> Generator[Block, None, None]:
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
            for future in _in_order(submit, blocks, lambda: max(1, sum(client.nthreads().values()))):
                yield _result_from(client, future)
        except KilledWorker:
            raise Breakdown("one block killed several workers; a bot may be crashing them") from None
        except RallyError:
            raise
        except Exception as error:  # Dask has no one class for these
            if client.status != "running" or isinstance(error, OSError | CancelledError):
                raise Breakdown(f"lost the Dask scheduler at {address}") from None
            raise Breakdown(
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
            raise Breakdown(f"the Dask scheduler has had no workers for {WORKERLESS_SECONDS} s")
        if idle_checks == 1:
            warnings.warn(
                f"the Dask scheduler has no workers; waiting up to {WORKERLESS_SECONDS} s for one",
                stacklevel=1,
            )


def _in_order(
    submit: Callable[[range], Any], blocks: Iterable[range], workers: Callable[[], int]
) -> Iterator[Any]:
    """Each block's future, with some more always sent ahead."""
    sent: deque[Any] = deque()
    for deals in blocks:
        sent.append(submit(deals))
        if len(sent) >= _AHEAD * workers():
            yield sent.popleft()
    while sent:
        yield sent.popleft()


def _packed(match: Match) -> bytes:
    """With the bots' weights in it, so that a worker needs none of their files."""
    try:
        return cloudpickle.dumps(match)
    except (pickle.PicklingError, TypeError) as error:
        raise RallyError(
            f"a bot cannot be sent to another process ({error}); name it as module:Class"
        ) from None


def _play(packed: bytes, deals: range) -> Block:
    return _unpacked(packed, threading.get_ident()).play(deals)


@functools.lru_cache(maxsize=64)
def _unpacked(packed: bytes, thread: int) -> Match:
    """Each of a worker's threads has bots of its own."""
    return pickle.loads(packed)
