"""Playing a match's blocks in this thread, in threads, in processes or on a Dask cluster."""

import contextlib
import functools
import pickle
import secrets
import threading
import warnings
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping
from concurrent.futures import CancelledError
from multiprocessing.pool import ThreadPool
from typing import Any, Protocol

import cloudpickle
import loky

from rally_agents.arena.matches.log import GameKey
from rally_agents.arena.matches.match import Block, Match, Write, one_blas_thread
from rally_agents.arena.matches.playing import Result
from rally_agents.bots.base import Outage
from rally_agents.bots.external.user_bot import Origin, origin_of
from rally_agents.bots.player import Player
from rally_agents.imports import finder
from rally_agents.workers import WorkerPool
from rally_env import RallyError
from rally_env.support.extras import require_extra

CONNECT_SECONDS, CHECK_SECONDS, WORKERLESS_SECONDS = 10, 3.0, 300
_AHEAD = 3
"""How many blocks are sent out for each worker: enough that none idles, and few enough to bound memory."""


Work = tuple[range, Mapping[GameKey, Result]]
"""A block's deals, and those of its games that have been played before."""


class Job(Protocol):
    """What every worker gets one copy of, such as a `Match`. Its `play` takes one piece of work."""

    bots: list[Player]

    @property
    def at_once(self) -> int | None: ...
    def play(self, *work: Any, **options: Any) -> Any: ...


def play_elsewhere(
    job: Job, pieces: Iterable[Any], workers: int, cluster: str | None
) -> Generator[Any, None, None]:
    """Yield `job.play(*piece)` for each piece in order, from a cluster or else from worker processes."""
    if cluster is not None:
        return _on_cluster(_packed(job), pieces, cluster, job.at_once)
    return _in_processes(_packed(job), pieces, min(workers, job.at_once or workers))


def play_blocks(
    match: Match, blocks: Iterable[Work], workers: int, cluster: str | None, write: Write | None = None
) -> Generator[Block, None, None]:
    """Yield the played blocks in order. Games that are played in this process go to `write` as they end."""
    if cluster is not None or workers > 1:
        return play_elsewhere(match, blocks, workers, cluster)
    if (match.at_once or 1) > 1:
        return _in_threads(_packed(match), blocks, match.at_once or 1, write)
    return (match.play(deals, known, write) for deals, known in blocks)


def _in_threads(
    packed: bytes, blocks: Iterable[Work], threads: int, write: Write | None
) -> Generator[Block, None, None]:
    """Play bots that mostly wait. Each thread has its own copies of them, and never delays our exit."""
    halt, own = threading.Event(), threading.local()

    def play(work: Work) -> Block:
        if not hasattr(own, "match"):
            own.match = _unpack(packed)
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
    """Wait for a block. If the cluster has no workers, warn and wait a while, since some may be starting."""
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
    """Yield each block's future in order, while keeping some later blocks submitted."""
    sent: deque[Any] = deque()
    for work in blocks:
        sent.append(submit(work))
        if len(sent) >= ahead():
            yield sent.popleft()
    while sent:
        yield sent.popleft()


def _packed(match: Job) -> bytes:
    """Pickle a match with its bots' weights, so that a worker needs none of their files.

    A random tag keeps a long-lived worker from reusing the bots of an earlier match with the same names.
    """
    try:
        origins = _origins(match)
        return pickle.dumps((secrets.token_hex(), finder.locations, origins, cloudpickle.dumps(match)))
    except (pickle.PicklingError, TypeError) as error:
        raise RallyError(
            f"a bot cannot be copied for another process or thread ({error}); name it as module:Class"
        ) from None


def _origins(match: Job) -> list[Origin | None]:
    return [origin_of(player.bot) for player in match.bots]


def _play(packed: bytes, work: Work) -> Block:
    return _match_of_thread(packed, threading.get_ident()).play(*work)


@functools.lru_cache(maxsize=64)
def _match_of_thread(packed: bytes, thread: int) -> Match:
    """Each of a worker's threads has its own copies of the bots."""
    return _unpack(packed)


def _unpack(packed: bytes) -> Match:
    """Rebuild a match in a worker, and check that each user's bot has the same code as in the parent."""
    _, users_modules, origins, pickled = pickle.loads(packed)
    finder.adopt(users_modules)
    try:
        match: Match = pickle.loads(pickled)
    except (RallyError, ImportError, AttributeError) as error:
        raise RallyError(
            f"a worker cannot load what this process has loaded: {error}. "
            "A bot's code must be in a module or file that the workers can import"
        ) from None
    for home, here in zip(origins, _origins(match), strict=True):
        if home and here and home.sources != here.sources:
            raise RallyError(f"a worker finds other code for {home.name} than this process has loaded")
    return match
