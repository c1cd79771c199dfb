"""Timing by turns, so that a noisy machine slows both sides of a ratio alike."""

import statistics
import time
from collections.abc import Callable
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
    target: float | None


@dataclass(frozen=True)
class Stopwatch:
    rounds: int
    seconds: float

    def rate(self, work: Work, clock: Callable[[], float]) -> float:
        done, started = 0, clock()
        while (spent := clock() - started) < self.seconds or not done:
            done += work()
        return done / spent

    def compare(
        self,
        what: str,
        ours: Work,
        peer: str,
        theirs: Work,
        target: float | None = None,
        clock: Callable[[], float] = time.perf_counter,
    ) -> Row:
        """The medians of each side's rate, and of the rounds' ratios."""
        ours(), theirs()
        pairs = [(self.rate(ours, clock), self.rate(theirs, clock)) for _ in range(self.rounds)]
        our_rate, their_rate = map(statistics.median, zip(*pairs, strict=True))
        return Row(what, peer, our_rate, their_rate, statistics.median(a / b for a, b in pairs), target)
