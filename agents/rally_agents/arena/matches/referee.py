"""Calling a bot that may fail."""

import ctypes
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import Any

from rally_agents.bots.base import NoLegalAnswer, Outage
from rally_env import IllegalAction
from rally_env.support.text import printable

CAUSES = ("error", "time", "illegal")


class Foul(Exception):
    """A reason to forfeit a game."""

    def __init__(self, cause: str, detail: str) -> None:
        super().__init__(cause, detail)
        self.cause, self.detail = cause, printable(detail)


class Referee:
    """Holds one bot to the time limit, and keeps its clock."""

    def __init__(self, move_time: float | None, halt: threading.Event | None = None) -> None:
        self.move_time, self.seconds, self.moves, self._halt = move_time, 0.0, 0, halt

    def call(self, function: Callable[..., Any], *arguments: Any, moves: int = 1) -> Any:
        if self._halt and self._halt.is_set():
            raise Outage("the match has stopped")
        started = time.perf_counter()
        try:
            if self.move_time is None:
                return function(*arguments)
            return _within(self.move_time, function, arguments)
        except (Foul, Outage):
            raise
        except NoLegalAnswer as error:
            raise Foul("illegal", str(error)) from None
        except (Exception, SystemExit) as error:
            raise Foul("error", f"{type(error).__name__}: {error}"[:300]) from error
        finally:
            self.seconds += time.perf_counter() - started
            self.moves += moves


def vetted(check: Callable[..., Any], *arguments: Any) -> Any:
    try:
        return check(*arguments)
    except (IllegalAction, ValueError, TypeError) as error:
        raise Foul("illegal", str(error)) from None


def _within(seconds: float, function: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
    """A call that overruns is told to exit, which it does as soon as it runs Python again."""
    answer: Future[Any] = Future()

    def work() -> None:
        try:
            answer.set_result(function(*arguments))
        except BaseException as error:
            if not answer.done():
                answer.set_exception(error)

    thread = threading.Thread(target=work, daemon=True)
    deadline = time.perf_counter() + seconds
    thread.start()
    wait([answer], max(0, deadline - time.perf_counter()))
    if not answer.done():
        ctypes.pythonapi.PyThreadState_SetAsyncExc(
            ctypes.c_ulong(thread.ident or 0), ctypes.py_object(SystemExit)
        )
    elif time.perf_counter() <= deadline:
        return answer.result()
    raise Foul("time", f"took more than {seconds:g} s for a move")
