"""Many learners' games on one `Batch`: what the Gymnasium and the SB3 vector environments share."""

from typing import Any

import numpy as np

from rally_agents.bots.base import draw
from rally_agents.bots.seating import Seating
from rally_agents.envs.setting import MOST_SKIPS, Setting, never_moved
from rally_env import Batch, IllegalAction, RallyError
from rally_env.batch import Flags
from rally_env.chance import checked_seed
from rally_env.state import Observation


class Tables:
    """Between calls, every game is over or waits for its learner. Slot 0 plays `LearnerEnv`'s games."""

    def __init__(self, setting: Setting, games: int) -> None:
        if setting.continuous:
            raise RallyError("a Batch plays numbered actions only: vectorise the single environment instead")
        self.setting, seed, variant = setting, checked_seed(None), setting.variant
        self.batch = Batch(variant, games, autoreset=False)
        self.seats = np.zeros(games, np.int64)
        self._seating = Seating(self.batch, setting.bots)
        self._seeds, self._dealt = [seed] * games, [0] * games
        self._games = np.arange(games)

    def deal(self, where: Flags, seed: int | None = None) -> np.ndarray:
        """Start new games, and return how many each slot skipped because the learner never moved."""
        skipped = np.zeros(len(where), np.int64)
        if seed is None and not any(self._dealt):
            seed = self._seeds[0]
        while where.any():
            if skipped.max() == MOST_SKIPS:
                raise never_moved()
            self.batch.reset(seed, where)
            for slot in np.flatnonzero(where).tolist():
                self._arrange(slot, seed)
            self._play_rivals()
            where, seed = where & self.batch.is_over, None
            skipped += where
        return skipped

    def step(self, actions: Any, where: Flags) -> tuple[np.ndarray, Flags, Flags, Flags]:
        """The learners' rewards, and where a game finished, was cut off, or had its action replaced."""
        if not any(self._dealt):
            raise RallyError("there are no games under way: call reset()")
        actions, progress = np.array(actions), self._progress()
        if actions.shape != where.shape or actions.dtype.kind not in "iu":
            raise IllegalAction(f"actions must be {len(where)} whole numbers, not {actions!r:.60}")
        masks, exist = self.batch.masks, where & (actions >= 0) & (actions < self.batch.masks.shape[1])
        illegal = exist & (masks[self._games, actions * exist] == 0) & self.setting.lenient
        actions[illegal] = draw(masks[illegal], self._seating.seeds(self._games[illegal]))
        outcome = self.batch.step(actions, where)
        self._seating.count(self._games[where], self.seats[where])
        for total, more in zip(outcome, self._play_rivals(), strict=True):
            total += more
        rewards, terminated, truncated = outcome
        shaping = self.setting.progress_reward * (self._progress() - progress)
        return rewards[self._games, self.seats] + shaping, terminated, truncated, illegal

    def observations(self) -> Observation:
        """A fresh array of what the learners see."""
        observations, over = self.batch.observations.copy(), np.flatnonzero(self.batch.is_over)
        observations[over] = self.batch.final_observations[over, self.seats[over]]
        return observations

    def _arrange(self, slot: int, seed: int | None) -> None:
        if seed is not None:
            self._seeds[slot], self._dealt[slot] = int(seed), 0
        self.seats[slot], holders, seeds = self.setting.arrange(self._seeds[slot], slot, self._dealt[slot])
        self._seating.seat(slot, holders, seeds)
        self._dealt[slot] += 1

    def _play_rivals(self) -> list[Any]:
        totals: list[Any] = [0.0, False, False]
        while (theirs := (movers := self._seating.movers()) != Seating.NOBODY).any():
            outcome = self.batch.step(self._seating.moves(movers), theirs)
            totals = [total + more for total, more in zip(totals, outcome, strict=True)]
        return totals

    def _progress(self) -> Any:
        if not self.setting.progress_reward:
            return 0.0
        return self.batch.progress()[self._games, self.seats].astype(float)
