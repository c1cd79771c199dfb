"""Games of one set of rules, as the trainer plays them."""

from typing import NamedTuple

import numpy as np

from rally_agents.bots.base import blamed_on
from rally_agents.bots.seating import Seating
from rally_agents.training.pool import Pool
from rally_env import Batch, Game


class Outcome(NamedTuple):
    rewards: np.ndarray  # games × players
    ended: np.ndarray  # finished or cut off


class Table:
    """The learner holds every seat, but in the first `pool_games` slots only one.

    Moves that leave no choice are made at once, whoever holds the seat.
    """

    def __init__(self, batch: Batch, pool: Pool, pool_games: int) -> None:
        self.batch, self.pool, self.pool_games = batch, pool, pool_games
        self._seating = Seating(batch, pool.bots)
        Game.deal(batch.variant, 0)  # so that compiling does not count against the run's minutes

    @property
    def learner_seats(self) -> np.ndarray:
        """Games × players: whether the learner holds the seat."""
        return self._seating.holders == Seating.NOBODY

    def deal(self, seed: int) -> None:
        self.batch.reset(seed)
        self._chance = np.random.default_rng(seed)
        self._seating.holders.fill(Seating.NOBODY)
        for game in range(self.pool_games):
            self._seat_pool(game)
        self.batch.observe(0)
        self._play_forced(self._step(np.zeros(len(self.batch), int), np.zeros(len(self.batch), bool)))
        self._progress = self.batch.progress()

    def play(self, actions: np.ndarray, progress_reward: float) -> Outcome:
        """One decision in every game: the learner's from `actions`, or else the pool's.

        `progress_reward` is what a seat earns for gaining the whole course on the average rival.
        """
        if self.pool_games:
            movers = self._seating.movers()
            with blamed_on("one of league.opponents"):
                actions = np.where(movers == Seating.NOBODY, actions, self._seating.moves(movers))
        rewards, ended = self._play_forced(self._step(actions, None))
        if progress_reward:
            rewards += progress_reward * self._ground_gained() * ~ended[:, None]
        return Outcome(rewards, ended)

    def _play_forced(self, outcome: Outcome) -> Outcome:
        """Add what the forced moves bring to `outcome`."""
        rewards, ended = outcome
        while (forced := self.batch.masks.sum(axis=1, dtype=np.uint8) == 1).any():
            actions = np.zeros(len(forced), int)
            actions[forced] = self.batch.masks[forced].argmax(axis=1)
            more = self._step(actions, forced)
            rewards, ended = rewards + more.rewards * ~ended[:, None], ended | more.ended
        return Outcome(rewards, ended)

    def _step(self, actions: np.ndarray, where: np.ndarray | None) -> Outcome:
        rewards, terminated, truncated = self.batch.step(actions, where)
        ended = terminated | truncated
        for game in np.flatnonzero(ended[: self.pool_games]).tolist():
            self._note_result(self._seating.holders[game].tolist(), rewards[game].tolist())
            self._seat_pool(game)
        return Outcome(rewards, ended)

    def _note_result(self, holders: list[int], rewards: list[float]) -> None:
        learner = rewards[holders.index(Seating.NOBODY)]
        for holder, reward in zip(holders, rewards, strict=True):
            if holder != Seating.NOBODY:
                self.pool.note(holder, reward - learner)

    def _seat_pool(self, game: int) -> None:
        if self.pool.bots:
            players = self.batch.players
            holders = self.pool.draw(self._chance, players - 1)
            holders.insert(self._chance.integers(players), Seating.NOBODY)
            self._seating.seat(game, holders, self._chance.integers(2**32, size=players).tolist())

    def _ground_gained(self) -> np.ndarray:
        """Each seat's progress since the last call, less the mean of its rivals'."""
        before, self._progress = self._progress, self.batch.progress()
        gains = self._progress - before
        return gains - (gains.sum(axis=1, keepdims=True) - gains) / (self.batch.players - 1)
