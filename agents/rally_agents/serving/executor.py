"""Running bots so that a slow one holds up no other request."""

import asyncio
from collections import defaultdict
from collections.abc import Callable
from typing import TypeVar

import loky
from starlette.exceptions import HTTPException

from rally_agents.bots.player import Player
from rally_agents.serving.advice import BotFailure
from rally_agents.serving.memory import keeps_to_itself
from rally_agents.workers import WorkerPool

T = TypeVar("T")
MAX_WAITING = 64
"""The most requests for slow bots that may be under way or queued."""
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")


class BotExecutor:
    """Quick bots answer at once, searches in worker processes, and other people's bots in threads."""

    def __init__(self, workers: int) -> None:
        self._workers, self._waiting = workers, 0
        self._pool = WorkerPool(workers, _ONE_THREAD)
        self._locks: defaultdict[int, asyncio.Lock] = defaultdict(asyncio.Lock)

    async def run(self, player: Player, work: Callable[[], T]) -> T:
        """Do work that takes one turn of a bot, and return its result."""
        return work() if player.is_quick and player.is_local else await self.wait_for(player, work)

    async def wait_for(self, player: Player, work: Callable[[], T]) -> T:
        """Do slow work of a bot off the event loop, and return its result."""
        if self._waiting >= MAX_WAITING:
            raise HTTPException(429, f"{MAX_WAITING} requests are waiting for slow bots; try again shortly")
        self._waiting += 1
        try:
            if player.is_local and not keeps_to_itself(player):
                return await self._in_worker(work)
            async with self._locks[id(player.bot)]:
                return await asyncio.to_thread(work)
        finally:
            self._waiting -= 1

    def close(self) -> None:
        self._pool.close()

    async def _in_worker(self, work: Callable[[], T]) -> T:
        pool = self._pool
        try:
            return await asyncio.wrap_future(pool.submit(work))
        except loky.BrokenProcessPool:
            self._pool = WorkerPool(self._workers, _ONE_THREAD) if pool is self._pool else self._pool
            raise BotFailure("the search's process died; try again") from None
