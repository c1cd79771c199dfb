"""Holding back Ctrl-C and SIGTERM until a run has been saved."""

import contextlib
import signal
import threading
from collections.abc import Iterator

from rally_agents.training.algorithm.ppo import Trainer

STOP_SIGNALS = signal.SIGINT, signal.SIGTERM


@contextlib.contextmanager
def signals_held_back(trainer: Trainer) -> Iterator[list[signal.Signals]]:
    """Within the block, a signal only asks the trainer to stop after the update that is under way.

    A second Ctrl-C interrupts at once, but not under torchrun, which repeats the first. A signal that is
    being ignored stays ignored.

    Yields:
        A list which, once the block has ended, holds the signals that reached any rank. `deliver` takes it.
    """
    received: list[signal.Signals] = []

    def request_stop(number: int, _: object) -> None:
        if received and number == signal.SIGINT and not trainer.ranks.is_torchruns:
            raise KeyboardInterrupt
        received.append(signal.Signals(number))
        trainer.stop_requested = True

    usual = {number: signal.signal(number, request_stop) for number in _catchable_signals()}
    try:
        yield received
        # Adding these up also makes every rank wait until the last checkpoint is written.
        counts = trainer.ranks.total(*map(received.count, STOP_SIGNALS))
    finally:
        for number, handler in usual.items():
            signal.signal(number, handler)
    received[:] = [
        each for each, count in zip(STOP_SIGNALS, counts, strict=True) if count or each in received
    ]


def deliver(signals: list[signal.Signals], note: str | None) -> None:
    """Let the signals have the effect that they would have had. An exception that results gets the note."""
    try:
        for number in signals:
            is_fatal = signal.getsignal(number) == signal.SIG_DFL
            signal.raise_signal(number)
            if is_fatal:  # but not to the first process of a container
                raise SystemExit(128 + number)
    except BaseException as stop:
        if note:
            stop.add_note(note)
        raise


def _catchable_signals() -> list[signal.Signals]:
    """Only the main thread can set handlers, and one that was set outside Python could not be put back."""
    if threading.current_thread() is not threading.main_thread():
        return []
    return [number for number in STOP_SIGNALS if signal.getsignal(number) not in (signal.SIG_IGN, None)]
