"""Turning finished games into an episode for each seat, by playing their moves again in a `Batch`."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from rally_agents.bots.kernels import NO_ACTION
from rally_agents.collecting.playing import Played
from rally_env import Batch, Variant

_MOST_BYTES = 2**25
"""About how much memory the observations of the games that are replayed together may take."""


class Episode(NamedTuple):
    """One seat's decisions in one game."""

    game: Played
    seat: int
    steps: np.ndarray
    """The place of each among the game's moves."""
    observations: np.ndarray
    """A row for each, and a last for what the seat saw at the end."""
    masks: np.ndarray
    rewards: np.ndarray
    """What the seat was paid from each until its next."""
    is_cut_off: bool


class Rerun:
    """Plays games again, each in a slot of `batch`."""

    def __init__(self, variant: Variant, games: list[Played]) -> None:
        self.batch = Batch.deal(variant, *zip(*(game.deal for game in games), strict=True))
        self.rewards, self.is_cut_off = np.zeros((len(games), variant.players)), np.zeros(len(games), bool)
        self._openings = np.array([game.opening for game in games])
        self._is_wanted = np.array([[seat in game.bots for seat in range(variant.players)] for game in games])
        self._moves = np.full((max(len(game.moves) for game in games), len(games)), NO_ACTION)
        for slot, game in enumerate(games):
            self._moves[: len(game.moves), slot] = game.moves

    def __iter__(self) -> Iterator[tuple[int, np.ndarray]]:
        """Before each step in which a wanted bot has a choice, yield its number and the slots of those."""
        batch, slots = self.batch, np.arange(len(self.batch))
        for step, actions in enumerate(self._moves):
            has_choice = (step >= self._openings) & (batch.masks.sum(axis=1, dtype=np.int32) > 1)
            if len(deciding := slots[has_choice & self._is_wanted[slots, batch.to_move]]):
                yield step, deciding
            rewards, _, truncated = batch.step(actions, actions != NO_ACTION)
            self.rewards += rewards
            self.is_cut_off |= truncated


def episodes_of(variant: Variant, games: list[Played]) -> Iterator[list[Episode]]:
    """Yield the games' episodes in order, in parts of bounded size. A seat that had no choice has none."""
    sizes = np.cumsum([len(game.moves) for game in games]) * 4 * variant.layout.size
    for part in np.split(np.arange(len(games)), np.flatnonzero(np.diff(sizes // _MOST_BYTES)) + 1):
        if len(part) and (episodes := list(_episodes(variant, games[part[0] : part[-1] + 1]))):
            yield episodes


def _episodes(variant: Variant, games: list[Played]) -> Iterator[Episode]:
    batch = (rerun := Rerun(variant, games)).batch
    decisions = [
        (
            np.full(len(at), step),
            at,
            batch.to_move[at],
            batch.observations[at],
            batch.masks[at],
            rerun.rewards[at],
        )
        for step, at in rerun
    ]
    if not decisions:
        return
    steps, slots, seats, observations, masks, paid = map(np.concatenate, zip(*decisions, strict=True))
    order = (owners := slots * variant.players + seats).argsort(kind="stable")
    for rows in np.split(order, np.flatnonzero(np.diff(owners[order])) + 1):
        slot, seat = divmod(int(owners[rows[0]]), variant.players)
        seen = np.concatenate([observations[rows], batch.final_observations[slot, seat, None]])
        rewards = np.diff(paid[rows[1:], seat], prepend=0, append=rerun.rewards[slot, seat])
        yield Episode(
            games[slot], seat, steps[rows], seen, masks[rows], rewards, bool(rerun.is_cut_off[slot])
        )
