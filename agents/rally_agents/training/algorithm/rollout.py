"""The rollout buffer: the decisions that were made since the last update, and their advantages."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from rally_agents.config import PPOConfig
from rally_agents.training.algorithm.advantages import seat_advantages
from rally_agents.training.algorithm.forecasts import OUTCOME_SHARE, Forecasts
from rally_agents.training.selfplay.games import Played
from rally_agents.training.selfplay.league import League
from rally_agents.training.sequences import END, packed, spans


class Minibatch(NamedTuple):
    """Copies of some rows of a rollout. With memory they are `packed` sequences."""

    observations: np.ndarray
    masks: np.ndarray
    actions: np.ndarray
    log_probs: np.ndarray
    advantages: np.ndarray
    returns: np.ndarray
    in_sample: np.ndarray
    """Whether the row is one of those that the outcome is learnt from."""
    forecasts: np.ndarray | None
    targets: np.ndarray | None
    states: np.ndarray | None
    """With memory, the state before each sequence."""
    widths: list[int]
    """With memory, how many sequences reach each step."""


class Rollout:
    """Arrays of steps × games decisions. Further rows hold what each waiting seat saw at the first step.

    A rollout's end is bootstrapped from the value of waiting seats' observations, so those must be
    trained too. They get a mask with a single legal action, which leaves the policy no gradient.
    """

    def __init__(self, steps: int, league: League, state_size: int = 0, forecasts: int = 0) -> None:
        self.steps, self._league = steps, league
        rows = (steps + league.players - 1, league.games)
        self.observations = np.zeros((*rows, *league.interface.layout.shape), np.float32)
        self.masks = np.zeros((*rows, len(league.interface.action_names)), np.int8)
        self.masks[steps:, :, 0] = 1
        self.actions, self.seats = np.zeros(rows, np.int64), np.zeros(rows, np.int64)
        self.is_learner = np.zeros(rows, bool)
        self.log_probs, self.advantages, self.returns = (np.zeros(rows, np.float32) for _ in range(3))
        self.values = np.zeros((steps, league.games), np.float32)
        self.rewards = np.zeros((steps, league.games, league.players), np.float32)
        self.ended = np.zeros((steps, league.games), bool)
        self._rounds = np.zeros((steps, league.games), np.float32)
        self.forecasts = Forecasts(steps, league.games, league.players, forecasts // 2) if forecasts else None
        self._in_sample = np.zeros(rows, bool)
        self.targets = np.zeros(self.masks.shape, np.float32) if league.teacher else None
        """The teacher's probability for each action."""
        self.memory = Memory(rows, league.players, state_size) if state_size else None

    @property
    def decisions(self) -> int:
        """How many of the steps were the learner's."""
        return int(self.is_learner[: self.steps].sum())

    def observe(self, step: int) -> None:
        """Record what each game's mover sees before this step, and before the first what the others see."""
        league, waiting = self._league, range(self.steps, len(self.seats)) if step == 0 else ()
        league.look(self.observations[step], self.masks[step], self.seats[step])
        for places, row in enumerate(waiting, start=1):
            self.seats[row] = (self.seats[step] + places) % league.players
            league.observe(self.seats[row], self.observations[row])
        if self.memory:
            self.memory.forget(league.are_new())
        for row in (step, *waiting):
            self.is_learner[row] = league.learner_holds(self.seats[row])
            if self.memory:
                self.memory.record(row, self.seats[row])

    def record(self, step: int, rows: slice, played: Played) -> None:
        """Note what a step has brought in some games."""
        self.rewards[step, rows, : played.rewards.shape[1]] = played.rewards
        self.ended[step, rows], self._rounds[step, rows] = played.ended, played.rounds
        if self.forecasts:
            self.forecasts.record(step, rows, played)

    def last_seen(self) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray | None]]:
        """Yield, for each seat, the games that have it, its last observations, and any states."""
        league, memory, observations = self._league, self.memory, np.empty_like(self.observations[0])
        if memory:
            memory.forget(league.are_new())
        for seat in range(league.players):
            games = np.flatnonzero(league.observe(np.full(league.games, seat), observations))
            yield games, observations[games], memory.current[games, seat] if memory else None

    def estimate_advantages(self, last: np.ndarray, ppo: PPOConfig) -> None:
        """Work out the returns and the normalised advantages.

        `last` is games × players × outputs: each seat's value after the last step, and then its forecasts.
        """
        played, discounts = slice(self.steps), (1 - ppo.haste) ** self._rounds * ~self.ended
        advantages, first_returns = seat_advantages(
            self.seats[played], self.values, self.rewards, discounts, last[..., 0], ppo.gamma, ppo.gae_lambda
        )
        if self.forecasts:
            self.forecasts.estimate_targets(
                self.seats, self.ended, self._rounds, last[..., 1:], ppo.gae_lambda
            )
        self.returns[played] = self.values + advantages
        self.returns[self.steps :] = np.take_along_axis(first_returns.T, self.seats[self.steps :], axis=0)
        own = advantages[self.is_learner[played]] if self.decisions else advantages
        self.advantages[played] = (advantages - own.mean()) / (own.std() + 1e-8)

    def select(self, keep: float, chance: np.random.Generator) -> np.ndarray:
        """Return the flat indices to train on: waiting seats, and the `keep` share with the most advantage.

        With memory they are sequences: a seat's decisions in a game are kept or dropped together.
        """
        if self.forecasts:  # against the pool the outcome is not what it is between equals
            games = self._league.are_self_play()
            is_drawn = chance.random(self.is_learner.shape, np.float32) < OUTCOME_SHARE
            self._in_sample = self.is_learner & is_drawn & (games | ~games.any())
        if self.memory:
            return self._select_sequences(self.memory, keep)
        chosen, sizes = self.is_learner.copy(), np.abs(self.advantages[: self.steps])
        if self.decisions:
            chosen[: self.steps] &= ~(sizes < np.quantile(sizes[chosen[: self.steps]], 1 - keep))
        return np.flatnonzero(chosen | self._in_sample)

    def minibatch(self, chosen: np.ndarray, fewest: int = 1) -> Minibatch:
        """Gather some of what `select` chose. If they are under `fewest`, they are repeated."""
        rows, widths = packed(chosen if len(chosen) >= fewest else chosen.repeat(fewest, axis=0))
        columns = self.observations, self.masks, self.actions, self.log_probs, self.advantages, self.returns
        return Minibatch._make(
            [
                *(_rows_of(column, rows) for column in columns),
                _rows_of(self._in_sample, rows),
                self.forecasts and _rows_of(self.forecasts.targets, rows),
                None if self.targets is None else _rows_of(self.targets, rows),
                _rows_of(self.memory.at_rows, rows[: widths[0]]) if self.memory else None,
                widths,
            ]
        )

    def _select_sequences(self, memory: "Memory", keep: float) -> np.ndarray:
        played = memory.sequences(self.seats[: self.steps], self.is_learner[: self.steps])
        if self.decisions:
            sizes = np.abs(self.advantages.take(played)).mean(axis=1, where=played != END)
            lengths = (played != END).sum(axis=1)
            played = played[~(sizes < np.quantile(sizes.repeat(lengths), 1 - keep))]
        waiting = self.values.size + np.flatnonzero(self.is_learner[self.steps :])
        return np.concatenate([played, spans(waiting, np.ones_like(waiting), self.steps)])


