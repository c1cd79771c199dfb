"""Many learners' games on one `Batch`: what the Gymnasium and the SB3 vector environments share."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from rally_agents.bots.base import draw
from rally_agents.bots.runner import Runner
from rally_agents.envs.setting import FORFEIT, MOST_SKIPS, RAISE, RANDOM, Setting, never_moved, start_from
from rally_env import Batch, IllegalAction, RallyError
from rally_env.core.batch import Flags, Seeds
from rally_env.core.chance import checked_seed, derive
from rally_env.core.state import Mask, Observation, Position
from rally_env.support.checks import checked_count


class Stream(NamedTuple):
    """Which game a slot is playing."""

    seed: int
    branch: int  # the slot, if all share the seed; else 0
    number: int


class LearnerBatch:
    """The games of many learners. Between calls, each is over or waits for its learner.

    An episode is truncated after `max_steps` of the learner's decisions.
    """

    def __init__(self, setting: Setting, games: int, max_steps: int | None = None) -> None:
        self.max_steps = None if max_steps is None else checked_count("max_episode_steps", max_steps)
        if setting.continuous:
            raise RallyError("a Batch plays numbered actions only: vectorise the single environment instead")
        self.setting = setting
        self.batch = Batch(setting.variant, games, autoreset=False, actions=setting.actions)
        self.seats = np.zeros(games, np.int64)
        self._runner = Runner(self.batch, setting.bots)
        self._streams: list[Stream | None] = [None] * games
        self._games, self._forfeited = np.arange(games), np.zeros(games, bool)

    @property
    def has_dealt(self) -> bool:
        return self._streams[0] is not None

    @property
    def is_done(self) -> Flags:
        """A fresh array of the slots whose episode has ended."""
        return self.batch.is_over | self._forfeited | self._is_out_of_steps()

    def deal(
        self, where: Flags, seed: Seeds = None, positions: Mapping[int, Position] | None = None
    ) -> np.ndarray:
        """Start new games, and return how many each slot skipped because the learner never moved.

        `seed` is as for `Batch.reset`. `positions` are where some slots start from.
        """
        if not (self.has_dealt or where.all()):
            raise RallyError("the first reset must be of all the environments")
        positions, skipped = positions or {}, np.zeros(len(where), np.int64)
        for position in positions.values():  # a faulty one must change nothing
            start_from(self.setting.variant, 0, 0, position)
        if not self.has_dealt:
            seed = _filled(seed)
        while where.any():
            if skipped.max() == MOST_SKIPS:
                raise never_moved()
            self.batch.reset(seed, where)
            self._forfeited[where] = False
            for slot in np.flatnonzero(where).tolist():
                self._arrange(slot, self._next_in_stream(slot, seed), positions.get(slot))
            self._play_rivals()
            where, seed = where & self.batch.is_over, None
            skipped += where
        return skipped

    def step(self, actions: Any, where: Flags) -> tuple[np.ndarray, Flags, Flags, Flags]:
        """Play the learners' actions, then the rivals'. Returns rewards, terminated, truncated, illegal."""
        if not self.has_dealt:
            raise RallyError("there are no games under way: call reset()")
        actions, progress = np.array(actions), self._progress()
        if actions.shape != where.shape or actions.dtype.kind not in "iu":
            raise IllegalAction(f"actions must be {len(where)} whole numbers, not {actions!r:.60}")
        masks, exist = self.batch.masks, where & (actions >= 0) & (actions < self.batch.masks.shape[1])
        illegal = exist & (masks[self._games, actions * exist] == 0)
        if (where & ~exist).any() or (illegal.any() and self.setting.illegal == RAISE):
            self.batch.step(actions, where)  # raises, and says why
        seeds = self._runner.next_seeds(self._games[where])
        if self.setting.illegal == RANDOM and illegal.any():
            actions[illegal] = draw(masks[illegal], seeds[illegal[where]])
        forfeits = illegal & (self.setting.illegal == FORFEIT)
        self._forfeited |= forfeits
        rewards, terminated, truncated = self._play_rivals(self.batch.step(actions, where & ~forfeits))
        if forfeits.any():
            rewards[forfeits] = self.setting.worst_reward
        shaping = self.setting.progress_reward * (self._progress() - progress)
        truncated |= where & self._is_out_of_steps()
        return rewards[self._games, self.seats] + shaping, terminated | forfeits, truncated, illegal

    def observations(self) -> Observation:
        """A fresh array of what the learners see."""
        observations, over = self.batch.observations.copy(), np.flatnonzero(self.batch.is_over)
        observations[over] = self.batch.final_observations[over, self.seats[over]]
        return observations

    def masks(self) -> Mask:
        """A fresh array of the learners' legal actions."""
        masks = self.batch.masks.copy()
        masks[self._forfeited] = 0
        return masks

    def _is_out_of_steps(self) -> Flags | bool:
        return (
            self.max_steps is not None and self._runner.decisions[self._games, self.seats] >= self.max_steps
        )

    def _next_in_stream(self, slot: int, seed: Seeds) -> Stream:
        own, branch = (seed[slot], 0) if isinstance(seed, Sequence) else (seed, slot)
        if own is not None:
            return Stream(int(own), branch, 0)
        last = self._streams[slot]
        assert last is not None
        return Stream(last.seed, last.branch, last.number + 1)

    def _arrange(self, slot: int, stream: Stream, position: Position | None) -> None:
        self._streams[slot], mover = stream, None
        if position is not None:
            seed = int(derive(stream.seed, stream.branch)) if stream.branch else stream.seed
            self.batch.put(slot, game := start_from(self.setting.variant, seed, stream.number, position))
            mover = game.to_move
        self.seats[slot], holders, seeds = self.setting.arrange(*stream, mover)
        self._runner.seat(slot, holders, seeds)

    def _play_rivals(self, outcome: tuple[Any, ...] = ()) -> tuple[Any, ...]:
        """Move the rivals until the learners are to move, adding each step's results to `outcome`."""
        while step := self._runner.step(play_ahead=True):
            for total, part in zip(outcome, step[1:], strict=False):
                total += part
        return outcome

    def _progress(self) -> Any:
        if not self.setting.progress_reward:
            return 0.0
        return self.batch.progress()[self._games, self.seats].astype(float)


def _filled(seed: Seeds) -> Seeds:
    """These seeds, with a random one in place of each None."""
    return [checked_seed(each) for each in seed] if isinstance(seed, list | tuple) else checked_seed(seed)
