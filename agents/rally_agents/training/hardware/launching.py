"""Starting further ranks on this machine, so that a run needs no `torchrun` to use many cores."""

import contextlib
import os
import socket
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from pathlib import Path
from typing import Any
from unittest import mock

import loky

from rally_agents.training.hardware.ranks import RankLost, Ranks
from rally_env import RallyError

_SECONDS_TO_END = 10


@contextlib.contextmanager
def local_ranks(count: int, work: Callable[[Ranks], Any]) -> Iterator[Ranks]:
    """Join a job of `count` ranks. This process is the first, and each of the others does `work`.

    Under `torchrun`, or if the count is 1, it only joins the job that this process is already part of.
    """
    if (ranks := Ranks()).size > 1 or count == 1:
        with ranks.joined():
            yield ranks
        return
    loopback = {"GLOO_SOCKET_IFNAME": socket.if_indextoname(1)}
    with tempfile.TemporaryDirectory() as folder, mock.patch.dict(os.environ, loopback):
        meeting_point, processes = Path(folder, "ranks").as_uri(), loky.ProcessPoolExecutor(count - 1)
        others = [
            processes.submit(_follow, Ranks(rank, count), meeting_point, work) for rank in range(1, count)
        ]
        try:
            with (ranks := Ranks(0, count)).joined(meeting_point):
                yield ranks
        except RallyError as error:
            raise _with_cause(error, others) from error.__cause__
        finally:
            wait(others, _SECONDS_TO_END)
            processes.shutdown(kill_workers=True)


def _follow(ranks: Ranks, meeting_point: str, work: Callable[[Ranks], Any]) -> None:
    with ranks.joined(meeting_point):
        work(ranks)


def _with_cause(error: RallyError, others: list[Future[None]]) -> RallyError:
    """If this rank has only noticed that another is gone, add what became of that one."""
    failures = (each.exception() for each in wait(others, _SECONDS_TO_END).done)
    causes = (each for each in failures if each and not isinstance(each, RankLost))
    cause = next(causes, None) if isinstance(error, RankLost) else None
    return RankLost(f"{error}. It ended with {type(cause).__name__}: {cause}") if cause else error
