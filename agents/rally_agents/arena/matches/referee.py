"""Running bots that may fail: a bot that raises, is too slow or moves illegally forfeits that game."""

import ctypes
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import Future, wait
from itertools import zip_longest
from typing import Any

import numpy as np

from rally_agents.bots.asking import Actions, Request
from rally_agents.bots.base import Outage
from rally_agents.bots.credentials import redacted
from rally_agents.bots.errors import NoLegalAnswer
from rally_agents.bots.external.remote import RemoteBot
from rally_agents.bots.kernels import NO_ACTION, NOBODY
from rally_agents.bots.player import Player
from rally_agents.bots.runner import Runner
from rally_env.core.replay import Forfeit
from rally_env.support.text import printable

CAUSES = ("error", "time", "illegal")


class Foul(Exception):
    """A reason to forfeit a game. Its arguments are one of the CAUSES, and the details."""


class Referee(Runner):
    """A runner that plays each game's opening, times each call of a bot, and stops a game at a foul."""

    def __init__(
        self,
        games: Any,
        players: list[Player],
        openings: Sequence[Sequence[int]],
        move_time: float | None,
        halt: threading.Event | None,
    ) -> None:
        super().__init__(games, players, getattr(games, "history", tuple), copies=False)
        self._openings = np.array(list(zip_longest(*openings, fillvalue=NO_ACTION)))
        """Moves × games."""
        self._untold: defaultdict[int, list[str]] = defaultdict(list)
        """For each seat, the history of the moves for which it was not asked."""
        self._move_time, self._halt = move_time, halt
        self._seconds = dict.fromkeys(map(id, players), 0.0)
        self.forfeits: dict[int, Forfeit] = {}

    def reset(self, player: Player, seed: int, slot: int, seat: int) -> None:
        """A bot that moves in batches gets its seeds with each call, so it is reset only if it remembers."""
        try:
            if slot not in self.forfeits and (player.remembers or not player.needs.observation):
                self._call(player, player.reset, seed)
        except Foul as foul:
            self._forfeit(player, slot, seat, foul)

    def ask(self, player: Player, request: Request) -> Actions:
        """In the opening, a bot is asked only if its memory may need the position. Its answer is not used."""
        if not len(self._openings):
            return self._ask(player, request)
        first, seat = request.slots[0], int(self.games.to_move[request.slots[0]])
        move, given = int(self.decisions[first].sum()) - 1, np.full(len(request.slots), NO_ACTION)
        if move < len(self._openings):
            given = self._openings[move, request.slots]
        history = [*self._untold.pop(seat, ()), *request.history]
        if NO_ACTION not in given and not (player.needs.context or isinstance(player.bot, RemoteBot)):
            self._untold[seat] = history
            return given
        answers = self._ask(player, request._replace(history=history))
        return np.where((given == NO_ACTION) | (answers == NO_ACTION), answers, given)

    def _ask(self, player: Player, request: Request) -> Actions:
        """A bot that fails on several games at once is asked about each alone."""
        try:
            return self._call(player, player.act, request)
        except Foul as foul:
            if len(slots := request.slots) > 1:
                return np.concatenate([self._ask(player, request.row(row)) for row in range(len(slots))])
            self._forfeit(player, int(slots[0]), int(self.games.to_move[slots[0]]), foul)
            return np.array([NO_ACTION])

    def costs(self, holders: np.ndarray) -> dict[str, np.ndarray]:
        """Games × seats for each thing that the bots spent. A bot's time is shared among its decisions."""
        decisions = np.bincount(holders.ravel(), self.decisions.ravel()).clip(1)
        pace = np.array([self._seconds[id(player)] for player in self.players]) / decisions
        costs = {"seconds": (pace[holders] * self.decisions).round(7), "decisions": self.decisions}
        for name in dict.fromkeys(name for player in self.players for name in player.usage):
            costs[name] = np.array([player.usage.get(name, 0) for player in self.players])[holders]
        return costs

    def _call(self, player: Player, function: Callable[[Any], Any], argument: Any) -> Any:
        if self._halt and self._halt.is_set():
            raise Outage("the match has stopped")
        started = time.perf_counter()
        try:
            if self._move_time is None or player.at_once:
                return function(argument)
            return _within(self._move_time, function, argument)
        except (Foul, Outage):
            raise
        except NoLegalAnswer as error:
            raise Foul("illegal", str(error)) from None
        except (Exception, SystemExit) as error:
            raise Foul("error", redacted(f"{type(error).__name__}: {error}")[:300]) from error
        finally:
            self._seconds[id(player)] += time.perf_counter() - started

    def _forfeit(self, player: Player, slot: int, seat: int, foul: Foul) -> None:
        self.forfeits[slot] = Forfeit(seat=seat, cause=foul.args[0], detail=printable(foul.args[1]))
        self.holders[slot] = NOBODY
        player.prepare()  # a program that was stopped starts again before its next move is timed


def _within(seconds: float, function: Callable[[Any], Any], argument: Any) -> Any:
    """A call that overruns is told to exit, which it does as soon as it runs Python again."""
    answer: Future[Any] = Future()

    def work() -> None:
        try:
            answer.set_result(function(argument))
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
