"""Timing by turns, so that a noisy machine slows both sides of a ratio alike."""

import functools
import multiprocessing
import os
import statistics
import time
from collections.abc import Callable, Hashable, Sequence
from concurrent.futures import Executor, ProcessPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass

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


def worker(stack: ExitStack, prepare: Callable[..., object], *arguments: object) -> Executor:
    """A process that calls `prepare` before all else, and lives as long as the stack."""
    spawn = multiprocessing.get_context("spawn")
    return stack.enter_context(ProcessPoolExecutor(1, spawn, prepare, arguments))


def workers(stack: ExitStack, environments: Sequence[dict[str, str]] = ({}, {})) -> list[Executor]:
    """A process for each set of environment variables."""
    return [worker(stack, _set_variables, each) for each in environments]


def _set_variables(environment: dict[str, str]) -> None:
    os.environ.update(environment)


@dataclass(frozen=True)
class Processes:
    """Each of the workers makes its own work, by `make_work(*arguments)`. They are timed all at once."""

    workers: list[Executor]
    make_work: Callable[..., Work]
    arguments: tuple[Hashable, ...] = ()

    def rate(self, seconds: float) -> float:
        runs = [each.submit(_rate_here, self.make_work, self.arguments, seconds) for each in self.workers]
        return sum(run.result() for run in runs)


def _rate_here(make_work: Callable[..., Work], arguments: tuple[Hashable, ...], seconds: float) -> float:
    return rate(_made_once(make_work, *arguments), seconds)


@functools.cache
def _made_once(make_work: Callable[..., Work], *arguments: Hashable) -> Work:
    return make_work(*arguments)


@dataclass(frozen=True)
class Stopwatch:
    rounds: int
    seconds: float
    clock: Callable[[], float] = time.perf_counter

    def compare(self, what: str, ours: Work | Processes, peer: str, theirs: Work | Processes) -> Row:
        """The medians of each side's rate, and of the rounds' ratios. A first round warms both up."""
        _, *pairs = [(self._rate(ours), self._rate(theirs)) for _ in range(1 + self.rounds)]
        our_rate, their_rate = map(statistics.median, zip(*pairs, strict=True))
        return Row(what, peer, our_rate, their_rate, statistics.median(a / b for a, b in pairs))

    def _rate(self, side: Work | Processes) -> float:
        return rate(side, self.seconds, self.clock) if callable(side) else side.rate(self.seconds)
