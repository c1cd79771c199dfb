"""Where blocks are played: here, in worker processes, or on a Dask cluster. They come back in order."""

import contextlib
import functools
import pickle
import signal
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from typing import Any

import cloudpickle
import loky

from rally_agents.arena.match import Block, Match
from rally_env import RallyError
from rally_env.extras import require_extra

CONNECT_SECONDS = 10
_AHEAD = 3
"""Blocks sent out for each worker, so that none idles while memory stays flat."""


def play_blocks(
    match: Match, blocks: Iterable[range], workers: int, cluster: str | None
) -> Generator[Block, None, None]:
    if cluster is not None:
        return _on_cluster(_packed(match), blocks, cluster)
    if workers > 1:
        return _in_processes(_packed(match), blocks, workers)
    return (match.play(deals) for deals in blocks)


def _in_processes(packed: bytes, blocks: Iterable[range], workers: int) -> Generator[Block, None, None]:
    pool = loky.ProcessPoolExecutor(
        workers, initializer=signal.signal, initargs=(signal.SIGINT, signal.SIG_IGN)
    )
    try:
        yield from _in_order(functools.partial(pool.submit, _play, packed), blocks, lambda: workers)
    except loky.BrokenProcessPool:
        raise RallyError("a worker process died; a bot may have crashed it or run out of memory") from None
    finally:
        pool.shutdown(kill_workers=True)


def _on_cluster(packed: bytes, blocks: Iterable[range], address: str) -> Generator[Block, None, None]:
    require_extra("cluster", "distributed")
    from distributed import Client, KilledWorker

    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise RallyError(f"cannot reach a Dask scheduler at {address}: {error}") from None
    with contextlib.closing(client):
        # As a task and not scattered data, the match outlives any worker that holds it.
        shared = client.submit(bytes, packed, pure=False)
        submit = functools.partial(client.submit, _play, shared, pure=False)
        try:
            yield from _in_order(submit, blocks, lambda: max(1, sum(client.nthreads().values())))
        except KilledWorker:
            raise RallyError("one block killed several workers; a bot may be crashing them") from None


def _in_order(
    submit: Callable[[range], Any], blocks: Iterable[range], workers: Callable[[], int]
) -> Iterator[Block]:
    sent: deque[Any] = deque()
    for deals in blocks:
        sent.append(submit(deals))
        if len(sent) >= _AHEAD * workers():
            yield sent.popleft().result()
    while sent:
        yield sent.popleft().result()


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
