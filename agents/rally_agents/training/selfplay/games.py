"""Games of one set of rules, as the trainer plays them."""

from typing import NamedTuple

import numpy as np

from rally_agents.bots.errors import blamed_on
from rally_agents.bots.kernels import NO_ACTION, NOBODY
from rally_agents.bots.networks.interface import Interface
from rally_agents.bots.runner import Runner
from rally_agents.config import PPOConfig, interpolate
from rally_agents.rewards import Step
from rally_agents.training.imitation.teacher import Teacher, TeacherSeats
from rally_agents.training.selfplay.pool import Pool
from rally_agents.training.selfplay.rewards import OwnReward
from rally_agents.training.selfplay.tally import Tally
from rally_env import Batch, Game
from rally_env.core.rewards import RewardScale

PATIENCE = 2
"""A game is at a standstill after this many rounds in which no seat has gained ground."""
_UNSCALED = RewardScale()


class Played(NamedTuple):
    """What one step has brought in each game."""

    rewards: np.ndarray
    """Games × players: what the learner is trained for."""
    ended: np.ndarray
    rounds: np.ndarray
    """The turns that have passed, over the number of players."""
    outcomes: np.ndarray
    """Games × players: the game's own rewards, in the units of its `reward_scale`."""
    changes: np.ndarray
    """From `Tally`."""