class Memory:
    """The recurrent state of each seat in each game, and the one that each row was decided in."""

    def __init__(self, rows: tuple[int, int], players: int, size: int) -> None:
        self.at_rows = np.zeros((*rows, size), np.float32)
        self.current = np.zeros((rows[1], players, size), np.float32)
        self._games = np.arange(rows[1])
        self._deals, self._deals_at_rows = np.zeros(rows[1], np.int64), np.zeros(rows, np.int64)

    def forget(self, are_new: np.ndarray) -> None:
        """Clear the states in the slots that have a new game."""
        self.current[are_new] = 0
        self._deals += are_new

    def record(self, row: int, seats: np.ndarray) -> None:
        self.at_rows[row], self._deals_at_rows[row] = self.current[self._games, seats], self._deals

    def keep(self, games: slice | np.ndarray, seats: np.ndarray, states: np.ndarray) -> None:
        """Store the states that these games' seats are in after their decisions."""
        self.current[self._games[games], seats] = states

    def sequences(self, seats: np.ndarray, is_learner: np.ndarray) -> np.ndarray:
        """One for each seat of each game, from the rollout's steps × games of decisions."""
        steps, games = is_learner.nonzero()
        owners = np.stack([games, self._deals_at_rows[steps, games], seats[steps, games]])
        order = np.lexsort(owners)  # which is stable, so each seat's decisions stay in order
        starts = np.flatnonzero(np.diff(owners[:, order], prepend=-1).any(axis=0))
        places = spans(starts, np.diff(starts, append=len(order)), len(seats))
        return np.where(places == END, END, np.flatnonzero(is_learner)[order][places])


def _rows_of(column: np.ndarray, indices: np.ndarray) -> np.ndarray:
    """Copy some rows of an array of steps × games, by their flat indices."""
    return column.reshape(-1, *column.shape[2:]).take(indices, axis=0)
