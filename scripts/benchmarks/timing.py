"""Timing by turns, so that a noisy machine slows both sides of a ratio alike."""

import multiprocessing
import os
import statistics
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, Self

Work = Callable[[], int]
"""Does a little work, and says how many decisions that was."""


@dataclass(frozen=True)
class Row:
    what: str
    peer: str
    ours: float
    theirs: float
    ratio: float


def rate(work: Work, seconds: float, clock: Callable[[], float] = time.perf_counter) -> float:
    done, started = 0, clock()
    while (spent := clock() - started) < seconds or not done:
        done += work()
    return done / spent


class Timed(Protocol):
    """Work that is done in other processes, and timed there."""

    def rate(self, seconds: float) -> float: ...


class Processes:
    """Each makes its own work, under its own environment variables. They are timed all at once."""

    def __init__(
        self, make_work: Callable[[], Work], environments: Sequence[dict[str, str]] = ({}, {})
    ) -> None:
        self._pipes, spawn = [], multiprocessing.get_context("spawn")
        for environment in environments:
            ours, theirs = spawn.Pipe()
            spawn.Process(target=_serve, args=(make_work, environment, theirs), daemon=True).start()
            self._pipes.append(ours)

    def rate(self, seconds: float) -> float:
        for pipe in self._pipes:
            pipe.send(seconds)
        return sum(pipe.recv() for pipe in self._pipes)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for pipe in self._pipes:
            pipe.send(None)


def _serve(make_work: Callable[[], Work], environment: dict[str, str], pipe: Any) -> None:
    os.environ.update(environment)
    work = make_work()
    for seconds in iter(pipe.recv, None):
        pipe.send(rate(work, seconds))


@dataclass(frozen=True)
class Stopwatch:
    rounds: int
    seconds: float
    clock: Callable[[], float] = time.perf_counter

    def compare(self, what: str, ours: Work | Timed, peer: str, theirs: Work | Timed) -> Row:
        """The medians of each side's rate, and of the rounds' ratios. A first round warms both up."""
        _, *pairs = [(self._rate(ours), self._rate(theirs)) for _ in range(1 + self.rounds)]
        our_rate, their_rate = map(statistics.median, zip(*pairs, strict=True))
        return Row(what, peer, our_rate, their_rate, statistics.median(a / b for a, b in pairs))

    def _rate(self, side: Work | Timed) -> float:
        return rate(side, self.seconds, self.clock) if callable(side) else side.rate(self.seconds)