class TrainingGames:
    """The learner holds every seat, but in the first `pool_games` slots only one.

    Its batch makes the moves that leave no choice, whoever holds the seat.
    """

    def __init__(
        self,
        batch: Batch,
        ppo: PPOConfig,
        pool: Pool,
        pool_games: int = 0,
        reward: OwnReward | None = None,
        teacher: Teacher | None = None,
        scale: RewardScale = _UNSCALED,
    ) -> None:
        self.ppo, self.pool, self.pool_games = ppo, pool, pool_games
        self.reward, self._teacher, self._scale = reward, teacher, scale
        self._take(batch)
        Game.deal(batch.variant, 0)  # so that compiling does not count against the run's minutes

    def move_to(self, interface: Interface) -> None:
        """Drop these games for as many under other rules, which `deal` must then start."""
        self._take(interface.batch(len(self.batch), skip_forced=True))

    def learner_holds(self, seats: np.ndarray) -> np.ndarray:
        """Whether the learner plays the given seat of each game.

        It does not if these games have no such seat, or if the game was over as soon as it was dealt.
        """
        holds, games = self.batch.has_seat(seats) & ~self.batch.is_over, np.arange(self.pool_games)
        if self.pool_games:
            holds[games] &= self._runner.holders[games, seats[games] % self.batch.players] == NOBODY
        return holds

    def deal(self, seed: int) -> None:
        self.batch.reset(seed)
        self._chance = np.random.default_rng(seed)
        self._runner.holders.fill(NOBODY)
        for game in range(self.pool_games):
            self._seat_pool(game)
        self._begin(np.ones(len(self.batch), bool))
        self._paid = np.zeros((self.pool_games, self.batch.players))
        self._tally = Tally(self.batch, with_counts=bool(self.reward or self.ppo.auxiliary_weight))
        self._free_until = self.batch.turns + PATIENCE * self.batch.players
        self._has_gained = np.zeros(len(self.batch), bool)

    def play(self, actions: np.ndarray, fraction_done: float) -> Played:
        """Make one decision in every game: the learner's from `actions`, or else the pool's."""
        if self.pool_games:
            with blamed_on("one of league.opponents"):
                theirs = self._runner.choose()
            actions = actions if theirs is None else np.where(theirs == NO_ACTION, actions, theirs)
        batch, ppo = self.batch, self.ppo
        numbered = batch.renumbering.to_numbered(actions) if self.reward and batch.renumbering else actions
        movers, turns_before = batch.to_move.copy(), batch.turns.copy()
        outcomes, terminated, truncated = batch.step(actions)
        ended = terminated | truncated
        self._paid += outcomes[: self.pool_games]
        for game in ended[: self.pool_games].nonzero()[0].tolist():
            self._note_result(self._runner.holders[game].tolist(), self._paid[game].tolist())
            self._paid[game] = 0
            self._seat_pool(game)
        self._begin(ended)

        tallies, changes = self._tally.after_step(ended)
        scaled = self._in_units(outcomes, ended)
        rewards, gains = scaled.copy(), changes[:, :, 0]
        if self.reward:
            seen = *self._tally.for_step(tallies, changes), movers, numbered.copy(), ended.copy()
            rewards = self.reward(Step(outcomes.copy(), *seen, fraction_done))
        if progress_reward := ppo.progress_reward * max(0, 1 - fraction_done / ppo.progress_until):
            rewards += progress_reward * _gains_over_rivals(gains) * ~ended[:, None]
        if cost := interpolate(ppo.standstill_cost, fraction_done):
            rewards -= cost * self._rounds_stood(turns_before, gains, ended)[:, None]
        if ppo.idle_cost:
            rewards[range(len(batch)), movers] -= ppo.idle_cost * self._idled(
                movers, turns_before, gains, ended
            )
        return Played(rewards, ended, (batch.turns - turns_before).clip(0) / batch.players, scaled, changes)

    def _in_units(self, rewards: np.ndarray, ended: np.ndarray) -> np.ndarray:
        """A step's rewards, such that a whole game's add up to its result in the units of the scale."""
        if self._scale == _UNSCALED:
            return rewards
        return (rewards - np.float32(self._scale.centre) * ended[:, None]) / self._scale.spread

    def _take(self, batch: Batch) -> None:
        self.batch = batch
        self._runner = Runner(batch, self.pool.players_for(batch.variant) if self.pool_games else [])
        self.teacher_seats = self._teacher and TeacherSeats(batch, self._teacher)

    def _begin(self, are_new: np.ndarray) -> None:
        self.are_new = are_new
        """Which slots have a game in which no decision has been made yet."""
        if self.teacher_seats:
            for game in are_new.nonzero()[0].tolist():
                self.teacher_seats.join(game, self._runner.holders[game] == NOBODY, self._chance)

    def _note_result(self, holders: list[int], rewards: list[float]) -> None:
        learner = rewards[holders.index(NOBODY)]
        for holder, reward in zip(holders, rewards, strict=True):
            if holder != NOBODY:
                self.pool.note(holder, reward - learner)

    def _seat_pool(self, game: int) -> None:
        if self.pool.bots:
            players = self.batch.players
            holders = self.pool.draw(self._chance, players - 1)
            holders.insert(self._chance.integers(players), NOBODY)
            self._runner.seat(game, holders, self._chance.integers(2**32, size=players).tolist())

    def _rounds_stood(self, turns_before: np.ndarray, gains: np.ndarray, ended: np.ndarray) -> np.ndarray:
        """How much of the last step each game spent at a standstill."""
        turns, players = self.batch.turns, self.batch.players
        has_moved = ended | (gains.clip(0) @ np.ones(players, np.float32) > 0)
        self._free_until = np.where(has_moved, turns + PATIENCE * players, self._free_until)
        return (turns - np.maximum(turns_before, self._free_until)).clip(0) / players

    def _idled(
        self, movers: np.ndarray, turns_before: np.ndarray, gains: np.ndarray, ended: np.ndarray
    ) -> np.ndarray:
        """In which games the last step closed a turn that gained its mover no ground."""
        has_gained = self._has_gained | (gains[range(len(gains)), movers] > 0)
        is_closed = self.batch.turns != turns_before
        self._has_gained = has_gained & ~is_closed & ~ended
        return is_closed & ~ended & ~has_gained


def _gains_over_rivals(gains: np.ndarray) -> np.ndarray:
    """Each seat's gain, less the mean of its rivals'."""
    players = gains.shape[1]
    return gains @ ((players * np.eye(players, dtype=np.float32) - 1) / (players - 1))
